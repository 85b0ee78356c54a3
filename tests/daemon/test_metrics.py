"""`akctl metrics` tells of every job and refusal, in a form that Prometheus takes."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

QUOTAS = "[users]\nshared_memory = 48M\nworkspace = 4M\n"
# Each line fails in another way, or at another place on a job's path.
FAILURES = """
import json, os, subprocess, threading, akd, numpy as np
def fails(code, call, *arguments, device="cpu", **options):
    try:
        call(*arguments, device=device, **options)
    except akd.Error as error:
        assert error.code == code, error
    else:
        raise AssertionError(code)
def akctl(*words):
    return subprocess.check_output([os.environ["AKCTL"], *words])
def cancel():
    while not (jobs := json.loads(akctl("status", "--json"))["jobs"]):
        pass
    akctl("cancel", str(jobs[0]["number"]))
endless = np.broadcast_to(np.float64(1), 2**39)

akd.sort(np.arange(50_000.0), device="cpu")
fails("BAD_ARGUMENT", akd.topk, np.arange(3), 5)
fails("BAD_ARGUMENT", akd.topk, np.arange(3), 5, device="local")
fails("OVERFLOW", akd.sum, np.full(3, 2**62))
fails("NO_DEVICE", akd.max, np.arange(3), device="sim:9")
fails("LIMIT", akd.argsort, np.zeros(2**21))
fails("LIMIT", akd.sort, np.zeros(2**23))
fails("LIMIT", akd.put, "large", np.zeros(2**23), device=None)
fails("TIMED_OUT", akd.sum, endless, timeout=0.01)
fails("TIMED_OUT", akd.sort, np.arange(1000), timeout=1e-9)
threading.Thread(target=cancel).start()
fails("CANCELLED", akd.sum, endless, timeout=60)
"""


def samples(text):
    lines = (line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#"))
    return {name: float(value) for name, value in lines}


@pytest.fixture(scope="module")
def promtool():
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    found = shutil.which("promtool") or shutil.which(cache / "akd-dev/promtool/usr/bin/promtool")
    return found or pytest.skip("needs promtool: scripts/install-packages test")


def test_each_kind_of_failure_is_counted_and_logged(service):
    service.start(QUOTAS)
    service.environment["AKCTL"] = str(service.bin_dir / "akctl")
    service.python(FAILURES)
    found = samples(service.akctl("metrics"))
    jobs = {
        tuple(re.findall(r'"(\w+)"', name)): count
        for name, count in found.items()
        if name.startswith("akd_jobs_total")
    }
    failures = [
        ("topk", "BAD_ARGUMENT"),
        ("reduce", "OVERFLOW"),
        ("reduce", "NO_DEVICE"),
        ("argsort", "LIMIT"),
        ("sort", "LIMIT"),
        ("reduce", "TIMED_OUT"),
        ("sort", "TIMED_OUT"),
    ]
    assert jobs == dict.fromkeys([("sort", "OK"), ("reduce", "CANCELLED"), *failures], 1)
    assert (found["akd_jobs_done_total"], found["akd_jobs_failed_total"]) == (1, len(failures) + 1)
    assert found['akd_refusals_total{status="LIMIT"}'] >= 2
    log = service.log.read_text()
    for what, status in [*failures, ("put", "LIMIT"), ("add_buffer", "LIMIT")]:
        assert re.search(rf'\(user {os.getuid()}, pid \d+, "python.*"\): {what}: {status}: \w', log)


def test_histograms_add_up_to_what_the_jobs_report(service):
    service.start()
    script = """
import akd, numpy as np
with akd.profile() as jobs:
    for length in 10, 50_000, 500_000:
        akd.sort(np.arange(length, 0.0, -1), device="cpu")
print(sum(job.queued_us for job in jobs), sum(job.run_us for job in jobs))
"""
    queued_us, run_us = map(float, service.python(script).split())
    found = samples(service.akctl("metrics"))
    for name, total_us in ("queued", queued_us), ("running", run_us):
        family = f"akd_job_{name}_seconds"
        buckets = [count for key, count in found.items() if key.startswith(f"{family}_bucket")]
        assert buckets == sorted(buckets)
        assert found[f'{family}_bucket{{operation="sort",le="+Inf"}}'] == 3
        assert found[f'{family}_count{{operation="sort"}}'] == 3
        assert found[f'{family}_sum{{operation="sort"}}'] == pytest.approx(total_us / 1e6)
    assert found['akd_step_seconds_count{operation="sort"}'] >= 4


def test_named_arrays_and_coded_copies_have_their_memory_shown(service):
    service.start()
    service.python("""
import akd, numpy as np
akd.put("base", np.random.default_rng(0).random((20_000, 128), "f4"))
for _ in range(20):
    akd.nearest(akd.get("base"), np.ones(128, "f4"), 1)
""")
    found = samples(service.akctl("metrics"))
    assert found["akd_named_arrays"] == 1
    assert found["akd_named_array_bytes"] == pytest.approx(20_000 * 128 * 4, abs=1024)
    assert 0 < found["akd_coded_copy_bytes"] <= found["akd_workspace_bytes"]
    assert not [name for name in found if 'name="akctl"' in name]
    service.akctl("drop base")
    assert samples(service.akctl("metrics"))["akd_named_array_bytes"] == 0


def test_promtool_finds_no_fault(service, promtool):
    service.start()
    texts = [service.akctl("metrics")]
    script = r"""
import sys; sys.argv[0] = 'a"b\\c\n\udcff'
import akd
akd.sort([2, 1], device="cpu")
try: akd.sum([2**62] * 3, device="cpu")
except akd.Error: pass
import subprocess; subprocess.run([AKCTL, "metrics"])
"""
    texts.append(service.python(script.replace("AKCTL", repr(str(service.bin_dir / "akctl")))))
    assert r'name="a\"b\\c\\x0a\\xff"' in texts[1]
    for text in texts:
        checked = subprocess.run(
            [promtool, "check", "metrics"], input=text, text=True, capture_output=True
        )
        assert (checked.returncode, checked.stdout + checked.stderr) == (0, "")
