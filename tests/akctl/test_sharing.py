"""Named arrays, and the views of a daemon that others are using."""

import json
import os
import re
import subprocess
import time

import numpy as np
import pytest
from numpy.testing import assert_array_equal

ODD_NAME = b'a"b\\c\n\x1b[2J\xc2\x9b\xe2\x80\xae\xff\xc3\xa9'
ODD_NAME_SHOWN = r'a"b\c\x0a\x1b[2J\xc2\x9b\xe2\x80\xae\xffé'
ODD_NAME_IN_JSON = ODD_NAME.decode(errors="backslashreplace")


@pytest.fixture
def akctl(akctl, start_daemon):
    with start_daemon() as own:
        akctl.environment = own.environment
        yield akctl


def status(akctl):
    return json.loads(akctl.text("status --json"))


def start_odd_client(akctl, words, **options):
    """libakd names a client after its program."""
    command = [ODD_NAME, *words.split()]
    return subprocess.Popen(
        command, executable=akctl.program, env=akctl.environment, cwd=akctl.folder, **options
    )


@pytest.mark.parametrize("dtype", ["f4", "M8[15m]", "m8[ns]"])
def test_a_named_array_comes_back_as_it_was_put(akctl, dtype):
    x = np.arange(24).astype(dtype).reshape(2, 3, 4).T
    akctl.run("put x", x)
    akctl.run("put x --if-absent", "1\n")
    assert_array_equal(akctl.array("get x"), x, strict=True)
    [listed] = json.loads(akctl.text("list --json"))
    assert (listed["name"], listed["shape"], listed["bytes"]) == ("x", [4, 3, 2], x.nbytes)


def test_put_replaces_and_drop_goes_on_past_a_missing_name(akctl):
    akctl.run("put x", "1\n")
    akctl.run("put x -c b", "a,b\n1,2.5\n2,NA\n")
    assert akctl.text("get x") == "2.5\nnan\n"
    assert "other" in akctl.error("drop other x")
    assert akctl.text("list") == ""
    assert "x" in akctl.error("get x -o x.npy")
    assert not list(akctl.folder.iterdir())
    assert "at most 8" in akctl.error("put x", np.zeros([1] * 9))


def test_an_arrays_name_stays_text(akctl):
    akctl.run(["put", ODD_NAME], "1\n")
    assert akctl.text("list").splitlines()[1].endswith(ODD_NAME_SHOWN)
    assert json.loads(akctl.text("list --json").encode("ascii"))[0]["name"] == ODD_NAME_IN_JSON
    akctl.run(["drop", ODD_NAME])
    assert not re.search("[\x1b\x9b\u202e]", akctl.error(["drop", ODD_NAME]))


def test_a_clients_job_is_seen_and_then_cancelled(akctl, rng):
    np.save(akctl.folder / "x.npy", rng.random(1 << 22))
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with start_odd_client(akctl, "argsort x.npy --device sim", **pipes) as client:
        while not (now := status(akctl))["jobs"]:
            assert client.poll() is None
            time.sleep(0.005)
        top, metrics = akctl.text("top"), akctl.text("metrics")
        [job] = now["jobs"]
        akctl.run(f"cancel {job['number']}")
        assert b"cancelled" in client.communicate()[1]
    assert client.returncode == 1
    assert (job["operation"], job["type"], job["elements"]) == ("argsort", "f64", 1 << 22)
    [seen] = [each for each in now["connections"] if each["number"] == job["client"]]
    assert (seen["name"], seen["pid"], seen["user"]) == (ODD_NAME_IN_JSON, client.pid, os.getuid())
    assert [line.endswith(ODD_NAME_SHOWN) for line in top.splitlines()].count(True) == 2
    assert "\x1b" not in top
    label = ODD_NAME_SHOWN.replace("\\", "\\\\").replace('"', '\\"')
    labels = f'client="{job["client"]}",name="{label}",user="{os.getuid()}"'
    assert f"akd_client_jobs_active{{{labels}}} 1\n" in metrics
    assert str(job["number"]) in akctl.error(f"cancel {job['number']}")


def test_a_trace_has_each_job_with_its_phases_inside(akctl):
    np.save(akctl.folder / "x.npy", np.arange(100_000))
    assert start_odd_client(akctl, "sort x.npy -o y.npy --device cpu").wait() == 0
    akctl.run("topk x.npy -k 1 --device cpu")
    akctl.run("trace -o trace.json")
    events = json.loads((akctl.folder / "trace.json").read_text("ascii"))["traceEvents"]
    names = [event["args"]["name"] for event in events if event["name"] == "process_name"]
    assert names == [ODD_NAME_IN_JSON, "akctl"]
    jobs = [event for event in events if event.get("cat") == "job"]
    assert [job["name"] for job in jobs] == ["sort", "topk"]
    for job in jobs:
        phases = [e for e in events if e.get("cat") == "phase" and e["tid"] == job["tid"]]
        assert phases[0]["ts"] == job["ts"]
        assert phases[-1]["ts"] + phases[-1]["dur"] == job["ts"] + job["dur"]


def test_a_profile_gives_the_reason_the_kernels_and_the_bandwidth(akctl):
    x = np.arange(3000, dtype="f4")
    assert json.loads(akctl.run("sort --profile --json", x).stderr)["reason"]
    profile = json.loads(akctl.run("reduce sum --device sim --profile --json", x).stderr)
    assert profile["traffic_bytes"] >= x.nbytes
    assert profile["bytes_per_second"] > 0
    assert sum(kernel["launches"] for kernel in profile["kernels"]) == profile["launches"] > 0
    text = akctl.run("reduce sum --device sim --profile", x).stderr
    assert profile["kernels"][0]["name"] in text
    assert "GB/s" in text
