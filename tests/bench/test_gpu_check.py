"""The GPU check runs from its bundle, on emulated devices and on the stand-in for CUDA."""

import os
import re
import subprocess
import tarfile

import pytest

QUICK = "--operation=reduce", "--only=op=reduce sum f32", "--cases=1", "--max-size=5000"
# Takes the options that the check gives the real tool, and then runs the daemon.
SANITIZER = """#!/bin/sh
while [ "${1#--}" != "$1" ]; do
    [ "$1" = --log-file ] && echo "$SANITIZER_SAYS" >"$2"
    shift 2
done
exec "$@"
"""


@pytest.fixture(scope="module")
def bundle(root, build_dir, tmp_path_factory):
    folder = tmp_path_factory.mktemp("another place")
    pack = [root / "scripts/gpu-bundle", "--no-cub", "packed.tar.gz"]
    subprocess.run(
        pack, check=True, cwd=folder, env={**os.environ, "AKD_BUILD_DIR": str(build_dir)}
    )
    with tarfile.open(folder / "packed.tar.gz") as archive:
        assert not any(member.issym() for member in archive)
    subprocess.run(["tar", "-xf", "packed.tar.gz"], check=True, cwd=folder)
    return folder / "akd-gpu-check"


@pytest.fixture
def gpu_check(bundle, build_dir, tmp_path, monkeypatch):
    """Gives the exit status and the report. Any real GPU is hidden."""
    monkeypatch.delenv("PYTHONPATH")
    monkeypatch.setenv("AKD_CACHE_DIR", f"{build_dir}/cache")
    monkeypatch.setenv("POCL_CACHE_DIR", f"{build_dir}/cache/pocl")
    for name in ("CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES"):
        monkeypatch.setenv(name, "")
    monkeypatch.setenv("OCL_ICD_VENDORS", "none.icd")

    def run(*words, **variables):
        command, environment = [bundle / "gpu-check", *words], {**os.environ, **variables}
        status = subprocess.run(command, cwd=tmp_path, env=environment, check=False).returncode
        return status, (tmp_path / "gpu-report.md").read_text()

    return run


@pytest.fixture
def on_standin(gpu_check, build_dir, tmp_path, monkeypatch):
    if not (build_dir / "standin/cuda/libcuda.so.1").exists():
        pytest.skip("needs the stand-in for cuda")
    monkeypatch.setenv("LD_LIBRARY_PATH", f"{build_dir}/standin/cuda")
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    (tmp_path / "compute-sanitizer").write_text(SANITIZER)
    (tmp_path / "compute-sanitizer").chmod(0o755)
    return lambda **variables: gpu_check(*QUICK, **variables)


def test_the_bundle_needs_only_the_c_and_cpp_runtimes(bundle):
    files = [*bundle.glob("bin/*"), *bundle.glob("lib/*.so*")]
    listing = subprocess.run(["ldd", *files], capture_output=True, text=True, check=True).stdout
    outside = {
        name for name, path in re.findall(r"(\S+) => (.*)", listing) if str(bundle) not in path
    }
    assert {name.split(".")[0] for name in outside} <= {"libc", "libm", "libstdc++", "libgcc_s"}


def test_it_fails_with_no_real_gpu_and_says_why(gpu_check):
    status, report = gpu_check()
    assert status == 1
    assert report.startswith("# akd's GPU check: FAILED\n\n```\nakd found no real GPU")


def test_it_passes_on_an_emulated_device_when_told_to(gpu_check):
    status, report = gpu_check("--emulated", "--device=opencl", *QUICK, OCL_ICD_VENDORS="pocl.icd")
    assert status == 0
    assert report.startswith("# akd's GPU check: passed, on an emulated device")
    assert re.search(r"\| opencl:0 \| op=reduce sum f32 \| all \d+ cases passed", report)
    assert re.search(r"\| reduce \| sum f32 uniform 5000 \| akd .* x1 ", report)
    assert "| sum, end to end |" in report


def test_a_memory_error_under_the_sanitizer_fails_it(on_standin):
    status, report = on_standin(SANITIZER_SAYS="========= Invalid __global__ write of size 4 bytes")
    assert status == 1
    assert "```\ncuda:0, compute-sanitizer: a memory error\n```" in report
    assert "Invalid __global__ write" in report


def test_the_timings_go_on_without_a_peer_that_crashes(on_standin, tmp_path):
    (tmp_path / "torch.py").write_text("import os\nos._exit(9)\n")
    status, report = on_standin(PYTHONPATH=str(tmp_path))
    assert status == 0
    assert "| compute-sanitizer | no memory error; all " in report
    assert "With torch, the timing process ended with status 9" in report
    assert "| reduce | max f32 uniform 5000 | akd " in report


def test_a_card_that_keeps_failing_is_reported(on_standin, tmp_path):
    (tmp_path / "faults").write_text("lose\n" * 100)
    status, report = on_standin(STANDIN_FAULTS=str(tmp_path / "faults"))
    assert status == 1
    assert "cuda:0, op=reduce sum f32: status 1" in report
    assert "sum f32 uniform 5000: akd failed: cuda:0" in report
    assert "## akd's log" in report
