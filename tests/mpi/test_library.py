"""libakd_mpi, through the scenarios of mpi-cases."""

import mmap
import os
import subprocess

import pytest


@pytest.fixture(scope="session")
def cases(bin_dir):
    return bin_dir / "mpi-cases"


@pytest.mark.parametrize(
    ("ranks", "scenarios"),
    [(1, "random 56"), (2, "random 280 large 2300000"), (8, "random 56 large 2200000")],
)
def test_results_are_those_of_one_machine(mpirun, cases, ranks, scenarios):
    mpirun("-n", ranks, cases, *scenarios.split())


def test_three_ranks_match_one_machine_and_fail_together(mpirun, cases):
    scenarios = ["random", 56, "large", 800_000, "arguments", 0, "failures", 4096]
    # Each merges with its own instruction set.
    mpirun(
        *["-n", 1, cases, *scenarios, ":"],
        *["-n", 1, "env", "AKD_ISA=avx2" if has_avx2() else "AKD_ISA=", cases, *scenarios, ":"],
        *["-n", 1, "env", "AKD_ISA=baseline", cases, *scenarios],
    )


def has_avx2():
    with open("/proc/cpuinfo") as info:
        return "avx2" in info.read().split()


def test_cpu_and_opencl_ranks_mix(mpirun, cases, bin_dir, daemon):
    probe = [bin_dir / "akctl", "sort", "--device", "opencl:0"]
    tried = subprocess.run(probe, input="", env=daemon.environment, capture_output=True, text=True)
    if tried.returncode:
        pytest.skip(f"needs an OpenCL device: {tried.stderr}")
    # One case, since PoCL takes seconds to compile the kernels of each type.
    mpirun(
        *["-n", 2, "env", "AKD_DEVICE=cpu", cases, "floats", 30_000, ":"],
        *["-n", 1, "env", "AKD_DEVICE=opencl:0", cases, "floats", 30_000],
    )


@pytest.mark.skipif(os.sysconf("SC_PHYS_PAGES") * mmap.PAGESIZE < 12 << 30, reason="needs 12 GiB")
def test_one_rank_sends_another_more_than_two_gigabytes(mpirun, cases):
    mpirun("-n", 2, cases, "huge", 2**31 + 2**20, AKD_DEVICE="local")
