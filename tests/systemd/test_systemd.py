"""The units, and akd's side of systemd's protocols."""

import os
import queue
import re
import resource
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

needs_systemd = pytest.mark.skipif(
    not shutil.which("systemd-analyze"), reason="needs systemd-analyze"
)


@pytest.fixture
def folder():
    with tempfile.TemporaryDirectory(prefix="akd-") as path:
        yield Path(path)


def analyze(*words, **options):
    done = subprocess.run(["systemd-analyze", *words], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


@needs_systemd
@pytest.mark.parametrize("scope", ["system", "user"])
def test_the_units_are_valid(scope, prefix, folder):
    units = (prefix / "lib/systemd" / scope).iterdir()
    environment = {**os.environ, "XDG_RUNTIME_DIR": str(folder)}
    assert "akd" not in analyze("verify", f"--{scope}", "--man=no", *units, env=environment)


@needs_systemd
def test_the_system_unit_is_hardened(prefix):
    report = analyze("security", "--offline=true", prefix / "lib/systemd/system/akd.service")
    assert float(re.search(r"exposure level .*?(\d+\.\d)", report)[1]) <= 2.5


@needs_systemd
def test_the_user_units_socket_is_found_and_starts_akd(bin_dir, folder):
    (folder / "akd").mkdir(0o700)
    path = folder / "akd/akd.sock"
    environment = {"XDG_RUNTIME_DIR": str(folder), "AKD_AUTOSTART": "0"}
    with subprocess.Popen(["systemd-socket-activate", "-l", path, bin_dir / "akd"]) as service:
        try:
            with socket.socket(socket.AF_UNIX) as probe:
                while probe.connect_ex(str(path)) != 0:
                    assert service.poll() is None
                    time.sleep(0.002)
            command = [bin_dir / "akctl", "sort", "--device", "cpu"]
            assert subprocess.check_output(command, input=b"2\n1\n", env=environment) == b"1\n2\n"
        finally:
            service.terminate()
    assert service.returncode == 0
    assert path.exists()


class Manager:
    """As much of a service manager as akd talks to."""

    def __init__(self, folder):
        self.path = str(folder / "akd.sock")
        self.listener = socket.socket(socket.AF_UNIX)
        self.listener.bind(self.path)
        self.listener.listen()
        self.notices = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.notices.bind(str(folder / "notify"))
        self.descriptors = {"akd.socket": self.listener.fileno()}
        self.heard = queue.SimpleQueue()
        threading.Thread(target=self.take_notices, daemon=True).start()

    def take_notices(self):
        """The socket holds only a few, and then akd would wait."""
        while True:
            notice, descriptors, _, _ = socket.recv_fds(self.notices, 4096, 1)
            fields = dict(line.split("=") for line in notice.decode().splitlines())
            if "FDSTORE" in fields:
                self.descriptors[fields["FDNAME"]] = descriptors[0]
            if "FDSTOREREMOVE" in fields:
                os.close(self.descriptors.pop(fields["FDNAME"]))
            self.heard.put(fields)

    def hear(self, word, process=None):
        while True:
            assert process is None or process.poll() is None, f"akd ended before {word}"
            with suppress(queue.Empty):
                if word in self.heard.get(timeout=0.1):
                    return

    @contextmanager
    def service(self, program, descriptor_limit=1024):
        numbers = list(self.descriptors.values())
        launcher = (
            "import fcntl, os, resource, sys\n"
            f"numbers, most = {numbers}, resource.getrlimit(resource.RLIMIT_NOFILE)[1]\n"
            "free = 3 + len(numbers)\n"
            "high = [fcntl.fcntl(old, fcntl.F_DUPFD_CLOEXEC, free) for old in numbers]\n"
            "for old in numbers: os.close(old)\n"
            "for new, old in enumerate(high, 3): os.dup2(old, new)\n"
            f"resource.setrlimit(resource.RLIMIT_NOFILE, (min({descriptor_limit}, most), most))\n"
            "os.execve(sys.argv[1], ['akd'], {**os.environ, 'LISTEN_PID': str(os.getpid())})"
        )
        environment = {
            "NOTIFY_SOCKET": self.notices.getsockname(),
            "LISTEN_FDS": str(len(numbers)),
            "LISTEN_FDNAMES": ":".join(self.descriptors),
            "WATCHDOG_USEC": "150000",
        }
        command = [sys.executable, "-c", launcher, program]
        with subprocess.Popen(command, env=environment, pass_fds=numbers) as process:
            try:
                self.hear("READY", process)
                yield
            finally:
                process.terminate()
            self.hear("STOPPING")
        assert process.returncode == 0


def test_a_restart_keeps_named_arrays_and_clients_carry_on(bin_dir, folder):
    manager = Manager(folder)
    script = """if True:
        import akd, numpy as np
        akd.put("kept", [1])
        akd.put("kept", np.array([["2020-01-02", "2019-03-04"]], "M8[D]"))
        akd.put("dropped", [3])
        akd.drop("dropped")
        held = akd.get("kept")
        print("stored", flush=True)
        input()
        print([array.name for array in akd.arrays()], akd.get("kept"), akd.min(held, device="cpu"))
    """
    environment = {**os.environ, "AKD_SOCKET": manager.path}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script], env=environment, **pipes) as client:
        with manager.service(bin_dir / "akd"):
            manager.hear("FDSTOREREMOVE")
            manager.hear("FDSTOREREMOVE")
            assert client.stdout.readline() == "stored\n"
            manager.hear("WATCHDOG")
        assert len(manager.descriptors) == 2
        print(file=client.stdin, flush=True)
        with manager.service(bin_dir / "akd"):
            assert client.stdout.read() == "['kept'] [['2020-01-02' '2019-03-04']] 2019-03-04\n"


@pytest.mark.parametrize("scope", ["system", "user"])
def test_a_restart_with_all_the_named_arrays_that_a_user_may_have(scope, prefix, bin_dir, folder):
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    if most < 4096:
        pytest.skip("needs a higher `ulimit -Hn`")
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    unit = (prefix / "lib/systemd" / scope / "akd.service").read_text()
    limit = re.search(r"^LimitNOFILE=(\d+)$", unit, re.MULTILINE)
    limit = int(limit[1]) if limit else 1024

    manager = Manager(folder)
    environment = {**os.environ, "AKD_SOCKET": manager.path}
    with manager.service(bin_dir / "akd", limit):
        script = "import akd\nfor at in range(1024): akd.put(str(at), [at])"
        subprocess.run([sys.executable, "-c", script], env=environment, check=True)
    with manager.service(bin_dir / "akd", limit):
        script = "import akd; print(len(akd.arrays()), akd.get('1023'))"
        said = subprocess.check_output([sys.executable, "-c", script], env=environment)
    assert said == b"1024 [1023]\n"
    for descriptor in list(manager.descriptors.values())[1:]:
        os.close(descriptor)
