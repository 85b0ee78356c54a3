"""The check of the source's structure, on small trees that break each of its rules."""

import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "scripts/check_structure.py"

SOUND = {
    "base/low.h": "struct low { int a; };",
    "jobs/job.h": '#include "low.h"\n/* struct low { in a comment } */',
    "daemon/core/task.h": '#include "job.h"',
    "daemon/server/server.h": '#include "core/task.h"',
    "backends/cpu/one/plan.c": "static int own(void) {\n}\nint shared(void) {\n}",
    "backends/cpu/one/one.h": "int shared(void);",
    "backends/cpu/one/helper.c": '#include "cpu/one/one.h"\nstatic int own(void) {\n}',
}


def check(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return subprocess.run([sys.executable, SCRIPT, root], capture_output=True, text=True)


def test_a_sound_tree_passes(tmp_path):
    result = check(tmp_path, SOUND)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize(
    ("name", "text", "complaint"),
    [
        ("base/a.c", '#include "job.h"', "jobs is not below base"),
        ("base/a.c", '#include "../jobs/job.h"', "jobs is not below base"),
        ("daemon/core/a.c", '#include "server/server.h"', "daemon/server is not below daemon/core"),
        ("backends/cpu/two/a.c", '#include "cpu/one/one.h"', "one is not below backends/cpu/two"),
        ("proto/a.c", "enum low {\n};", "`low` is defined in base/low.h and proto/a.c"),
        ("backends/cpu/one/a.c", "int a = shared();", "calls back into backends/cpu/one/plan.c"),
    ],
)
def test_a_broken_rule_fails_and_names_its_file(tmp_path, name, text, complaint):
    result = check(tmp_path, {**SOUND, name: text})
    assert result.returncode == 1
    (line,) = result.stderr.splitlines()
    assert name in line
    assert complaint in line
