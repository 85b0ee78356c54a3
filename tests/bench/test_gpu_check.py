"""The GPU check runs from its bundle, on emulated devices and on the stand-in for CUDA."""

import os
import re
import subprocess
import tarfile

import pytest

QUICK = "--operation=reduce", "--only=op=reduce sum f32", "--cases=1", "--max-size=5000"
UNTIMED = ("--operation=take",)
# Takes the options that the check gives the real tool, and then runs the daemon.
SANITIZER = """#!/bin/sh
while [ "${1#--}" != "$1" ]; do
    [ "$1" = --log-file ] && echo "$SANITIZER_SAYS" >"$2"
    shift 2
done
[ "$AKD_GPU_EXACT_BUFFERS" = 1 ] || exit 1
export STANDIN_FAULTS=$SANITIZER_FAULTS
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
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES")
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    (tmp_path / "compute-sanitizer").write_text(SANITIZER)
    (tmp_path / "compute-sanitizer").chmod(0o755)
    # PyTorch takes seconds to import, so it is hidden unless a test sets PYTHONPATH.
    (tmp_path / "site").mkdir()
    (tmp_path / "site/sitecustomize.py").write_text("import sys\nsys.modules['torch'] = None\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    return lambda *words, **variables: gpu_check(*QUICK, *words, **variables)


def test_the_bundle_needs_only_the_c_and_cpp_runtimes(bundle):
    files = [*bundle.glob("bin/*"), *bundle.glob("lib/*.so*"), *bundle.glob("bench/*/*.so")]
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
    assert re.search(r"\| sum f32 uniform 5000 \| on 1 .*x of one thread's speed", report)


def test_a_memory_error_under_the_sanitizer_fails_it(on_standin):
    status, report = on_standin(SANITIZER_SAYS="========= Invalid __global__ write of size 4 bytes")
    assert status == 1
    assert "```\ncuda:0, compute-sanitizer: a memory error\n```" in report
    assert "Invalid __global__ write" in report


def test_a_wrong_result_under_the_sanitizer_alone_fails_it(on_standin, tmp_path):
    (tmp_path / "faults").write_text("skip\n" * 100)
    status, report = on_standin(*UNTIMED, SANITIZER_FAULTS=str(tmp_path / "faults"))
    assert status == 1
    assert "```\ncuda:0, op=reduce sum f32, sanitized: status 1\n```" in report


def test_a_sanitizer_that_refuses_the_card_is_only_reported(on_standin, tmp_path):
    (tmp_path / "faults").write_text("lose\n" * 100)
    status, report = on_standin(*UNTIMED, SANITIZER_FAULTS=str(tmp_path / "faults"))
    assert status == 0
    assert "| compute-sanitizer | does not work here" in report


def test_the_extra_tests_pass_and_say_whether_cublas_ran(on_standin, build_dir, tmp_path):
    (tmp_path / "compute-sanitizer").write_text("#!/bin/sh\nexit 1\n")
    status, report = on_standin("--operation=scan,matmul,nearest,user")
    assert status == 0
    assert "| long scan | 5,000 elements are right" in report
    assert "| scan | scan f32 normal 5000 | akd " in report
    assert "| large nearest | searches of 52 vectors match" in report
    assert "| users code | two kernels" in report
    has_cublas = (build_dir / "standin/cuda/libcublas.so.13").exists()
    assert not has_cublas or "right; the vendor's BLAS ran 6 |" in report


def test_the_suite_runs_on_a_stream_and_pytorchs_test_says_why_it_does_not(on_standin, tmp_path):
    (tmp_path / "compute-sanitizer").write_text("#!/bin/sh\nexit 1\n")
    status, report = on_standin("--operation=reduce,stream,torch", "--max-size=40", PYTHONPATH="")
    assert status == 0
    assert re.search(r"\| device pointers \| all \d+ cases passed", report)
    assert "| pytorch tensors | not run, since PyTorch " in report


def test_each_extra_test_fails_on_a_card_whose_kernels_do_nothing(on_standin, tmp_path):
    (tmp_path / "compute-sanitizer").write_text("#!/bin/sh\nexit 1\n")
    (tmp_path / "faults").write_text("skip\n" * 800)
    status, report = on_standin(
        "--operation=scan,matmul,nearest,user,sort,argsort",
        STANDIN_FAULTS=str(tmp_path / "faults"),
        AKD_GPU_BLAS="0",
    )
    assert status == 1
    for name in (
        "long scan",
        "large matmul",
        "large nearest",
        "users code",
        "long sort",
        "long argsort",
    ):
        assert f"cuda:0, {name}: status 1" in report


def test_the_timings_go_on_without_a_peer_that_crashes(on_standin, tmp_path):
    (tmp_path / "torch.py").write_text("import os\nos._exit(9)\n")
    status, report = on_standin(PYTHONPATH=str(tmp_path))
    assert status == 0
    assert "| compute-sanitizer | no memory error |" in report
    assert "| op=reduce sum f32, sanitized | all " in report
    assert "With torch, the timing process ended with status 9" in report
    assert "| reduce | max f32 uniform 5000 | akd " in report


def test_a_card_that_keeps_failing_is_reported(on_standin, tmp_path):
    (tmp_path / "faults").write_text("lose\n" * 100)
    status, report = on_standin(STANDIN_FAULTS=str(tmp_path / "faults"))
    assert status == 1
    assert "cuda:0, op=reduce sum f32: status 1" in report
    assert "sum f32 uniform 5000: akd failed: cuda:0" in report
    assert "## akd's log" in report
