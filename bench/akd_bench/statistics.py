"""Quantiles, variances and histograms of ordinary arrays, beside Polars and NumPy."""

import functools
import importlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from akd_bench import real_inputs
from akd_bench.cases import Choices
from akd_bench.figures import Measure, Row, limit, recording
from akd_bench.inputs import Array
from akd_bench.race import Contender, race
from akd_bench.scaling import TENFOLD_COST
from akd_bench.session import Session

SIZE = 20_000_000
SMALL_SIZES = (4, 100, 3000, 100_000)
TIMED_ELEMENTS = 2**16
MOST_CALLS = 200
LEVELS = [0.05, 0.25, 0.5, 0.75, 0.95]

TARGETS = {"median": 3, "five quantiles": 3, "histogram": 8, "var": 1.5}
LAG = limit("behind NumPy", "{:+.2f} µs", 2)
OF_NUMPY = Measure("of NumPy")
OF_ONE_ROW = limit("of the time on one row", "{:.1f}x")

# Each takes akd or NumPy, and an array.
CALLS: dict[str, Callable[[Any, Array], Any]] = {
    "median": lambda library, x: library.median(x),
    "five quantiles": lambda library, x: library.quantile(x, LEVELS),
    "histogram": lambda library, x: library.histogram(x)[0],
    "var": lambda library, x: library.var(x),
}
IN_POLARS: dict[str, Callable[[Any], Any]] = {
    "median": lambda series: series.median(),
    "five quantiles": lambda series: series.quantile(LEVELS, "linear"),
    "var": lambda series: series.var(ddof=0),
}


def _time(row: Row, ours: Callable[[], Any], right: Any, **others: Callable[[], Any]) -> float:
    """Gives the fastest other's time over akd's."""
    own = Contender("akd", ours, lambda: np.allclose(ours(), right, 1e-5, 0, True), is_peer=False)
    rivals = [Contender(name, run) for name, run in others.items()]
    row.seconds = {one.name: one.seconds for one in race([own, *rivals], row.notes)}
    return min(row.seconds[name] for name in others) / own.seconds


def _inputs(choices: Choices) -> Iterator[tuple[str, Array]]:
    size = (choices.sizes or [SIZE])[0]
    random = np.random.default_rng(choices.seed)
    yield f"{size:,} f64, normal", random.standard_normal(size)
    yield f"{size:,} f32, uniform", random.random(size, np.float32)
    yield f"{size:,} i64, Zipf", random.zipf(1.3, size) % 10**6
    if real_inputs.path_of("flights-delay").exists():
        delays = np.load(real_inputs.path_of("flights-delay")).astype(np.float64)
        yield f"{size:,} flights' delays", random.choice(delays[~np.isnan(delays)], size)


def _whole_arrays(akd: Any, polars: Any, choices: Choices) -> Iterator[Row]:
    for case, x in _inputs(choices):
        for job, call in CALLS.items():
            peers = {"NumPy": functools.partial(call, np, x)}
            if polars and job in IN_POLARS:
                peers["Polars"] = functools.partial(IN_POLARS[job], polars.Series(x))
            with recording(job, case) as row:
                speed = _time(row, functools.partial(call, akd, x), call(np, x), **peers)
                row.figures[Measure("of the fastest peer", target=TARGETS[job])] = speed
            yield row


def _tenfold_data(akd: Any, x: Array) -> Iterator[Row]:
    """Each run of a tenth takes the next one, so that it too comes from memory."""
    for job, call in CALLS.items():
        tenths = np.array_split(x, 10)

        def run_tenth(call: Any = call, tenths: list[Array] = tenths) -> None:
            tenths.append(tenths.pop(0))
            call(akd, tenths[0])

        with recording("ten times the data", f"{job}, {len(x):,} f64") as row:
            whole = functools.partial(call, akd, x)
            row.figures[TENFOLD_COST] = 1 / _time(row, whole, call(np, x), tenth=run_tenth)
        yield row


def _rows(akd: Any, x: Array, random: np.random.Generator) -> Iterator[Row]:
    for name in "median", "var":
        ours, numpys = getattr(akd, name), getattr(np, name)
        for count in 20, len(x) // 5000 + 1, len(x) // 20 + 1:
            offsets = np.sort(random.integers(0, len(x) + 1, count + 1))
            rows = np.split(x, offsets[:21])[1:-1]
            right = [numpys(each) if len(each) else np.nan for each in rows]
            with recording(f"{name} of ragged rows", f"{len(x):,} f64 in {count:,} rows") as row:

                def ragged(ours: Any = ours, offsets: Array = offsets) -> Any:
                    return ours(x, offsets=offsets)[:20]

                row.figures[OF_ONE_ROW] = 1 / _time(
                    row, ragged, right, **{"one row": functools.partial(ours, x)}
                )
            yield row
        for width, axis in (8, 0), (8, 1), (1000, 0), (1000, 1):
            matrix = x[: max(len(x) // 4 // width, 1) * width].reshape(-1, width)
            theirs = functools.partial(numpys, matrix, axis)
            with recording(f"{name} along an axis", f"{matrix.shape} f64, axis {axis}") as row:
                own = functools.partial(ours, matrix, axis)
                row.figures[OF_NUMPY] = _time(row, own, theirs(), NumPy=theirs)
            yield row


def _takes(akd: Any, x: Array, random: np.random.Generator) -> Iterator[Row]:
    matrix = x[: max(len(x) // 4000, 1) * 1000].reshape(-1, 1000)
    for axis in 0, 1:
        indices = random.integers(0, matrix.shape[axis], matrix.shape)
        ours, theirs = (
            functools.partial(each.take_along_axis, matrix, indices, axis) for each in (akd, np)
        )
        with recording("take_along_axis", f"{matrix.shape} f64, axis {axis}") as row:
            row.figures[OF_NUMPY] = _time(row, ours, theirs(), NumPy=theirs)
        yield row


def _repeat(times: int, call: Callable[..., Any], *arguments: Any) -> Any:
    for _ in range(times - 1):
        call(*arguments)
    return call(*arguments)


def _small_arrays(akd: Any, random: np.random.Generator) -> Iterator[Row]:
    for size in SMALL_SIZES:
        x, times = random.standard_normal(size), min(TIMED_ELEMENTS // size + 1, MOST_CALLS)
        take: Callable[[Any, Array], Any] = functools.partial(
            lambda order, library, x: library.take_along_axis(x, order, -1), x.argsort()
        )
        for job, call in {**CALLS, "take_along_axis": take}.items():
            ours, theirs = (functools.partial(_repeat, times, call, each, x) for each in (akd, np))
            with recording("small arrays", f"{job}, {size:,} f64") as row:
                _time(row, ours, call(np, x), NumPy=theirs)
                row.seconds = {name: seconds / times for name, seconds in row.seconds.items()}
                row.figures[LAG] = (row.seconds["akd"] - row.seconds["NumPy"]) * 1e6
            yield row


def statistics(choices: Choices, _: Session) -> Iterator[Row]:
    akd = importlib.import_module("akd")
    try:
        polars = importlib.import_module("polars")
    except ImportError:
        polars = None
    yield from _whole_arrays(akd, polars, choices)
    random = np.random.default_rng(choices.seed)
    x = random.standard_normal(max((choices.sizes or [SIZE])[0], 1000))
    yield from _tenfold_data(akd, x)
    yield from _rows(akd, x, random)
    yield from _takes(akd, x, random)
    yield from _small_arrays(akd, random)
