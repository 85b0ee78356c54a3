"""The CPU's jobs on 1 to all of the host's cores, of which a GPU's host tends to have many."""

import os
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from akd_bench import native
from akd_bench.cases import Case
from akd_bench.figures import Measure, Row, recording
from akd_bench.problem import Problem
from akd_bench.race import Contender, race
from akd_bench.session import Session
from akd_bench.steps import LONG_ROW

JOBS = {
    "sort": Case("sort"),
    "argsort": Case("argsort"),
    "topk": Case("topk", k=100),
    "reduce": Case("sum"),
}
SPEED_UP = Measure("of one thread's speed", "{:.1f}x")


def thread_counts(cores: int) -> list[int]:
    return [*(2**power for power in range((cores - 1).bit_length())), cores]


def _time_on_each(problem: Problem, counts: Sequence[int], row: Row) -> None:
    """They share their outputs, so the answer that is checked is that of the last."""
    akd = problem.akd("local")
    set_threads = partial(native.library().akd_set_threads, problem.session.client)
    contenders = [
        Contender(f"on {count}", akd.run, is_peer=False, before=partial(set_threads, count))
        for count in counts
    ]
    row.seconds = {one.name: one.seconds for one in race(contenders, row.notes)}
    akd.check()
    row.figures[SPEED_UP] = contenders[0].seconds / contenders[-1].seconds


def time_host(
    socket: str, operations: Sequence[str], largest: int, deadline: float
) -> Iterator[Row]:
    counts = thread_counts(len(os.sched_getaffinity(0)))
    with Session(socket) as session:
        for case in (case for name, case in JOBS.items() if name in operations):
            sized = replace(case, size=min(LONG_ROW, largest))
            with recording("on the host's cores", sized) as row:
                if time.monotonic() < deadline:
                    _time_on_each(Problem(sized, session, seed=1), counts, row)
                else:
                    row.notes.append("time ran out")
            yield row
