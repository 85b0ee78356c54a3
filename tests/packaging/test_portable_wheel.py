"""What scripts/wheel makes, on other Pythons and an old glibc, which this downloads."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
TOOLS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "akd-dev/manylinux"
NAMESPACES = ["unshare", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
ENTER = 'mount -t proc proc "$0/proc" && mount --rbind /dev "$0/dev" && exec chroot "$0" "$@"'
PROMISED_BY_MANYLINUX = ["libgcc_s.so.1", "libstdc++.so.6", "libz.so.1"]
THROUGH_THE_DAEMON = """
import akd, numpy as np
x = np.random.default_rng(0).random((300, 300))
for device in ("local", "cpu"):
    assert np.array_equal(akd.sort(x, device=device), np.sort(x))
    assert np.allclose(akd.map("sin(x)", x=x, device=device), np.sin(x))
    assert np.allclose(akd.matmul(x, x, device=device), x @ x)
akd.put("x", x)
assert np.array_equal(akd.get("x"), x)
"""
ON_MANY_THREADS = """
import sys, threading
from concurrent.futures import ThreadPoolExecutor
import akd, numpy as np

together = threading.Barrier(8)

def work(seed):
    random = np.random.default_rng(seed)
    together.wait()
    for length in random.integers(1, 3000, 200):
        x = random.random(length)
        with akd.profile() as jobs:
            assert np.array_equal(akd.sort(x), np.sort(x))
            assert np.array_equal(akd.map("x + 1", x=x), x + 1)
            assert np.array_equal(akd.argsort(x, device="cpu"), np.argsort(x, kind="stable"))
        assert len(jobs) == 3

list(ThreadPoolExecutor(8).map(work, range(8)))
print(sys._is_gil_enabled())
"""

pytestmark = pytest.mark.skipif(not shutil.which("micromamba"), reason="needs micromamba")


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def make_python(folder, *packages):
    channel = ["--override-channels", "-c", "conda-forge"]
    run("micromamba", "create", "-y", "-p", folder, *channel, "pip", *packages)
    return folder / "bin/python"


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(ROOT / "scripts/wheel", folder)
    return folder


@pytest.fixture
def in_namespaces():
    """Their end also ends any daemon."""
    if subprocess.run([*NAMESPACES, "true"]).returncode:
        pytest.skip("needs root, with namespaces")
    return lambda *command, **options: run(*NAMESPACES, *command, **options)


def test_auditwheel_finds_nothing_newer_than_glibc_2_28(made):
    (wheel,) = made.glob("akd-*-cp310-abi3-manylinux_2_28_*.whl")
    verdict = " ".join(run(TOOLS / "bin/auditwheel", "show", wheel).split())
    assert int(re.search(r'following platform tag: "manylinux_2_(\d+)_', verdict)[1]) <= 28


@pytest.mark.parametrize(("python", "numpy"), [("3.10", "numpy==1.26.*"), ("3.14", "numpy")])
def test_the_wheel_runs_in_a_root_with_glibc_2_28(made, in_namespaces, tmp_path, python, numpy):
    program = make_python(tmp_path / "env", f"python={python}", "bash", "libstdcxx")
    run(program, "-m", "pip", "install", "--only-binary=:all:", numpy, *made.glob("*.whl"))
    shutil.copytree(next(TOOLS.glob("*/sysroot/lib64")), tmp_path / "lib64", symlinks=True)
    for folder in ("bin", "dev", "proc", "tmp"):
        (tmp_path / folder).mkdir()
    links = {"lib": "lib64", "bin/sh": "/env/bin/bash"}
    links |= {f"lib64/{name}": f"/env/lib/{name}" for name in PROMISED_BY_MANYLINUX}
    for name, target in links.items():
        (tmp_path / name).symlink_to(target)
    (tmp_path / "flights.csv").write_text("carrier,dep_delay\n" + "UA,3\nDL,7\n" * 10)

    def inside(*command):
        variables = {"PATH": "/env/bin:/usr/sbin:/usr/bin:/bin", "HOME": "/tmp"}
        return in_namespaces("sh", "-c", ENTER, tmp_path, *command, env=variables)

    version = inside("python", "-c", "import os; print(os.confstr('CS_GNU_LIBC_VERSION'))")
    assert version == "glibc 2.28\n"
    inside(
        "python",
        "-c",
        re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.S)[0],
    )
    inside("python", "-c", THROUGH_THE_DAEMON)
    command = "akctl reduce sum flights.csv --column dep_delay --device"
    for device in ("local", "cpu"):
        assert inside(*command.split(), device) == "100\n"


def test_the_sdist_builds_for_free_threaded_python_and_leaves_the_gil_off(
    made, in_namespaces, tmp_path
):
    python = make_python(tmp_path / "env", "python-freethreading=3.14")
    run(python, "-m", "pip", "install", *made.glob("akd-*.tar.gz"))
    variables = {"HOME": str(tmp_path)}
    assert in_namespaces(python, "-Werror", "-c", ON_MANY_THREADS, env=variables) == "False\n"
