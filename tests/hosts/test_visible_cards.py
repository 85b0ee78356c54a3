"""Processes that see different cards share one daemon, one set of names and one worker for each
card. The cards are stand-ins, which log the place on the bus of each that a worker opens."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(
    os.path.exists("/run/akd/akd.sock"), reason="needs a machine with no system daemon"
)
LISTS = ("CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES")


class Machine:
    def __init__(self, build_dir, folder):
        self.build_dir, self.log = build_dir, folder / "log"
        self.environment = {
            **{name: value for name, value in os.environ.items() if name not in LISTS},
            "XDG_RUNTIME_DIR": str(folder),
            "AKD_SOCKET": "",
            "AKD_AUTOSTART": "",
            "STANDIN_CARDS": "3",
            "STANDIN_LOG": str(self.log),
        }

    def libraries(self, driver):
        folder = self.build_dir / "standin" / driver
        if not folder.exists():
            pytest.skip(f"needs the stand-in for {driver}")
        return str(folder)

    def install(self, driver, **settings):
        self.environment |= {"LD_LIBRARY_PATH": self.libraries(driver), **settings}

    def run(self, words, **variables):
        command = [self.build_dir / "bin/akctl", *words.split()]
        environment = self.environment | variables
        return subprocess.run(
            command, input="1\n2\n", env=environment, capture_output=True, text=True
        )

    def text(self, words, **variables):
        done = self.run(words, **variables)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def sum_on(self, device, **variables):
        done = self.run(f"reduce sum --profile --device {device}", **variables)
        assert (done.stdout, device in done.stderr) == ("3\n", True), done.stderr

    def jobs_done(self, driver, **variables):
        devices = json.loads(self.text("devices --json", **variables))
        return {each["id"]: each["jobs_done"] for each in devices if f"{driver}:" in each["id"]}

    def opened(self):
        return [int(line[6:]) for line in self.log.read_text().splitlines() if line[:6] == "enter "]


@pytest.fixture
def machine(build_dir):
    with tempfile.TemporaryDirectory(prefix="akd-") as folder:
        machine = Machine(build_dir, Path(folder))
        yield machine
        machine.run("stop")


@pytest.mark.parametrize(
    ("driver", "variable", "partitions"),
    [
        ("cuda", LISTS[0], "0"),
        ("cuda", LISTS[0], "1"),
        ("hip", LISTS[1], "0"),
        ("hip", LISTS[2], "0"),
    ],
)
def test_each_process_has_its_own_numbers_for_one_worker(machine, driver, variable, partitions):
    machine.install(driver, STANDIN_PARTITIONS=partitions)
    machine.sum_on(f"{driver}:0", **{variable: "2"})
    machine.sum_on(f"{driver}:1", **{variable: "0,2"})
    machine.sum_on(f"{driver}:2")
    machine.sum_on(f"{driver}:0", **{variable: "1"})
    assert machine.opened() == [2, 1]
    assert machine.jobs_done(driver, **{variable: "2,0"}) == {f"{driver}:0": 3, f"{driver}:1": 0}
    devices = json.loads(machine.text("status --json", **{variable: "2"}))["devices"]
    assert [each["jobs_done"] for each in devices if driver in each["id"]] == [0, 1, 3]

    for visible, device in (("2", f"{driver}:1"), ("", driver)):
        refusal = machine.run(f"reduce sum --device {device}", **{variable: visible}).stderr
        assert f"there is no {device}" in refusal
        assert f"this process has {variable}={visible})" in refusal


def test_the_order_of_the_cards_is_each_processs_own(machine):
    machine.install("cuda", STANDIN_LAST_IS_FASTEST="1")
    machine.sum_on("cuda:0", CUDA_DEVICE_ORDER="PCI_BUS_ID")
    machine.sum_on("cuda:0")
    machine.sum_on("cuda:2")
    assert machine.opened() == [0, 2]


def test_an_array_is_found_whatever_the_cards_and_instruction_set(machine):
    machine.install("cuda")
    machine.text("put numbers --device cuda:1", CUDA_VISIBLE_DEVICES="0,1")
    for variables in ({}, {"CUDA_VISIBLE_DEVICES": "2"}, {"AKD_ISA": "baseline"}):
        assert machine.text("get numbers", **variables) == "1\n2\n"


def test_a_later_client_brings_the_libraries_that_the_first_lacked(machine):
    machine.install("cuda")
    refusal = machine.run("reduce sum --device cuda", AKD_NVRTC="/nowhere").stderr
    assert "cuda is unusable" in refusal
    machine.sum_on("cuda:0")
    assert machine.jobs_done("hip") == {}
    machine.sum_on("hip:0", LD_LIBRARY_PATH=machine.libraries("hip"))


def test_a_daemon_that_is_given_cards_uses_no_others(machine, start_daemon):
    machine.install("cuda")
    with start_daemon(environment=machine.environment | {"CUDA_VISIBLE_DEVICES": "1"}) as daemon:
        machine.environment["AKD_SOCKET"] = daemon.socket
        refusal = machine.run("reduce sum --device cuda:0", CUDA_VISIBLE_DEVICES="0,1").stderr
        assert "akd was started with other visible devices" in refusal
        machine.sum_on("cuda:1", CUDA_VISIBLE_DEVICES="0,1")
        machine.sum_on("cuda:0")
    assert machine.opened() == [1]
