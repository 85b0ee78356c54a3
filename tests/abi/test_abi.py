"""A program that was built on a released header runs on today's library.

Each folder here holds the public headers of one release, as they were. Never edit them.
"""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
SOURCE = HERE.parent.parent
TODAY = [SOURCE / "client/include", SOURCE / "base", SOURCE / "client/mpi"]
RELEASES = sorted(header.parent for header in HERE.glob("*/akd.h"))
# The library only lends these to a visitor, so they may grow although they have no `size`.
LENT = {"akd_device_info", "akd_client_info", "akd_job_info"}


def output_of(*command, **options):
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE, **options).stdout


def field_names(body):
    body = re.sub(r"\{.*?\}|\[.*?\]", "", body, flags=re.DOTALL)
    body = re.sub(r"\(\*(\w+)\)\(.*?\)", r" \1", body, flags=re.DOTALL)
    return re.findall(r"([A-Za-z_]\w*)\s*[,;]", body)


def layout(folders, scratch):
    """The headers' constants, and each struct's size and its fields' offsets and sizes."""
    (scratch / "mpi.h").write_text("typedef int MPI_Comm;\n")
    flags = [f"-I{folder}" for folder in [*folders, scratch]]
    lines = ["#include <akd_mpi.h>"]
    text = output_of("cc", *flags, "-E", "-P", "-", input=lines[0])
    lines += ["#include <stdio.h>", "int main(void) {"]
    for name, body in re.findall(r"typedef struct (akd_\w+) \{(.*?)\} \1;", text, re.DOTALL):
        lines.append(f'printf("{name} . %zu 0\\n", sizeof({name}));')
        lines += [
            f'printf("{name} {field} %zu %zu\\n",'
            f"offsetof({name}, {field}), sizeof(({name} *)0)->{field});"
            for field in field_names(body)
        ]
    for constant in sorted(set(re.findall(r"\bAKD_\w+", text))):
        lines.append(f'printf("constants {constant} %d 0\\n", (int){constant});')
    output_of("cc", *flags, "-xc", "-", "-o", scratch / "layout", input="\n".join([*lines, "}"]))
    found = {}
    for name, field, start, size in map(str.split, output_of(scratch / "layout").splitlines()):
        found.setdefault(name, {})[field] = (int(start), int(size))
    return found


def breaks(old, new):
    """What would go wrong for a program built on `old`."""
    for name, fields in old.items():
        for field, place in fields.items():
            may_grow = field == "." and ("size" in fields or name in LENT)
            if new[name].get(field) != place and not may_grow:
                yield f"{name}.{field} has changed"
        for field, (start, _) in new[name].items():
            if field not in fields and "." in fields and start < fields["."][0]:
                yield f"{name}.{field} lies in what was padding"


@pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
def test_no_field_moves_and_no_new_one_lies_in_old_padding(release, tmp_path):
    assert list(breaks(layout([release], tmp_path), layout(TODAY, tmp_path))) == []


def test_a_careless_change_of_a_header_is_noticed(tmp_path):
    changed = shutil.copytree(RELEASES[0], tmp_path / "changed")
    text = (changed / "akd.h").read_text()
    text = text.replace("int weight;", "int weight, added;").replace(
        "input, output", "output, input", 1
    )
    (changed / "akd.h").write_text(text)
    assert list(breaks(layout(RELEASES[:1], tmp_path), layout([changed], tmp_path))) == [
        "akd_options.added lies in what was padding",
        "akd_fold_args.input has changed",
        "akd_fold_args.output has changed",
    ]


def test_a_program_built_on_the_first_release_runs(build_dir, daemon, tmp_path):
    lib, program = build_dir / "lib", tmp_path / "old"
    flags = [f"-I{HERE / '0.1'}", f"-L{lib}", f"-Wl,-rpath,{lib}", "-lakd"]
    output_of("cc", HERE / "old_program.c", *flags, "-o", program)
    printed = output_of(program, env=daemon.environment)
    assert printed == f"1 2 3 on local\n6, beside {daemon.process.pid}\n"
