"""akd-mpisort, and what is installed with it."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest


@pytest.fixture(scope="session")
def mpisort(bin_dir):
    return bin_dir / "akd-mpisort"


@pytest.mark.parametrize(("ranks", "dtype", "count"), [(1, "M8[ms]", 0), (8, "i2", 6)])
def test_it_sorts_fewer_keys_than_ranks(mpirun, mpisort, tmp_path, ranks, dtype, count):
    keys = np.arange(count)[::-1].astype(dtype)
    np.save(tmp_path / "in.npy", keys)
    mpirun("-n", ranks, mpisort, tmp_path / "in.npy", tmp_path / "out.npy")
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), keys[::-1], strict=True)


def test_weighted_ranks_replace_a_file_as_akctl_would(mpirun, mpisort, bin_dir, tmp_path):
    keys = np.random.default_rng(1).normal(size=(301, 1001))
    keys[::7, 5] = np.nan
    path = tmp_path / "at 12:00.npy"
    np.save(path, np.asfortranarray(keys, ">f4"))
    path.chmod(0o640)
    akctl = [bin_dir / "akctl", "sort", "--descending", "--device", "local", path]
    expected = subprocess.run([*akctl, "--output-format", "npy"], capture_output=True).stdout
    command = [mpisort, "--descending", path, path]
    mpirun("-n", 2, *command, ":", "-n", 1, *command, "--weight", 4.5, "--device", "cpu")
    assert path.read_bytes() == expected
    assert path.stat().st_mode & 0o777 == 0o640
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("--device abacus in.npy out.npy", 1, "abacus"),
        ("missing.npy out.npy", 1, "rank 1 cannot read missing.npy: No such file"),
        ("short.npy out.npy", 1, "should have 80 bytes of data, but has 79"),
        ("--weight 1 --weight 2 in.npy out.npy", 2, "--weight is given twice"),
        ("--upward in.npy out.npy", 2, "--upward"),
    ],
)
def test_one_ranks_failure_leaves_the_old_output(mpirun, mpisort, tmp_path, words, status, message):
    np.save(tmp_path / "in.npy", np.arange(10))
    (tmp_path / "short.npy").write_bytes((tmp_path / "in.npy").read_bytes()[:-1])
    (tmp_path / "out.npy").write_text("old")
    rank = ["-n", 1, "--wdir", tmp_path, mpisort]
    done = mpirun(*rank, "in.npy", "out.npy", ":", *rank, *words.split(), status=status)
    assert message in done.stderr
    assert done.stderr.count("akd-mpisort: ") == 1
    assert (tmp_path / "out.npy").read_text() == "old"
    assert len(list(tmp_path.iterdir())) == 3


def test_a_ranks_memory_stays_under_three_shares(mpirun, mpisort, tmp_path):
    def peak_bytes(keys):
        np.save(tmp_path / "in.npy", keys)
        timed = ["time", "--append", "--output", tmp_path / f"{len(keys)}", "--format", "%M"]
        # On `local`, the jobs' workspace is the rank's own.
        files = [tmp_path / "in.npy", tmp_path / "out.npy"]
        mpirun("-n", 2, *timed, mpisort, "--device", "local", *files)
        return 1024 * max(map(int, (tmp_path / f"{len(keys)}").read_text().split()))

    # Half are one key, and the rest span many magnitudes.
    random = np.random.default_rng(1)
    keys = random.integers(0, 2**63, 2**24) >> random.integers(0, 126, 2**24, np.uint8)
    assert peak_bytes(keys) - peak_bytes(keys[:2]) < 3 * keys.nbytes / 2


def test_the_example_builds_against_an_install(mpirun, prefix, tmp_path):
    source = Path(__file__).parents[2] / "examples/mpi/median.c"
    search = {**os.environ, "PKG_CONFIG_PATH": next(prefix.rglob("pkgconfig"))}
    query = ["pkg-config", "--cflags", "--libs", "akd-mpi"]
    flags = subprocess.check_output(query, env=search, text=True).split()
    subprocess.run(["mpicc", source, "-o", tmp_path / "median", *flags], check=True)
    assert mpirun("-n", 2, tmp_path / "median").stdout == "The median is 1000, on rank 1.\n"
    assert "akd-mpisort" in mpirun("-n", 1, prefix / "bin/akd-mpisort", "--version").stdout
