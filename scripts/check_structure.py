"""Checks the shape of the C source. The build runs it: `check_structure.py ROOT`.

- Includes point one way, down the list LAYERS.
- No two definitions share a struct, union or enum tag, so that a search finds one.
- A plan.c calls the other files of its folder, and they do not call it.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from posixpath import normpath

# The lowest comes first. A file belongs to the longest entry that is its own path or a folder above
# it, and includes only files of that entry or of an earlier one. `*` is any folder that is not
# listed: such folders do not include each other.
LAYERS = """
    base
    kernels/common
    kernels/simd  kernels/simd/gather  kernels/simd/reduce  kernels/simd/sort  kernels/simd/*
    kernels/device/dialect  kernels/device  kernels/device/user  kernels/device/user.h
    kernels/device/sort  kernels/device/reduce  kernels/device/*
    jobs  jobs/expression  jobs/operations  jobs/operations.c  jobs/job_check.c  jobs/composite.c
    proto
    backends  backends/reference  backends/suite  backends/suite/cases
    backends/cpu  backends/cpu/reduce  backends/cpu/*
    backends/gpu  backends/gpu/drivers  backends/gpu/reduce  backends/gpu/*
    backends/*
    daemon/core  daemon/workers  daemon/schedule  daemon/server  daemon
    client/include  client/lib  client/lib/operations  client/lib/columns
    client/akctl  client/akctl/text  client/akctl/files  client/akctl/table  client/akctl/views
    client/akctl/commands  client/akctl/main.c
    client/mpi  client/mpi/sort
    client/python
""".split()  # noqa: SIM905

INCLUDE = re.compile(r'^#\s*include "(.+)"', re.MULTILINE)
TAG = re.compile(r"\b(?:struct|union|enum)\s+(?:__attribute__\(\(\w+\)\)\s+)?(\w+)\s*\{")
PUBLIC_FUNCTION = re.compile(r"^(?!static|INLINE)\w[\w *]*?(\w+)\([^;{]*\{", re.MULTILINE)
COMMENT = re.compile(r"/\*.*?\*/", re.DOTALL)

Sources = dict[PurePosixPath, str]


def layer_of(path: PurePosixPath) -> tuple[int, PurePosixPath]:
    """The file's place in LAYERS, and the folder or file that has that place."""
    for place in (path, *path.parents):
        wildcard = [] if place == path else [f"{place.parent}/*"]
        for entry in (str(place), *wildcard):
            if entry in LAYERS:
                return LAYERS.index(entry), place
    raise ValueError(f"{path} is in no layer")


def resolve(path: PurePosixPath, name: str, sources: Sources) -> PurePosixPath | None:
    """The nearest file of that name. None for a generated header."""
    folders = [*path.parents, *map(PurePosixPath, LAYERS)]
    candidates = (PurePosixPath(normpath(folder / name)) for folder in folders)
    return next((candidate for candidate in candidates if candidate in sources), None)


def upward_includes(sources: Sources) -> Iterator[str]:
    for path, text in sources.items():
        own_rank, own_place = layer_of(path)
        for name in INCLUDE.findall(text):
            if included := resolve(path, name, sources):
                rank, place = layer_of(included)
                if rank >= own_rank and place != own_place:
                    yield f"{path} includes {included}, but {place} is not below {own_place}"


def repeated_tags(sources: Sources) -> Iterator[str]:
    files = defaultdict(list)
    for path, text in sources.items():
        for tag in set(TAG.findall(text)):
            files[tag].append(str(path))
    for tag, paths in sorted(files.items()):
        if len(paths) > 1:
            yield f"the tag `{tag}` is defined in {' and '.join(paths)}"


def calls_into_plans(sources: Sources) -> Iterator[str]:
    for plan in (path for path in sources if path.name == "plan.c"):
        helpers = [path for path in sources if path.parent == plan.parent and path != plan]
        for function in PUBLIC_FUNCTION.findall(sources[plan]):
            for path in helpers:
                if path.suffix == ".c" and re.search(rf"\b{function}\b", sources[path]):
                    yield f"{path} calls back into {plan}, for {function}"


def main(root: Path) -> int:
    tops = {entry.split("/")[0] for entry in LAYERS}
    sources = {
        PurePosixPath(path.relative_to(root)): COMMENT.sub("", path.read_text(encoding="utf-8"))
        for top in sorted(tops)
        for path in sorted((root / top).rglob("*.[ch]"))
    }
    problems = [*upward_includes(sources), *repeated_tags(sources), *calls_into_plans(sources)]
    for problem in problems:
        print(f"error: {problem}", file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
