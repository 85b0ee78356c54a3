"""Ranks, distinct values and groups of numbers, beside Polars, pandas, DuckDB and NumPy."""

import functools
import importlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from akd_bench import real_inputs
from akd_bench.cases import Choices
from akd_bench.figures import Measure, Row, recording
from akd_bench.race import Contender, race
from akd_bench.session import Session

ROWS = 10_000_000
FOURFOLD = Measure("of the fastest peer", target=4)
TWOFOLD = Measure("of the fastest peer", target=2)

Calls = dict[str, Callable[[], Any]]


def compare(
    job: str, case: str, measure: Measure, calls: Calls, agree: Callable[[Any, Any], Any]
) -> Row:
    """The first call is akd's. `agree` judges its answer by the second's."""
    answers: dict[str, Any] = {}

    def run(name: str) -> None:
        answers[name] = calls[name]()

    ours, judge, *_ = calls
    run(judge)
    contenders = [
        Contender(
            name, functools.partial(run, name), before=functools.partial(answers.pop, name, 0)
        )
        for name in calls
    ]
    contenders[0].is_peer = False
    contenders[0].is_right = lambda: bool(agree(answers[ours], answers[judge]))
    with recording(job, case) as row:
        row.seconds = {one.name: one.seconds for one in race(contenders, row.notes)}
        fastest = min(seconds for name, seconds in row.seconds.items() if name != ours)
        row.figures[measure] = fastest / row.seconds[ours]
    return row


def _numbers(choices: Choices) -> dict[str, Any]:
    size = (choices.sizes or [ROWS])[0]
    random = np.random.default_rng(choices.seed)
    inputs = {
        "i64, a tenth distinct": random.integers(0, size // 10 + 1, size) * 7919,
        "i32, Zipf": random.zipf(1.3, size).astype(np.int32),
        "f64, normal": random.standard_normal(size),
    }
    if real_inputs.path_of("flights-delay").exists():
        delays = np.load(real_inputs.path_of("flights-delay"))
        inputs["flights' delays"] = random.choice(delays[~np.isnan(delays)], size)
        inputs["flights' times"] = random.choice(np.load(real_inputs.path_of("flights-time")), size)
    return {f"{size:,} {name}": values for name, values in inputs.items()}


def _time_distinct(case: str, x: Any, akd: Any, pandas: Any, polars: Any) -> Iterator[Row]:
    series = polars.Series(x)
    ranks: Calls = {"akd": lambda: akd.rank(x), "Polars": series.rank}
    yield compare("rank", case, FOURFOLD, ranks, np.array_equal)

    inverses: Calls = {
        "akd": lambda: akd.unique(x, return_inverse=True),
        "pandas": lambda: pandas.factorize(x),
    }
    yield compare(
        "unique with its inverse",
        case,
        TWOFOLD,
        inverses,
        lambda ours, theirs: len(ours[0]) == len(theirs[1]) and np.array_equal(ours[0][ours[1]], x),
    )

    values = x[: len(x) // 10_000 + 1 : 2].copy()
    listed = polars.Series(values).implode()
    tests: Calls = {
        "akd": lambda: akd.isin(x, values),
        "Polars": lambda: series.is_in(listed),
        "pandas": lambda: pandas.Series(x, copy=False).isin(values),
    }
    yield compare("isin", case, TWOFOLD, tests, np.array_equal)


def distinct(choices: Choices, _: Session) -> Iterator[Row]:
    try:
        modules = list(map(importlib.import_module, ("akd", "pandas", "polars")))
    except ImportError:
        return
    for case, x in _numbers(choices).items():
        yield from _time_distinct(case, x, *modules)


def _tables(choices: Choices, polars: Any) -> Iterator[tuple[str, Any]]:
    """Each has a `key` and a number `x`."""
    size = (choices.sizes or [ROWS])[0]
    random = np.random.default_rng(choices.seed)
    for groups in (10, 1000, size // 100 + 1):
        columns = {"key": random.integers(0, groups, size), "x": random.lognormal(size=size)}
        yield f"{size:,} f64 in {groups:,} groups", polars.DataFrame(columns)
    if real_inputs.FLIGHTS_CSV.exists():
        flights = polars.read_csv(real_inputs.FLIGHTS_CSV, null_values="NA")
        for key in ("month", "carrier", "dest"):
            table = flights.select(key=key, x=polars.col("dep_delay").cast(polars.Float64))
            yield f"{size:,} flights' delays by {key}", table[random.integers(0, len(table), size)]


def time_groups(case: str, table: Any, akd: Any, duckdb: Any, polars: Any) -> Iterator[Row]:
    """akd's time includes `group_by`. DuckDB reads a table of its own."""
    database = duckdb.connect()
    database.register("given", table)
    database.execute("create table flights as select * from given")
    key, x = table["key"], table["x"]

    def ask(aggregate: str) -> Any:
        query = f"select {aggregate} as x from flights group by key order by key"
        return database.execute(query).fetchnumpy()["x"]

    def reduce(name: str) -> Any:
        return getattr(akd, name)(x, by=akd.group_by(key), skip_nan=True)

    for name in ("sum", "mean", "median"):
        calls: Calls = {
            "akd": functools.partial(reduce, name),
            "DuckDB": functools.partial(ask, f"{name}(x)"),
            "Polars": table.lazy().group_by("key").agg(getattr(polars.col("x"), name)()).collect,
        }
        yield compare(f"{name} by group", case, TWOFOLD, calls, _are_close)

    best: Calls = {
        "akd": lambda: akd.topk(x, 10, by=akd.group_by(key))[1],
        "DuckDB": functools.partial(ask, "max(x, 10)"),
        "Polars": table.lazy().group_by("key").agg(polars.col("x").top_k(10)).collect,
    }
    yield compare(
        "top 10 by group",
        case,
        TWOFOLD,
        best,
        lambda ours, theirs: all(
            np.array_equal(x.gather(found[: len(right)]), right)
            for found, right in zip(ours[:100], theirs, strict=False)
            if right is not np.ma.masked
        ),
    )


def _are_close(ours: Any, theirs: Any) -> Any:
    """A group of nulls alone has a null in SQL, which is left out."""
    return np.ma.allclose(np.asarray(ours), theirs)


def by_groups(choices: Choices, _: Session) -> Iterator[Row]:
    try:
        akd, duckdb, polars = map(importlib.import_module, ("akd", "duckdb", "polars"))
    except ImportError:
        return
    for case, table in _tables(choices, polars):
        yield from time_groups(case, table, akd, duckdb, polars)
