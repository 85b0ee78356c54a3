"""The Python package beside NumPy, as people call both: default device, ordinary arrays."""

import importlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from akd_bench import peers
from akd_bench.cases import REDUCTIONS, Case, Choices, Grid
from akd_bench.cpu_tables import input_to_reduce
from akd_bench.figures import Measure, Row, limit, recording
from akd_bench.inputs import DTYPES, Array
from akd_bench.problem import Problem
from akd_bench.race import Contender, Failure, race
from akd_bench.session import Session

LAG = limit("behind NumPy", "{:+.2f} µs", 0.5)
LARGE_FROM = 2**20
LARGE_TARGETS = {"sort, 64-bit": 3, "argsort": 7, "topk": 20, "float sum": 2, "float cumsum": 2}
TIMED_ELEMENTS = 2**15

TYPES = ("f32", "f64", "i32", "i64")
INPUTS = ("uniform", "normal")
SMALL = (64, 100, 256, 1000, 2**12, 20_000, 2**16, 300_000)
LARGE = (2**20, 3_000_000, 2**23)
ORDERINGS = (Case("sort"), Case("argsort"), Case("topk", k=10))
GRIDS = (
    *(Grid([job], TYPES, INPUTS, SMALL, 32) for job in ORDERINGS),
    *(Grid([job], TYPES, INPUTS, LARGE, 12, 2**26) for job in ORDERINGS),
    Grid([Case("sum")], TYPES[:2], INPUTS[:1], LARGE),
    Grid([Case(name) for name in REDUCTIONS], TYPES, INPUTS[:1], SMALL + LARGE, 160, 2**26),
)


def _contender(name: str, function: Callable[..., Any], problem: Problem) -> Contender:
    case = problem.case
    arrays = [row.copy() for row in problem.matrix]
    answers: list[Any] = []

    def run() -> None:
        if case.k:
            k = case.kept
            answers.extend([function(array, k) for array in arrays])
        else:
            answers.extend([function(array) for array in arrays])

    def is_right() -> bool:
        values: Array | None = np.array([answer[0] if case.k else answer for answer in answers])
        indices = np.array([answer[1] for answer in answers]) if case.k else None
        if case.operation == "argsort":
            values, indices = None, values
        return problem.is_answer(values, indices, peer=name != "akd")

    if name == "numpy" and case.operation in REDUCTIONS:
        return Contender(name, run, before=answers.clear)
    return Contender(name, run, is_right, is_peer=name != "akd", before=answers.clear)


def _time(problem: Problem, row: Row) -> None:
    akd, operation = importlib.import_module("akd"), problem.case.operation
    theirs = peers.numpy_topk if problem.case.k else getattr(np, operation)
    pair = _contender("akd", getattr(akd, operation), problem), _contender("numpy", theirs, problem)
    try:
        row.seconds = {one.name: one.seconds / problem.case.calls for one in race(pair, row.notes)}
    except akd.Error as error:
        raise Failure(f"akd failed: {error}") from error
    if "numpy" in row.seconds:
        _judge(row, problem.case)


def _kind_of(case: Case) -> str:
    if case.size >= LARGE_FROM and case.operation == "sort":
        return f"sort, {case.type[1:]}-bit"
    if case.size >= LARGE_FROM and case.operation in ("sum", "cumsum") and case.type[0] == "f":
        return f"float {case.operation}"
    return "reductions" if case.operation in REDUCTIONS else case.operation


def _judge(row: Row, case: Case) -> None:
    is_large = case.size >= LARGE_FROM
    target = LARGE_TARGETS.get(_kind_of(case)) if is_large else None
    speed = Measure("of NumPy", target=target, holds_for_each=True)
    row.figures[speed] = row.seconds["numpy"] / row.seconds["akd"]
    if not is_large:
        row.figures[LAG] = (row.seconds["akd"] - row.seconds["numpy"]) * 1e6


def _time_cumsum(row: Row, case: Case, seed: int) -> None:
    akd = importlib.import_module("akd")
    x = np.random.default_rng(seed).random(case.size).astype(DTYPES[case.type])
    ours = Contender(
        "akd",
        lambda: akd.cumulative_sum(x),
        lambda: np.allclose(akd.cumulative_sum(x), x.cumsum(dtype="f8")),
        is_peer=False,
    )
    pair = race([ours, Contender("numpy", x.cumsum)], row.notes)
    row.seconds = {one.name: one.seconds for one in pair}
    _judge(row, case)


def floor(choices: Choices, session: Session) -> Iterator[Row]:
    for grid in GRIDS:
        for case in grid.draw(choices):
            if case.operation in REDUCTIONS and not choices.inputs:
                case = replace(case, input=input_to_reduce(case))
            sizes = "from 2^20" if case.size >= LARGE_FROM else "below 2^20"
            with recording(f"{_kind_of(case)}, {sizes}", case) as row:
                _time(Problem(case.in_calls(TIMED_ELEMENTS), session, choices.seed), row)
            yield row
    for size in () if choices.operations else choices.sizes or LARGE:
        for case in (Case("cumsum", name, size=size) for name in TYPES[:2]):
            with recording("float cumsum", case) as row:
                _time_cumsum(row, case, choices.seed)
            yield row
