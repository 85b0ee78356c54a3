"""Fixtures for the tests that drive akd's programs. CTest sets AKD_BUILD_DIR."""

import os
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

# As in skip.h.
EXIT_SKIPPED = 77


def pytest_sessionfinish(session, exitstatus):
    """Has CTest show a run that skipped anything as skipped, unless it failed."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if exitstatus == pytest.ExitCode.OK and reporter.stats.get("skipped"):
        session.exitstatus = EXIT_SKIPPED


@pytest.fixture(scope="session")
def build_dir():
    return Path(os.environ.get("AKD_BUILD_DIR", Path(__file__).parent.parent / "build/release"))


@pytest.fixture(scope="session")
def bin_dir(build_dir):
    return build_dir / "bin"


@dataclass
class Daemon:
    process: subprocess.Popen
    socket: str

    @property
    def environment(self):
        return {**os.environ, "AKD_SOCKET": self.socket}


def is_listening(path):
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(path) == 0


@contextmanager
def running_daemon(bin_dir, *flags, environment=None):
    # pytest's own folders can be too long for a socket's path.
    with tempfile.TemporaryDirectory(prefix="akd-") as folder:
        path = f"{folder}/akd.sock"
        command = [bin_dir / "akd", "--socket", path, *flags]
        with subprocess.Popen(command, env={**os.environ, **(environment or {})}) as process:
            try:
                while not is_listening(path):
                    assert process.poll() is None, "akd ended as it started"
                    time.sleep(0.002)
                yield Daemon(process, path)
            finally:
                ended_by_test = process.poll() is not None
                process.terminate()
            assert process.wait() == 0 or ended_by_test, "akd did not stop cleanly"


@pytest.fixture(scope="session")
def start_daemon(bin_dir):
    """`with start_daemon("--threads", "3") as daemon:` gives a test an akd of its own."""
    return lambda *flags, folder=bin_dir, **options: running_daemon(folder, *flags, **options)


@pytest.fixture(scope="session")
def daemon(start_daemon):
    """An akd that the tests share. Its `environment` points a program at it."""
    with start_daemon() as shared:
        yield shared


@pytest.fixture(scope="session")
def prefix(build_dir, tmp_path_factory):
    """Where the build has been installed."""
    folder = tmp_path_factory.mktemp("install") / "prefix"
    # An install writes in the build's folder too, so two cannot run at once.
    command = ["flock", build_dir, "cmake", "--install", build_dir, "--prefix", folder]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return folder


@pytest.fixture(scope="session")
def mpi_settings():
    """Open MPI's settings for many ranks on few cores, with no search for network cards."""
    return {
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "OMPI_MCA_rmaps_base_oversubscribe": "1",
        "OMPI_MCA_hwloc_base_binding_policy": "none",
        "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
        "OMPI_MCA_mpi_yield_when_idle": "1",
        "OMPI_MCA_pml": "ob1",
        "OMPI_MCA_btl": "self,vader",
        "OMPI_MCA_osc": "^ucx",
        "OMPI_MCA_odls_base_sigkill_timeout": "0",
        # Open MPI does not free all that it takes.
        "ASAN_OPTIONS": "detect_leaks=0",
    }
