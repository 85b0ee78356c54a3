"""akd.mpi, on mpi4py."""

import sys
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def package(build_dir):
    if not (build_dir / "python/akd").exists():
        pytest.skip("needs a build with the Python package")
    return build_dir / "python"


def test_ranks_match_one_machine_and_fail_together(mpirun, package, build_dir):
    # With `-m mpi4py`, a rank that fails an assertion ends the others.
    mpirun(
        *["-n", 3, sys.executable, "-m", "mpi4py", Path(__file__).with_name("python_ranks.py")],
        PYTHONPATH=package,
        AKD_MPI_LIBRARY=build_dir / "lib/libakd_mpi.so.0",
    )


def test_a_missing_library_says_what_to_install(mpirun, package, tmp_path):
    done = mpirun(
        *["-n", 1, sys.executable, "-c", "import akd.mpi; akd.mpi.sort([1])"],
        status=1,
        PYTHONPATH=package,
        AKD_MPI_LIBRARY=tmp_path / "none.so",
    )
    assert "libopenmpi-dev" in done.stderr
