"""Runs each example in the README, the manual, the man pages and `akctl --help`, as it is written.

A fenced block's language says how. It runs among sample files, with a daemon of its own.
"""

import re
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")), *sorted(ROOT.glob("docs/man/*"))]

# What a test must change: it has no card, no system daemon, and little time.
REPLACEMENTS = {
    r"\bcuda(:\d)?\b": "cpu",
    r"/tmp/akd\.sock": "$AKD_SOCKET",
    r" --max-length \d+": "",
    r"(akctl (bench|selftest) .*)": r"\1 --max-length 1000",
    r"mpi-race \d+": "mpi-race 12",
}
# Other commands build akd, run its tests, or need a machine that is set up, as `tune` needs
# a GPU and `cancel` a job. Those are checked for their syntax and the scripts that they name.
RUNNABLE = re.compile(r"(^|[|;] )(akctl (?!tune|cancel)|mpirun |cc )")
C_PROGRAM = """#include <akd.h>
#include <stdio.h>
int main(void) {
    akd_client *client;
    akd_connect(NULL, &client);
    %s
    return *akd_last_error() && puts(akd_last_error());
}"""


def fenced_blocks():
    for page in PAGES:
        blocks = re.findall(r"^ *```(\w*)\n(.*?)^ *```", page.read_text(), re.S | re.M)
        for number, (language, text) in enumerate(blocks, 1):
            if page.suffix == ".scd":
                language, text = "c" if "#include" in text else "sh", text.replace("\\\\", "\\")
            if language != "text":
                yield pytest.param(language, textwrap.dedent(text), id=f"{page.name}-{number}")


def write_samples(folder):
    random = np.random.default_rng(0).random
    for name in ("base", "inputs", "logits", "queries", "scores", "weights", "wte"):
        np.save(folder / name, random((20, 20), np.float32))
    np.save(folder / "points", random((20, 3), np.float32))
    for name in ("in", "labels", "lengths", "other", "sorted"):
        np.save(folder / name, np.arange(20))
    random(20, np.float32).tofile(folder / "samples.bin")
    rows = "".join(f"UA,{delay},{delay + 500},60\n" for delay in range(-5, 15))
    (folder / "flights.csv").write_text(f"carrier,dep_delay,distance,air_time\n{rows}AA,NA,90,NA\n")
    (folder / "prices.csv").write_text("day,close\n2024-01-02,5.5\n2024-01-03,\n")
    (folder / "rolls.txt").write_text("6\n1\n6\n")
    (folder / "program.c").write_text(C_PROGRAM % "")


class Desk:
    """Where an example runs. Each public method takes one language."""

    def __init__(self, folder, environment, build_dir, start_daemon):
        self.folder, self.environment = folder, environment
        self.build_dir, self.start_daemon = build_dir, start_daemon

    def _run(self, *command):
        options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
        done = subprocess.run(command, cwd=self.folder, env=self.environment, **options)
        assert done.returncode == 0, f"{command}\n{done.stdout}{done.stderr}"
        return done.stdout

    def _write(self, name, text):
        (self.folder / name).write_text(text)
        return self.folder / name

    def _need_mpi(self):
        if not (self.build_dir / "bin/akd-mpisort").exists():
            pytest.skip("needs a build with MPI")

    def sh(self, text):
        self._run("bash", "-n", "-c", text)
        for line in text.replace("\\\n", " ").splitlines():
            if line.startswith("mpirun"):
                self._need_mpi()
            if RUNNABLE.search(line):
                self._run("bash", "-e", "-c", line.replace("build/release", str(self.build_dir)))
            for script in re.findall(r"\bscripts/[\w.-]+", line):
                assert (ROOT / script).exists()

    def python(self, text):
        command = [sys.executable, self._write("example.py", text)]
        if "akd.mpi" in text:
            self._need_mpi()
            command = ["mpirun", "-n", "2", *command]
        self._run(*command)

    def c(self, text):
        compiler = "cc -Wall -Werror example.c"
        if "KERNEL(" in text:
            self._write("example.c", text)
            macros = "THREADS=256 WARP_WIDTH=32 LOOK_BACK=0 HAS_F64=1 HAS_ATOMICS_64=1"
            flags = [f"-D{macro}" for macro in f"{macros} KEY_BITS=32 ITEMS=8".split()]
            self._run("cc", "-fsyntax-only", f"-I{ROOT}/kernels", *flags, "example.c")
        elif "gpu_plan" in text:
            self._write("example.c", f'#include "gpu/planner.h"\n{text}')
            flags = [f"-I{ROOT / layer}" for layer in ("backends", "base", "jobs", "kernels")]
            self._run(*compiler.split(), "-fsyntax-only", *flags)
        else:
            # Anything less than a whole program is statements or declarations.
            self._write("example.c", text if "main(" in text else C_PROGRAM % text)
            self.sh(f"{compiler} $(pkg-config --cflags --libs akd) && ./a.out")

    def cmake(self, text):
        start = "cmake_minimum_required(VERSION 3.22)\nproject(example C)\n"
        self._write("CMakeLists.txt", f"{start}add_executable(program program.c)\n{text}")
        self._run("cmake", "-GNinja", ".")
        self._run("ninja")
        self._run("./program")

    def ini(self, text):
        with self.start_daemon("--config", self._write("akd.conf", text)) as daemon:
            assert daemon.process.poll() is None


@pytest.fixture
def desk(tmp_path, build_dir, prefix, start_daemon, mpi_settings):
    write_samples(tmp_path)
    libraries = next(prefix.glob("lib*/libakd.so")).parent
    with start_daemon() as daemon:
        environment = daemon.environment | mpi_settings
        environment |= {
            "PATH": f"{prefix}/bin:{environment['PATH']}",
            "PKG_CONFIG_PATH": f"{libraries}/pkgconfig",
            "CMAKE_PREFIX_PATH": str(prefix),
            "AKD_MPI_LIBRARY": str(build_dir / "lib/libakd_mpi.so.0"),
        }
        desk = Desk(tmp_path, environment, build_dir, start_daemon)
        desk.sh("akctl put embeddings base.npy; akctl put delays in.npy")
        yield desk


def adapted(text):
    for pattern, replacement in REPLACEMENTS.items():
        text = re.sub(pattern, replacement, text)
    return text


@pytest.mark.parametrize(("language", "text"), list(fenced_blocks()))
def test_an_example_runs(language, text, desk):
    getattr(desk, language)(adapted(text))


def test_akctls_own_examples_run(desk):
    def help_of(*command):
        return subprocess.check_output(
            [desk.build_dir / "bin/akctl", *command, "--help"], text=True
        )

    names = re.findall(r"^  (\w+)", help_of().split("Commands:\n")[1].split("\n\n")[0], re.M)
    assert "topk" in names
    for name in sorted(names, key=lambda name: (name == "stop", name == "drop")):
        write_samples(desk.folder)
        desk.sh(adapted(textwrap.dedent(help_of(name).split("Examples:\n")[1].split("\n\n")[0])))


def anchors_of(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


@pytest.mark.parametrize(
    "page", [page for page in PAGES if page.suffix == ".md"], ids=lambda page: page.name
)
def test_a_page_is_in_an_index_and_its_own_links_lead_somewhere(page):
    index = ROOT / ("docs/architecture.md" if page.parent.name == "internals" else "README.md")
    assert page == index or f"({page.relative_to(index.parent)})" in index.read_text()
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors_of(target), f"{path}#{anchor}"
