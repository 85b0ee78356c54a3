"""A sort that does not fit --memory gives the same bytes, and leaves nothing behind."""

import os
import resource
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest


@pytest.fixture
def scratch(akctl, tmp_path):
    folder = tmp_path / "scratch"
    folder.mkdir()
    akctl.environment = {**akctl.environment, "TMPDIR": str(folder)}
    yield folder
    assert list(folder.iterdir()) == []


def assert_spills_and_agrees(akctl, command, stdin=b""):
    assert akctl.run(f"{command} --memory 1M", stdin).stdout == akctl.run(command, stdin).stdout
    akctl.environment = {**akctl.environment, "TMPDIR": "missing"}
    assert "TMPDIR" in akctl.run(f"{command} --memory 1M", stdin, status=1).stderr


def table_of(rng, count):
    """Its last rows bring a fraction and a missing value to a column that had neither."""
    words = rng.choice(["b", "a", '"x,\r\ny"', "", "c" * 40], count)
    numbers = [*rng.integers(-99, 99, count - 2), 0.5, "NA"]
    rows = (
        f"{word},{number},{at}"
        for at, (word, number) in enumerate(zip(words, numbers, strict=True))
    )
    return "A title\r\nk,v,row\r\n" + "\r\n".join(rows)


# The longer one has more runs than one pass merges.
@pytest.mark.parametrize(
    ("count", "flags"),
    [
        (150_000, "-c k -c v:desc"),
        (20_000, "-c v --nan-first"),
        (20_000, "-c row -r"),
        (50_000, "-c v --output-format npy"),
    ],
)
def test_a_table(akctl, scratch, rng, count, flags):
    assert_spills_and_agrees(akctl, f"sort {flags}", table_of(rng, count))


@pytest.mark.parametrize("end", ["z,1,0\r\n", "z,1,0", "\r\n# skipped\r\nz,1,0\r\n", "\r\n"])
def test_a_file_gives_what_a_pipe_does(akctl, scratch, rng, end):
    """A file's rows stay in its pages, until one is skipped or memory is full."""
    text = (table_of(rng, 20_000) + "\r\n" + end).encode()
    (akctl.folder / "t.csv").write_bytes(text)
    expected = akctl.run("sort -c k -c v", text).stdout
    for flags in "", "--memory 7M":
        assert akctl.run(f"sort t.csv -c k -c v {flags}").stdout == expected


def test_plain_integers(akctl, scratch, rng):
    assert_spills_and_agrees(akctl, "sort", "\n".join(map(str, rng.integers(-999, 999, 60_000))))


@pytest.mark.parametrize(
    ("shape", "flags"),
    [
        ((1_600_000,), ""),
        ((100_000,), "-r --nan-first --output-format json"),
        ((3, 50_000), "--axis 1"),
        ((2, 500, 300), "--axis 1"),
        ((50_000, 3), "--axis 0"),
        ((4, 50_000), "--axis 0"),
    ],
)
def test_an_array(akctl, scratch, rng, shape, flags):
    x = rng.choice([*rng.standard_normal(999), *[0.0, -0.0, np.nan, -np.nan] * 50], shape)
    akctl.save(x=x.astype("f4"))
    flags += "" if "json" in flags else " --output-format npy"
    assert_spills_and_agrees(akctl, f"sort x.npy {flags}")


def test_raw_elements_in_a_pipe(akctl, scratch, rng):
    raw = rng.integers(0, 2**16, 300_000, "u2").tobytes()
    assert_spills_and_agrees(akctl, "sort --dtype u16 --format raw --output-format npy", raw)


def test_a_full_disk_leaves_the_old_output(akctl, scratch, rng):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    akctl.save(old="old\n")
    command, text = "sort -c v --memory 1M -o old.csv", table_of(rng, 20_000)
    assert str(scratch) in akctl.error(command, text, preexec_fn=limit_file_size)
    assert (akctl.folder / "old.csv").read_text() == "old\n"
    assert sorted(os.listdir(akctl.folder)) == ["old.csv", "scratch"]


def has_file_in(process, folder):
    links = (os.path.realpath(link) for link in Path(f"/proc/{process.pid}/fd").iterdir())
    return any(link.startswith(str(folder)) for link in links)


def test_ctrl_c_leaves_the_old_output(akctl, scratch, rng):
    akctl.save(old="old\n")
    with akctl.start(
        "sort -c v --memory 1M -o old.csv",
        stdin=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stdin.write(table_of(rng, 20_000).encode())
        process.stdin.flush()
        while not has_file_in(process, scratch):
            assert process.poll() is None
            time.sleep(0.002)
        process.send_signal(signal.SIGINT)
        assert process.wait() == -signal.SIGINT
    assert (akctl.folder / "old.csv").read_text() == "old\n"
    assert sorted(os.listdir(akctl.folder)) == ["old.csv", "scratch"]
