"""akd as users get it: installed, fetched, as a .deb and as a wheel."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
PRINTS = {
    "top_scores.c": "scores[3] = 0.75\nscores[1] = 0.5\nscores[4] = 0.5\n",
    "background_sort.c": "500000 500 25000\n",
    "bounding_box.c": "(-2, -1) to (4, 5)\n",
    "radial_basis.py": "[0.3679 0.1353 0.2397]\n" * 2,
    "lennard_jones_gauss.py": "[-1.002 -1.95   0.   ]\n" * 2,
    "raw_protocol.py": "(-10, 20, 30)\n",
    "flight_delays.py": "F9: mean 20.2, median 0.5 minutes\n"
    "EV: mean 20.0, median -1.0 minutes\n"
    "YV: mean 19.0, median -2.0 minutes\n"
    "MQ 3695 from EWR: 1126 minutes\n"
    "AA 172 from EWR: 896 minutes\n",
}
C_EXAMPLES = [ROOT / "examples" / name for name in PRINTS if name.endswith(".c")]


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def prefix(prefix):
    """Moved after the install, which must not matter."""
    return prefix.rename(prefix.with_name("moved"))


@pytest.fixture(scope="module")
def settings(build_dir):
    """The main build's, so that its compiler cache spares later builds from compiling again."""
    names = "AKD_WERROR|CMAKE_BUILD_TYPE|CMAKE_C_COMPILER|CMAKE_C_COMPILER_LAUNCHER"
    found = re.findall(rf"^({names}):\w+=(.*)", (build_dir / "CMakeCache.txt").read_text(), re.M)
    return [f"-D{name}={value}" for name, value in found]


@pytest.fixture
def new_user(bin_dir):
    """An environment with no daemon, and none of akd on its PATH."""
    with tempfile.TemporaryDirectory(prefix="akd-") as home:
        environment = {"PATH": "/usr/bin:/bin", "HOME": home, "XDG_RUNTIME_DIR": home}
        yield environment
        if any(Path(home).glob("akd/*.sock")):
            run(bin_dir / "akctl", "stop", env=environment)


def test_the_library_is_versioned_and_exports_what_the_header_declares(prefix):
    library = next(prefix.glob("lib*/libakd.so.0"))
    exported = set(re.findall(r" [A-Z] (\w+)@@AKD_", run("nm", "-D", "--defined-only", library)))
    everything = run("nm", "-D", "--defined-only", "-j", library).split()
    header = re.sub(
        r"/\*.*?\*/",
        "",
        "".join((prefix / "include" / name).read_text() for name in ("akd.h", "akd_columns.h")),
        flags=re.S,
    )
    assert exported == set(re.findall(r"\b(akd_\w+)\(", header))
    assert len(everything) == len(exported) + 1
    reference = "".join(page.read_text() for page in ROOT.glob("docs/*.md"))
    assert [name for name in exported if name not in reference] == []


def test_no_function_is_called_that_glibc_2_28_lacks(prefix):
    def symbols(*arguments):
        listed = run("nm", "-D", *arguments)
        return [(name, int(minor)) for name, minor in re.findall(r"(\w+)@+GLIBC_2\.(\d+)", listed)]

    glibc = [run("cc", f"-print-file-name={name}").strip() for name in ("libc.so.6", "libm.so.6")]
    old = {name for name, minor in symbols("--defined-only", *glibc) if minor <= 28}
    # An older glibc's headers give these other names.
    renamed = re.compile(r"[fl]?stat(at)?(64)?|__isoc23_\w+")
    files = [prefix / "bin/akd", prefix / "bin/akctl", *prefix.glob("lib*/libakd*.so.0")]
    called = dict(symbols("--undefined-only", *files))
    assert "malloc" in called
    new = [name for name, minor in called.items() if minor > 28 and name not in old]
    assert [name for name in new if not renamed.fullmatch(name)] == []


def test_the_header_is_strict_c_and_cpp(prefix):
    for compiler in (["cc", "-xc", "-std=c99"], ["c++", "-xc++", "-std=c++11"]):
        run(
            *compiler,
            "-pedantic",
            "-Wall",
            "-Werror",
            "-fsyntax-only",
            prefix / "include/akd_columns.h",
        )


def build_with_pkg_config(prefix, source, program):
    search = {**os.environ, "PKG_CONFIG_PATH": str(next(prefix.glob("lib*/pkgconfig")))}
    flags = shlex.split(run("pkg-config", "--cflags", "--libs", "akd", env=search))
    run("cc", source, "-o", program, *flags)
    return program


@pytest.mark.parametrize("source", C_EXAMPLES, ids=lambda source: source.name)
def test_a_c_program_builds_by_pkg_config(source, prefix, new_user, tmp_path):
    program = build_with_pkg_config(prefix, source, tmp_path / "example")
    assert run(program, env=new_user) == PRINTS[source.name]


@pytest.mark.parametrize("fetched", [False, True], ids=["find_package", "FetchContent"])
def test_c_programs_build_by_cmake(fetched, prefix, settings, new_user, tmp_path):
    origin = f"-DAKD_SOURCE={ROOT}" if fetched else f"-DCMAKE_PREFIX_PATH={prefix}"
    run("cmake", "-S", ROOT / "examples", "-B", tmp_path, "-GNinja", origin, *settings)
    run("cmake", "--build", tmp_path, "--target", *(source.stem for source in C_EXAMPLES))
    for source in C_EXAMPLES:
        assert run(tmp_path / source.stem, env=new_user) == PRINTS[source.name]


@pytest.mark.skipif(not shutil.which("dpkg-deb"), reason="needs dpkg-deb")
def test_the_deb_holds_a_working_akd_and_its_manuals(build_dir, new_user, tmp_path):
    run("flock", build_dir, "cpack", "--config", build_dir / "CPackConfig.cmake", "-B", tmp_path)
    package = next(tmp_path.glob("akd_*.deb"))
    assert "libuv1" in run("dpkg-deb", "--field", package, "Depends")
    assert "mpi" not in run("dpkg-deb", "--field", package, "Depends")
    run("dpkg-deb", "--extract", package, tmp_path / "root")
    usr = tmp_path / "root/usr"
    for name in ("man1/akctl.1", "man8/akd.8", "man3/libakd.3"):
        assert (usr / "share/man" / name).stat().st_size
    assert "ExecStart=/usr/bin/akd\n" in (usr / "lib/systemd/system/akd.service").read_text()
    assert (usr / "lib/sysusers.d/akd.conf").exists()
    assert (usr / "share/bash-completion/completions/akctl").exists()
    assert (
        run(usr / "bin/akctl", "sort", "--device", "cpu", input="2\n1\n", env=new_user) == "1\n2\n"
    )


@pytest.fixture(scope="module")
def environment(settings, tmp_path_factory):
    """A new virtual environment with the wheel in it, which borrows the tests' NumPy."""
    folder = tmp_path_factory.mktemp("wheel")
    pip = [sys.executable, "-m", "pip"]
    options = "-Ccmake.args=" + ";".join(settings)
    run(*pip, "wheel", "--no-deps", "--no-build-isolation", options, "-w", folder, ROOT)
    wheel = next(folder.glob("akd-*-cp310-abi3-*.whl"))
    run(sys.executable, "-m", "venv", "--without-pip", folder / "venv")
    run(*pip, "--python", folder / "venv/bin/python", "install", "--no-deps", wheel)
    packages = next(folder.glob("venv/lib/*/site-packages"))
    (packages / "borrowed.pth").write_text(str(Path(np.__file__).parents[1]))
    return folder / "venv"


def test_the_wheel_sorts_on_cpu_with_no_daemon_started_by_hand(environment, new_user):
    script = (
        "import akd, numpy as np; x = np.random.default_rng(0).random(2**24, 'f4');"
        "print(np.array_equal(akd.sort(x, device='cpu'), np.sort(x)))"
    )
    assert run(environment / "bin/python", "-c", script, env=new_user, cwd="/") == "True\n"
    assert run(environment / "bin/akctl", "reduce", "sum", input="2\n1\n", env=new_user) == "3\n"
    assert any(environment.glob("lib/*/site-packages/akd/py.typed"))


def test_the_wheel_and_the_install_can_each_open_the_gpus_library(environment, prefix, new_user):
    """It is then libakd-gpu that refuses the driver."""
    for library in (
        next(environment.glob("lib/*/*/akd/**/libakd.so.0")),
        *prefix.glob("lib*/libakd.so.0"),
    ):
        script = f"""if True:
            import ctypes
            akd = ctypes.CDLL("{library}")
            akd.akd_find_card(b"sim", None, ctypes.byref(ctypes.c_int()))
            akd.akd_last_error.restype = ctypes.c_char_p
            print(akd.akd_last_error())"""
        assert "only cuda and hip" in run(sys.executable, "-c", script, env=new_user)


def test_the_wheel_needs_no_library_but_the_systems_own(environment):
    programs = list(environment.glob("**/akd/bin/*"))
    assert len(programs) == 2
    for program in programs:
        outside = re.findall(rf"([\w+-]+)\S* => (?!{environment})", run("ldd", program))
        assert set(outside) <= {"libc", "libm", "libdl", "libpthread", "libgcc_s", "libstdc++"}


def test_the_wheel_has_one_copy_of_the_kernels(environment):
    (kernels,) = environment.glob("**/libakd-kernels.so.0")
    for user in (kernels.with_name("libakd.so.0"), kernels.parents[2] / "bin/akd"):
        assert re.search(r" U \w+_akd_baseline", run("nm", "-D", user))


def test_a_command_finds_its_package_through_a_link(environment, new_user, tmp_path):
    (tmp_path / "akctl").symlink_to(environment / "bin/akctl")
    assert run(tmp_path / "akctl", "reduce", "sum", input="2\n1\n", env=new_user) == "3\n"


def test_a_command_whose_package_is_gone_says_so(environment, tmp_path):
    (tmp_path / "bin").mkdir()
    command = shutil.copy(environment / "bin/akctl", tmp_path / "bin")
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 127
    assert "has the package akd" in done.stderr


def test_a_daemon_starts_workers_after_its_files_are_removed(environment, start_daemon, tmp_path):
    package = shutil.copytree(next(environment.glob("lib/*/site-packages/akd")), tmp_path / "akd")
    with start_daemon(folder=package / "bin") as daemon:
        shutil.rmtree(package)
        command = [environment / "bin/akctl", "sort", "--device", "sim"]
        assert run(*command, input="2\n1\n", env=daemon.environment) == "1\n2\n"


def test_the_wheels_libraries_can_stand_in_for_nobodys(environment):
    libraries = list(environment.glob("**/lib/akd/*.so.*"))
    assert len(libraries) > 4
    for library in libraries:
        assert re.search(r"soname: \[(lib)?akd", run("readelf", "--dynamic", library))
    assert any(environment.glob("**/lib/akd/licenses/libsleef*")) or not shutil.which("dpkg-query")


def test_a_program_gets_its_own_sleef_though_it_loads_libakd_first(prefix):
    script = f"""if True:
        import ctypes
        ctypes.CDLL("{next(prefix.glob("lib*/libakd.so.0"))}", ctypes.RTLD_GLOBAL)
        print(hasattr(ctypes.CDLL(None), "Sleef_sin_u10"))
        print("libsleef" in open("/proc/self/maps").read())
        ctypes.CDLL("libsleef.so.3")
        print("libsleef" in open("/proc/self/maps").read())"""
    assert run(sys.executable, "-c", script).split() == ["False", "False", "True"]


@pytest.mark.parametrize("name", [name for name in PRINTS if name.endswith(".py")])
def test_a_python_example_runs(name, environment, new_user, daemon):
    variables = {**new_user, "AKD_SOCKET": daemon.socket}
    assert run(environment / "bin/python", ROOT / "examples" / name, env=variables) == PRINTS[name]


def test_the_manual_names_all_of_pythons_that_is_public(environment):
    names = run(environment / "bin/python", "-c", "import akd; print(*akd.__all__)").split()
    manual = "".join(page.read_text() for page in ROOT.glob("docs/*.md"))
    assert [name for name in names if not re.search(rf"`(akd\.)?{name}[`(]", manual)] == []


def test_the_readmes_programs_run(environment, prefix, new_user, tmp_path):
    blocks = dict(re.findall(r"```(python|c)\n(.*?)```", (ROOT / "README.md").read_text(), re.S))
    run(environment / "bin/python", "-c", blocks["python"], env=new_user)
    (tmp_path / "readme.c").write_text(blocks["c"])
    program = build_with_pkg_config(prefix, tmp_path / "readme.c", tmp_path / "readme")
    assert run(program, env=new_user) == "0.9 at 1\n"
