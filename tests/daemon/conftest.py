"""A daemon of the test's own, which logs to a file as one that libakd starts does."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import pytest


def wait_until(condition):
    deadline = time.monotonic() + 300
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return found


class Service:
    wait_until = staticmethod(wait_until)

    def __init__(self, bin_dir, folder):
        self.bin_dir, self.folder, self.pid = bin_dir, folder, None
        self.log = folder / "akd.sock.log"
        self.environment = {**os.environ, "AKD_SOCKET": str(folder / "akd.sock")}

    def run(self, *command, **options):
        options = {"env": self.environment, "cwd": self.folder, "text": True, **options}
        return subprocess.run(command, stdout=subprocess.PIPE, check=True, **options).stdout

    def akctl(self, words, **options):
        return self.run(self.bin_dir / "akctl", *words.split(), **options)

    def python(self, script):
        return self.run(sys.executable, "-c", script)

    def status(self):
        return json.loads(self.akctl("status --json"))

    def start(self, configuration=""):
        (self.folder / "akd.conf").write_text(configuration)
        flags = "--detach", "--threads", "2", "--config", "akd.conf"
        self.run("sh", "-c", 'ulimit -c 0; exec "$@"', "sh", self.bin_dir / "akd", *flags)
        self.pid = self.status()["pid"]

    def is_running(self):
        with suppress(OSError):
            return bool(os.listdir(f"/proc/{self.pid}/fd"))
        return False

    def end(self, number):
        os.kill(self.pid, number)
        wait_until(lambda: not self.is_running())


@pytest.fixture
def service(bin_dir):
    # pytest's own folders can be too long for a socket's path.
    with tempfile.TemporaryDirectory(prefix="akd-") as folder:
        made = Service(bin_dir, Path(folder))
        try:
            yield made
        finally:
            if made.is_running():
                made.end(signal.SIGKILL)
