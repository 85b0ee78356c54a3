"""Runs clang-tidy on each of the project's files in a build's compilation database.

A kernel is compiled many times over. It is checked once, as its last variant, which is the widest.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# The analyser's usual budget for each function is seven times this, and takes minutes more.
FLAGS = ("-w", "-Xclang", "-analyzer-config", "-Xclang", "max-nodes=30000")
# Clang refuses these flags.
GCC_ONLY = re.compile(" -fno-tree-pre| -mstringop-strategy=libcall")


def tidy(database: str, file: str) -> bool:
    command = [
        "clang-tidy",
        "--quiet",
        "-p",
        database,
        *(f"--extra-arg={flag}" for flag in FLAGS),
        file,
    ]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        print(result.stdout or result.stderr, flush=True)
    return result.returncode == 0


def main(build: Path, chosen: list[str]) -> int:
    entries = {
        entry["file"]: entry
        for entry in json.loads((build / "compile_commands.json").read_text())
        if not Path(entry["file"]).is_relative_to(build)
    }
    files = [file for file in entries if any(Path(file).is_relative_to(ROOT / c) for c in chosen)]
    cores = len(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as database, ThreadPoolExecutor(cores) as pool:
        commands = GCC_ONLY.sub("", json.dumps(list(entries.values())))
        Path(database, "compile_commands.json").write_text(commands)
        clean = list(pool.map(lambda file: tidy(database, file), files))
    return 0 if clean and all(clean) else 1


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit("usage: tidy.py BUILD [FOLDER-OR-FILE...]")
    sys.exit(main(Path(sys.argv[1]).resolve(), sys.argv[2:] or ["."]))
