"""Common jobs as a user writes them, in akd, NumPy, PyTorch, Polars and DuckDB, with no settings.

Each library starts from the data in its own form, and makes a new result."""

import contextlib
import functools
import importlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from akd_bench.cases import Choices
from akd_bench.figures import Measure, Row
from akd_bench.groups import ROWS, Calls, compare
from akd_bench.session import Session

SPEED = Measure("of the fastest peer")
GROUPS = 1000
BEST = 100


def _numpy_top(x: Any) -> Any:
    best = np.argpartition(x, -BEST)[-BEST:]
    return best[np.argsort(x[best])[::-1]]


def _numpy_jobs(x: Any, key: Any) -> dict[str, Calls]:
    akd = importlib.import_module("akd")
    pairs = {
        "sort": (lambda: akd.sort(x), lambda: np.sort(x)),
        "argsort": (lambda: akd.argsort(x), lambda: np.argsort(x)),
        f"top {BEST}": (lambda: akd.topk(x, BEST)[1], lambda: _numpy_top(x)),
        "median": (lambda: akd.median(x), lambda: np.median(x)),
        "sum": (lambda: akd.sum(x), lambda: np.sum(x)),
        "count each key": (
            lambda: akd.unique(key, return_counts=True)[1],
            lambda: np.unique(key, return_counts=True)[1],
        ),
        "mean by key": (
            lambda: akd.mean(x, by=key),
            lambda: np.bincount(key, x)[(counts := np.bincount(key)) > 0] / counts[counts > 0],
        ),
    }
    return {job: {"akd": ours, "NumPy": theirs} for job, (ours, theirs) in pairs.items()}


def _in_torch(x: Any, key: Any) -> Calls:
    """Its sort always gives the indices too."""
    torch = importlib.import_module("torch")
    x, key = torch.from_numpy(x), torch.from_numpy(key)
    return {
        "sort": x.sort,
        "argsort": x.argsort,
        f"top {BEST}": lambda: x.topk(BEST),
        "median": x.median,
        "sum": x.sum,
        "count each key": lambda: key.unique(return_counts=True),
        "mean by key": lambda: key.bincount(x) / key.bincount(),
    }


def _in_polars(x: Any, key: Any) -> Calls:
    polars = importlib.import_module("polars")
    frame = polars.DataFrame({"x": x, "key": key})
    return {
        "sort": frame["x"].sort,
        "argsort": frame["x"].arg_sort,
        f"top {BEST}": lambda: frame["x"].top_k(BEST),
        "median": frame["x"].median,
        "sum": frame["x"].sum,
        "count each key": frame["key"].value_counts,
        "mean by key": frame.lazy().group_by("key").mean().collect,
    }


def _in_duckdb(x: Any, key: Any) -> Calls:
    database = importlib.import_module("duckdb").connect()
    database.register("given", {"x": x, "key": key})
    database.execute("create table t as select * from given")
    queries = {
        "sort": "select x from t order by x",
        "argsort": "select rowid from t order by x",
        f"top {BEST}": f"select rowid from t order by x desc limit {BEST}",
        "median": "select median(x) from t",
        "sum": "select sum(x) from t",
        "count each key": "select key, count(*) from t group by key",
        "mean by key": "select key, mean(x) from t group by key",
    }

    def ask(query: str) -> Any:
        return database.execute(query).fetchnumpy()

    return {job: functools.partial(ask, query) for job, query in queries.items()}


PEERS: dict[str, Callable[[Any, Any], Calls]] = {
    "PyTorch": _in_torch,
    "Polars": _in_polars,
    "DuckDB": _in_duckdb,
}


def everyday(choices: Choices, _: Session) -> Iterator[Row]:
    size = max((choices.sizes or [ROWS])[0], BEST)
    random = np.random.default_rng(choices.seed)
    x, key = random.standard_normal(size), random.integers(0, GROUPS, size)
    jobs = _numpy_jobs(x, key)
    for peer, calls_of in PEERS.items():
        with contextlib.suppress(ImportError):
            for job, call in calls_of(x, key).items():
                jobs[job][peer] = call
    for job, calls in jobs.items():
        row = compare(job, job, SPEED, calls, np.allclose)
        row.size = size
        yield row
