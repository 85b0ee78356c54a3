"""The longest call that a daemon's thread cannot leave, for every operation: see bench/steps."""

import csv
import subprocess
from collections.abc import Iterator

from akd_bench import native
from akd_bench.cases import Choices
from akd_bench.figures import Row, limit
from akd_bench.session import Session

CALLS = ("step", "plan", "advance", "finish")
# A step aims at 200 µs, by an estimate of its cost.
WARM = limit("longest step", "{:.0f} µs", 500)
# This has no target: a hypervisor can take milliseconds to supply one huge page.
COLD = limit("longest step on fresh memory", "{:.0f} µs")


def _row(line: dict[str, str]) -> Row:
    row = Row(line["operation"], line["case"])
    for measure, prefix in ((WARM, ""), (COLD, "cold ")):
        microseconds, call = max((float(line[prefix + call]), call) for call in CALLS)
        row.seconds[prefix + call] = microseconds / 1e6
        row.figures[measure] = max(microseconds, 1)
    return row


def longest(choices: Choices, session: Session) -> Iterator[Row]:
    command = [native.program("akd-steps"), f"--threads={session.threads}"]
    for size in [[f"--elements={size}"] for size in choices.sizes] or [[]]:
        ended = subprocess.run(command + size, capture_output=True, text=True, check=False)
        yield from map(_row, csv.DictReader(ended.stdout.splitlines(), dialect="excel-tab"))
        if ended.returncode:
            why = f"akd-steps ended with status {ended.returncode}: {ended.stderr[-200:].strip()}"
            yield Row("steps", " ".join(size), error=why)
