"""Threads, child processes, signals, shared memory, and a daemon that starts itself."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor

import akd
import numpy as np
import pytest
from numpy.testing import assert_array_equal

ENDLESS = np.broadcast_to(1.0, (2**12, 2**26))


def sorts_rightly(seed):
    x = np.random.default_rng(seed).normal(size=20_000 + seed)
    return np.array_equal(akd.sort(x, device=["cpu", "local"][seed % 2]), np.sort(x))


def test_threads_share_the_module():
    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(sorts_rightly, range(100)))


@pytest.mark.parametrize("device", ["local", "cpu"])
def test_ctrl_c_ends_a_job_while_other_threads_run(device):
    def run_until_interrupted():
        threading.Timer(0.05, signal.raise_signal, [signal.SIGINT]).start()
        akd.prod(ENDLESS, axis=1, device=device)

    # A shell starts its background jobs with the signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        run_until_interrupted()
    assert sorts_rightly(0)


@pytest.mark.parametrize("device", ["local", "cpu"])
def test_a_timeout_ends_a_job(device):
    with pytest.raises(TimeoutError, match="timeout"):
        akd.prod(ENDLESS, axis=1, device=device, timeout=0.01)


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_multiprocessing(method, tmp_path):
    script = tmp_path / "pool.py"
    script.write_text(
        textwrap.dedent(f"""
        import multiprocessing, akd, numpy as np

        def work(seed):
            x = akd.share(np.random.default_rng(seed).permutation(50_000))
            return np.array_equal(akd.sort(x, out=x, device="cpu"), np.arange(50_000))

        if __name__ == "__main__":
            assert work(0)
            with multiprocessing.get_context("{method}").Pool(3) as pool:
                assert all(pool.map(work, range(12)))
            assert work(1)
        """)
    )
    subprocess.run([sys.executable, script], check=True)


def test_slices_of_shared_arrays_are_not_copied(bin_dir):
    def shared_bytes():
        report = subprocess.check_output([bin_dir / "akctl", "status", "--json"])
        return json.loads(report)["buffer_bytes"]

    x = akd.empty((2, 2**23), "f4")
    x[0] = np.random.default_rng(1).random(2**23)
    akd.sum(x, device="cpu")
    before = shared_bytes()
    akd.sort(x[0, 1::2], out=x[1, : 2**22], device="cpu")
    # What earlier tests shared may still be leaving.
    assert shared_bytes() <= before
    assert_array_equal(x[1, : 2**22], np.sort(x[0, 1::2]))


def test_a_view_keeps_its_shared_memory():
    view = akd.share(np.arange(1000))[10:20]
    others = [akd.share(np.zeros(1000, int)) for _ in range(3)]
    assert_array_equal(view, np.arange(10, 20))
    assert not np.any(others)


def test_devices_lists_the_cpu_as_usable():
    devices = {device.id: device for device in akd.devices()}
    assert devices["cpu"].problem is None
    assert "thread" in devices["cpu"].name


@pytest.mark.skipif(
    os.path.exists("/run/akd/akd.sock"), reason="needs a machine with no system daemon"
)
def test_a_pipeline_ends_with_its_script_though_the_daemon_lives_on(bin_dir):
    with tempfile.TemporaryDirectory(prefix="akd-") as home:
        environment = {**os.environ, "XDG_RUNTIME_DIR": home, "AKD_SOCKET": "", "AKD_AUTOSTART": ""}
        script = "import akd; print(akd.sort([2, 1], device='cpu'))"
        done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True)
        stopped = subprocess.run([bin_dir / "akctl", "stop"], env=environment)
    assert (done.stdout, done.stderr, stopped.returncode) == (b"[1 2]\n", b"", 0)
