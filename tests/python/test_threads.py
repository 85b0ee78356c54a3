"""Threads on `local`, and where `auto` runs ordinary arrays."""

import itertools
import os
import subprocess
import sys

import akd
import numpy as np
import pytest
import threadpoolctl


def test_set_threads_and_threadpoolctl_limit_the_threads():
    usual = akd.threads()
    try:
        akd.set_threads(5)
        with threadpoolctl.threadpool_limits(1):
            assert akd.threads() == 1
        assert akd.threads() == 5
    finally:
        akd.set_threads(None)
    assert akd.threads() == usual
    for bad, error in ((0, ValueError), (2**40, ValueError), (2.0, TypeError), (True, TypeError)):
        with pytest.raises(error, match="n is"):
            akd.set_threads(bad)


def test_one_pass_jobs_stay_local_even_on_shared_memory():
    x = akd.share(np.arange(5e6))
    with akd.profile() as jobs:
        assert akd.max(x) == akd.topk(x, 1)[0][0] == x[-1]
    assert [job.device for job in jobs] == ["local", "local"]


def run_alone(script, tmp_path):
    environment = {**os.environ, "XDG_RUNTIME_DIR": str(tmp_path), "OPENBLAS_NUM_THREADS": "1"}
    environment.pop("AKD_SOCKET", None)
    environment["PYTHONPATH"] = os.pathsep.join(sys.path)
    done = subprocess.run(
        [sys.executable, "-c", script], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


def test_a_fork_meets_no_thread_and_sorting_starts_no_daemon(tmp_path):
    run_alone(
        """
import glob, os, time, akd, numpy as np
akd.set_threads(3)
x = np.random.default_rng(0).random(4_000_000)
for _ in range(8):
    akd.sort(x)
assert len(os.listdir("/proc/self/task")) > 1
if (child := os.fork()) == 0:
    os._exit(not np.array_equal(akd.sort(x), np.sort(x)))
assert os.waitpid(child, 0)[1] == 0
while len(os.listdir("/proc/self/task")) > 1:
    time.sleep(0.01)
has_gpu = any(map(glob.glob, ("/dev/nvidiactl", "/dev/kfd", "/dev/dxg", "/dev/dri/renderD*")))
assert has_gpu or not glob.glob(os.environ["XDG_RUNTIME_DIR"] + "/*/*.sock")
""",
        tmp_path,
    )


@pytest.mark.parametrize(
    ("call", "dtype", "most"),
    [
        ("akd.sort(x)", "f8", 2.25),
        ("akd.sort(x)", "f4", 2.25),
        ("akd.sort(x, out=x)", "f8", 2.25),
        ("akd.sort(x.reshape(16, -1))", "f8", 2.25),
        ("akd.argsort(x)", "f4", 3.5),
        ("akd.argsort(x)", "f8", 3.5),
    ],
)
def test_peak_memory_is_little_more_than_input_and_output(tmp_path, call, dtype, most):
    run_alone(
        f"""
import re, resource, akd, numpy as np
def size(name):
    return int(re.search(name + r":\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024
generator = np.random.default_rng(0)
akd.set_threads(2)
akd.sort(generator.random(10))
held, mapped = size("VmRSS"), size("VmSize")
x = generator.standard_normal(2**27 // np.dtype("{dtype}").itemsize, "{dtype}")
resource.setrlimit(resource.RLIMIT_AS, (mapped + int(({most} + 0.25) * x.nbytes),) * 2)
{call}
assert (peak := (size("VmHWM") - held) / x.nbytes) <= {most}, peak
""",
        tmp_path,
    )


@pytest.mark.parametrize("threads", [16, 256])
def test_a_sort_takes_no_more_threads_than_its_address_space_has_room_for(tmp_path, threads):
    run_alone(
        f"""
import re, resource, akd, numpy as np
x = np.random.default_rng(0).random(2**23)
ordered = np.sort(x)
akd.set_threads({threads})
mapped = int(re.search(r"VmSize:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024
resource.setrlimit(resource.RLIMIT_AS, (mapped + int(1.5 * x.nbytes),) * 2)
assert akd.sort(x).data == ordered.data
""",
        tmp_path,
    )


@pytest.mark.parametrize("seed", range(4))
def test_long_rows_take_turns_with_the_workspace(seed):
    generator = np.random.default_rng(seed)
    lengths = generator.permutation([1_500_000, 900_000, 200_000, 140_000, 140_000, 700, 0])
    offsets = np.cumsum([3, *lengths])
    x = generator.integers(0, 50_000, offsets[-1] + 5).astype("f8")
    # Floats that seem to be whole, and then are not, start the sort again.
    x[offsets[seed + 2] - 1] += seed % 2 / 2
    order = np.arange(x.size)
    for start, end in itertools.pairwise(offsets):
        order[start:end] = start + np.argsort(x[start:end], kind="stable")
    assert np.array_equal(akd.argsort(x, offsets=offsets), order)
    assert np.array_equal(akd.sort(x, offsets=offsets), x[order])
