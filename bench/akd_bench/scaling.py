"""akd beside itself: on hostile inputs, on more data or threads, and on cold or ordinary arrays."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from akd_bench import inputs
from akd_bench.cases import Case, Choices, Grid
from akd_bench.cpu_tables import WORKSPACE
from akd_bench.figures import Measure, Row, limit, recording
from akd_bench.problem import Problem
from akd_bench.race import race
from akd_bench.session import Session, new_session

SORTS = (Case("sort"), Case("argsort"))
TOP_100 = Case("topk", k=100)

HOSTILE_COST = limit("of the time on uniform keys", "{:.2f}x", 3)
TENFOLD_COST = limit("of the time on a tenth of the data", "{:.1f}x", 13)
SPEED_UP = Measure("of one thread's speed", target=1.85)
ORDINARY_COST = limit("of the time on shared arrays", "{:.2f}x")
FIRST_COST = limit("of a warm call's time, on a new daemon", "{:.2f}x")


def _compare(row: Row, measure: Measure, first: Problem, second: Problem, name: str) -> None:
    """Gives the row akd's time on the first problem over its time on the second."""
    pair = race([first.akd("cpu"), second.akd("cpu", name)], row.notes)
    row.seconds = {one.name: one.seconds for one in pair}
    row.figures[measure] = pair[0].seconds / pair[1].seconds


def hostile_inputs(choices: Choices, session: Session) -> Iterator[Row]:
    names = (*inputs.HOSTILE, "crowded", "sorted")
    with Session(session.socket) as other:
        for case in Grid((*SORTS, TOP_100), ("f32", "u64"), names, (2**22,)).draw(choices):
            with recording("inputs that mislead a sample", case) as row:
                problem = Problem(case, session, choices.seed)
                plain = Problem(replace(case, input="uniform"), other, choices.seed)
                _compare(row, HOSTILE_COST, problem, plain, "akd on uniform")
                if not case.k:
                    row.figures[WORKSPACE] = problem.workspace_share
            yield row


def tenfold_data(choices: Choices, session: Session) -> Iterator[Row]:
    jobs = (Case("sort"), TOP_100, Case("sum"))
    with Session(session.socket) as other:
        for case in Grid(jobs, ("f64",), ("uniform",), (100_000_000,)).draw(choices):
            with recording("ten times the data", case) as row:
                tenth = Problem(replace(case, size=case.size // 10), other, choices.seed)
                _compare(row, TENFOLD_COST, Problem(case, session, choices.seed), tenth, "a tenth")
            yield row


def second_thread(choices: Choices, _: Session) -> Iterator[Row]:
    with new_session(1) as one, new_session(2) as two:
        for case in Grid(SORTS, ("f32", "u64"), ("uniform",), (2**23,)).draw(choices):
            with recording("two threads", case) as row:
                problems = Problem(case, one, choices.seed), Problem(case, two, choices.seed)
                _compare(row, SPEED_UP, *problems, "akd on two threads")
            yield row


def cold_and_ordinary(choices: Choices, _: Session) -> Iterator[Row]:
    jobs = (*SORTS, TOP_100, Case("sum"))
    for case in Grid(jobs, ("f32",), ("uniform",), (2**24,)).draw(choices):
        title = f"{case.operation}, ordinary arrays and first call"
        with recording(title, case) as row, new_session(choices.threads) as session:
            problem = Problem(case, session, choices.seed)
            ordinary = problem.akd("cpu", "akd on ordinary arrays", np.copy)
            shared = race([problem.akd("cpu"), ordinary], row.notes)[0]
            row.seconds = {one.name: one.seconds for one in (shared, ordinary)}
            row.seconds["first call"] = shared.first_seconds
            row.figures[ORDINARY_COST] = ordinary.seconds / shared.seconds
            row.figures[FIRST_COST] = shared.first_seconds / shared.seconds
        yield row
