"""Two network namespaces stand for two machines, joined by a veth pair and nothing else."""

import ctypes
import json
import os
import shutil
import subprocess
from contextlib import ExitStack, contextmanager

import pytest

# From a block that is set aside for documentation.
ADDRESSES = ["192.0.2.1", "192.0.2.2"]


def ip(*words):
    return subprocess.run(["ip", *words], check=True, capture_output=True, text=True).stdout


@pytest.fixture
def machines():
    if not shutil.which("ip"):
        pytest.skip("needs iproute2")
    first, second = names = [f"akd-{os.getpid()}-{at}" for at in range(2)]
    with ExitStack() as cleanup:
        try:
            for name in names:
                ip("netns", "add", name)
                cleanup.callback(ip, "netns", "delete", name)
            ip("-n", first, "link", "add", "wire", "type", "veth", "peer", "wire", "netns", second)
        except subprocess.CalledProcessError as error:
            pytest.skip(f"needs root, with namespaces: {error.stderr}")
        for name, address in zip(names, ADDRESSES, strict=True):
            ip("-n", name, "address", "add", f"{address}/24", "dev", "wire")
            ip("-n", name, "link", "set", "wire", "up")
            ip("-n", name, "link", "set", "lo", "up")
        yield names


@contextmanager
def inside(machine):
    """What this thread starts meanwhile stays in that namespace."""
    setns = ctypes.CDLL(None).setns
    with open("/proc/thread-self/ns/net") as home, open(f"/run/netns/{machine}") as there:
        assert setns(there.fileno(), 0) == 0
        try:
            yield
        finally:
            assert setns(home.fileno(), 0) == 0


def test_ranks_on_two_machines_sort_over_tcp(machines, mpirun, start_daemon, bin_dir, tmp_path):
    # In place of ssh. Open MPI tells machines apart by their names.
    agent = tmp_path / "agent"
    agent.write_text(
        f'#!/bin/sh\nshift\nexec ip netns exec {machines[1]} unshare --uts sh -c "hostname far; $*"'
    )
    agent.chmod(0o755)
    with ExitStack() as stack:
        daemons, words = [], []
        for machine, address, ranks in zip(machines, ADDRESSES, (2, 1), strict=True):
            with inside(machine):
                daemons.append(stack.enter_context(start_daemon()))
            words += [":", "-n", ranks, "--host", address, "env", "AKD_DEVICE=cpu"]
            words += [f"AKD_SOCKET={daemons[-1].socket}", bin_dir / "mpi-cases"]
            words += ["random", 14, "floats", 2_000_000]
        with inside(machines[0]):
            mpirun(*words[1:], OMPI_MCA_plm_rsh_agent=agent, OMPI_MCA_btl="self,tcp")

        for daemon in daemons:
            query = [bin_dir / "akctl", "status", "--json"]
            assert json.loads(subprocess.check_output(query, env=daemon.environment))["jobs_done"]
    (wire,) = json.loads(ip("-n", machines[1], "-json", "-statistics", "link", "show", "wire"))
    assert wire["stats64"]["rx"]["bytes"] + wire["stats64"]["tx"]["bytes"] > 2_000_000
