"""Every operation's longest step, and its speed-up on many threads: see bench/steps."""

import csv
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from akd_bench import native
from akd_bench.cases import Choices
from akd_bench.figures import Measure, Row, limit
from akd_bench.session import Session

CALLS = ("step", "plan", "advance", "finish")
# A step aims at 200 µs, by an estimate of its cost.
WARM = limit("longest step", "{:.0f} µs", 500)
# This has no target: a hypervisor can take milliseconds to supply one huge page.
COLD = limit("longest step on fresh memory", "{:.0f} µs")

MANY_THREADS = 64
LONG_ROW = 2**26
SPEED_UP = Measure("of its steps one by one", "{:.0f}x")
LONG_SPEED_UP = replace(SPEED_UP, target=40, holds_for_each=True)
EVERY_OPERATION = (("flat:", "f32"), ("square", "f32"), ("500 queries",), ("tan(x)",))
"""Texts that choose cases of akd-steps."""
LEAST_SECONDS = 0.001
"""A job with less work has no use for so many threads."""

Line = dict[str, str]


def _rows(make_row: Callable[[Line], Row], *arguments: str) -> Iterator[Row]:
    command = [native.program("akd-steps"), *arguments]
    ended = subprocess.run(command, capture_output=True, text=True, check=False)
    yield from map(make_row, csv.DictReader(ended.stdout.splitlines(), dialect="excel-tab"))
    if ended.returncode:
        why = f"akd-steps ended with status {ended.returncode}: {ended.stderr[-200:].strip()}"
        yield Row("steps", " ".join(arguments), error=why)


def _longest_row(line: Line) -> Row:
    row = Row(line["operation"], line["case"])
    for measure, prefix in ((WARM, ""), (COLD, "cold ")):
        microseconds, call = max((float(line[prefix + call]), call) for call in CALLS)
        row.seconds[prefix + call] = microseconds / 1e6
        row.figures[measure] = max(microseconds, 1)
    return row


def longest(choices: Choices, session: Session) -> Iterator[Row]:
    for size in [[f"--elements={size}"] for size in choices.sizes] or [[]]:
        yield from _rows(_longest_row, f"--threads={session.threads}", *size)


def _speed_up_row(job: str, measure: Measure, line: Line) -> Row:
    total, parallel = float(line["total"]) / 1e6, float(line["parallel"]) / 1e6
    case = f"{line['operation']}, {line['case']}"
    return Row(job, case, {"one by one": total, "estimate": parallel}, {measure: total / parallel})


def many_threads(choices: Choices, _: Session) -> Iterator[Row]:
    """Jobs are planned for many threads, and their steps are timed on one."""
    long_row = max(choices.sizes, default=LONG_ROW)
    flags = "--warm", f"--threads={MANY_THREADS}", f"--elements={max(long_row // 4, 1)}"
    title = f"{MANY_THREADS} threads, estimated"
    for device, device_flags in (("cpu", ()), ("local", ("--local",))):
        job = f"{title}: sort, argsort, top-k and sum on `{device}`"
        make_row = partial(_speed_up_row, job, LONG_SPEED_UP)
        yield from _rows(make_row, *flags, *device_flags, f"f32 1x{long_row}x1")
    make_row = partial(_speed_up_row, f"{title}: every operation", SPEED_UP)
    for texts in EVERY_OPERATION:
        rows = _rows(make_row, *flags, *texts)
        yield from (row for row in rows if row.error or row.seconds["one by one"] > LEAST_SECONDS)
