"""Every type of pandas, Polars, pyarrow and PyTorch, with and without nulls, in every operation.

A call gives the library's own answer, or an error that names the type. The order, the sum, the
mean and the extremes are asked of the library, and the other answers are made from those and from
the library's own list of the values. The documented differences are that a null orders last and
propagates, and that categories with no order are ordered by value.
"""

import datetime
import decimal
import math
import random
import statistics
from dataclasses import dataclass
from fractions import Fraction
from itertools import accumulate, groupby
from typing import Any

import akd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
import torch

NEW_YORK = "America/New_York"
ROUNDS = 6


def plain(value):
    """One of any library's values, as Python's: None for a null, and nanoseconds for a time."""
    if value is None or value is pd.NA or value != value:
        return None
    if isinstance(value, np.datetime64 | datetime.date):
        return "date", pd.Timestamp(value).as_unit("ns").value
    if isinstance(value, np.timedelta64 | datetime.timedelta):
        return "span", pd.Timedelta(value).as_unit("ns").value
    return value.item() if isinstance(value, np.generic) else value


def listed(array):
    if isinstance(array, np.ndarray | akd.Array):
        return [plain(value) for value in np.asarray(array).flat]
    library = (
        POLARS
        if isinstance(array, pl.Series)
        else PANDAS
        if isinstance(array, pd.Series)
        else ARROW
    )
    return [plain(value) for value in library.items(array)]


def is_like(result, x):
    """NumPy's arrays stand for themselves, for tensors, and for pandas' columns of them."""
    if isinstance(x, torch.Tensor) or isinstance(getattr(x, "dtype", None), np.dtype):
        return isinstance(result, np.ndarray)
    kind = "type" if hasattr(x, "type") else "dtype"
    return type(result) is type(x) and getattr(result, kind) == getattr(x, kind)


class Pandas:
    def make(self, values, dtype):
        if isinstance(dtype, pd.ArrowDtype):
            return pd.Series(pd.arrays.ArrowExtensionArray(ARROW.make(values, dtype.pyarrow_dtype)))
        return pd.Series(values, dtype=dtype, index=range(len(values), 0, -1))

    def items(self, x):
        return list(x)

    def order(self, x):
        if isinstance(x.dtype, pd.SparseDtype) or getattr(x.dtype, "ordered", None) is False:
            x = x.astype(object)
        return list(x.reset_index(drop=True).sort_values(kind="stable").index)

    def reduce(self, x, op):
        is_coded = isinstance(x.dtype, pd.CategoricalDtype | pd.SparseDtype)
        by_order = getattr(x.dtype, "ordered", False) and op in ("min", "max")
        return getattr(x.dropna().astype(object) if is_coded and not by_order else x, op)()


class Arrow:
    def __init__(self, is_chunked):
        self.is_chunked = is_chunked

    def make(self, values, dtype):
        if pa.types.is_dictionary(dtype):
            array = pa.array(values, dtype.value_type).dictionary_encode()
        else:
            array = pa.array(values[:1] + values, dtype)[1:]
        return pa.chunked_array([array[:3], array[3:]]) if self.is_chunked else array

    def items(self, x):
        return x.to_pylist()

    def _computable(self, x):
        x = x.cast(x.type.value_type) if pa.types.is_dictionary(x.type) else x
        x = x.cast(pa.string()) if x.type == pa.string_view() else x
        return x.cast(pa.float32()) if x.type == pa.float16() else x

    def order(self, x):
        return pc.sort_indices(self._computable(x)).to_pylist()

    def reduce(self, x, op):
        if pa.types.is_duration(x.type):
            return PANDAS.reduce(x.to_pandas(), op)
        return getattr(pc, op)(self._computable(x)).as_py()


class Polars:
    def make(self, values, dtype):
        if dtype in (pl.Datetime, pl.Duration):
            return pl.Series(pa.array(pd.Series(values))).cast(dtype)
        return pl.Series(values, dtype=dtype)

    def items(self, x):
        # Its own list has no nanoseconds.
        return x.to_arrow().to_pylist() if x.dtype.is_temporal() else x.to_list()

    def order(self, x):
        frame = x.to_frame("x").with_row_index()
        return frame.sort("x", nulls_last=True, maintain_order=True)["index"].to_list()

    def reduce(self, x, op):
        return self.items(x.to_frame("x").select(getattr(pl.col("x"), op)())["x"])[0]


class PyTorch:
    def make(self, values, dtype):
        return torch.tensor([each for value in values for each in (value, 0)], dtype=dtype)[::2]

    def items(self, x):
        return x.tolist()

    def order(self, x):
        return x.argsort(stable=True).tolist()

    def reduce(self, x, op):
        if x.dtype in (torch.uint16, torch.uint32, torch.uint64):
            return PANDAS.reduce(pd.Series(x.numpy()), op)
        return getattr(x.double() if op == "mean" or x.is_floating_point() else x, op)().item()


PANDAS, ARROW, CHUNKED, POLARS, PYTORCH = Pandas(), Arrow(False), Arrow(True), Polars(), PyTorch()


@dataclass
class Type:
    library: Any
    dtype: Any
    kind: str
    """One of the keys of TAKES."""
    values: list
    has_nulls: bool = True

    def __str__(self):
        name = "chunked" if self.library is CHUNKED else type(self.library).__name__
        return f"{name} {self.dtype} {self.kind}"


def integers(name):
    limits = np.iinfo(name.lower())
    large = [limits.max // 8 + step for step in (1, 2, 3)]
    return [0, 1, 2, 3, *large, *([-1, -large[0]] if limits.min else [])]


def moments(unit, zone=None):
    # In New York, the clocks went back an hour between these.
    start, tick = pd.Timestamp("2024-11-03 05:30", tz="UTC"), pd.Timedelta(1, unit)
    times = [start + pd.Timedelta(minutes=45 * at) + tick * n for at in (0, 1) for n in range(3)]
    return [time.tz_convert(zone) for time in times]


def spans(unit):
    return [pd.Timedelta(count, unit) for count in (0, 1, 2, -3, 1000)]


BOOLS, FLOATS, WORDS = [False, True], [0.0, 0.5, -1.5, 2.0, 3.0], ["b", "a", "c"]
DAYS = [datetime.date(2024, 3, day) for day in (1, 2, 9)] + [datetime.date(1969, 1, 1)]
DECIMALS = [decimal.Decimal(text) for text in ("1.10", "2.25")]
INTEGERS = [f"{sign}Int{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)]
UNITS = ("s", "ms", "us", "ns")

ARROW_TYPES = [
    (pa.bool_(), "bool", BOOLS),
    *((getattr(pa, name.lower())(), "integer", integers(name)) for name in INTEGERS),
    *((dtype, "float", FLOATS) for dtype in (pa.float16(), pa.float32(), pa.float64())),
    *((dtype, "date", DAYS) for dtype in (pa.date32(), pa.date64())),
    *((pa.timestamp(u, z), "date", moments(u, z)) for u in UNITS for z in (None, NEW_YORK)),
    *((pa.duration(unit), "span", spans(unit)) for unit in UNITS),
    (pa.dictionary(pa.int32(), pa.int64()), "integer", integers("int64")),
    (pa.dictionary(pa.int32(), pa.string()), "ordered", WORDS),
    *((dtype, "ordered", WORDS) for dtype in (pa.string(), pa.large_string(), pa.string_view())),
    (pa.binary(), "ordered", [b"a", b"b\0"]),
    (pa.decimal128(5, 2), "decimal", DECIMALS),
    (pa.time64("us"), "ordered", [datetime.time(9), datetime.time(8)]),
    (pa.list_(pa.int64()), "other", [[2**60 + 1, None], [1]]),
    (pa.struct({"a": pa.int64()}), "other", [{"a": 2**60 + 1}, {"a": None}]),
]
TYPES = [
    *(Type(library, *row) for library in (ARROW, CHUNKED) for row in ARROW_TYPES),
    *(
        Type(PANDAS, pd.ArrowDtype(dtype), *rest)
        for dtype, *rest in ARROW_TYPES
        if dtype not in (pa.float16(), pa.string_view()) and not pa.types.is_dictionary(dtype)
    ),
    Type(PANDAS, "bool", "bool", BOOLS, has_nulls=False),
    Type(PANDAS, "boolean", "bool", BOOLS),
    *(Type(PANDAS, name.lower(), "integer", integers(name), has_nulls=False) for name in INTEGERS),
    *(Type(PANDAS, name, "integer", integers(name)) for name in INTEGERS),
    *(Type(PANDAS, name, "float", FLOATS) for name in ("float32", "float64", "Float32", "Float64")),
    *(Type(PANDAS, f"M8[{unit}]", "date", moments(unit)) for unit in UNITS),
    *(Type(PANDAS, pd.DatetimeTZDtype(u, NEW_YORK), "date", moments(u, NEW_YORK)) for u in UNITS),
    *(Type(PANDAS, f"m8[{unit}]", "span", spans(unit)) for unit in UNITS),
    Type(PANDAS, pd.SparseDtype("float64"), "float", FLOATS),
    Type(PANDAS, pd.SparseDtype("int64"), "integer", integers("int64"), has_nulls=False),
    Type(PANDAS, pd.CategoricalDtype([2**60 + 1, 2**60, 0]), "integer", [2**60 + 1, 2**60, 0]),
    Type(PANDAS, pd.CategoricalDtype([3, 2, 0], True), "ordered", [3, 2, 0]),
    Type(PANDAS, pd.CategoricalDtype(WORDS, True), "ordered", WORDS),
    Type(PANDAS, pd.CategoricalDtype(WORDS), "ordered", WORDS),
    *(Type(PANDAS, name, "ordered", WORDS) for name in ("string", "object")),
    Type(PANDAS, "complex128", "other", [1j, 2 + 0j], has_nulls=False),
    Type(PANDAS, "period[M]", "ordered", [pd.Period("2024-02"), pd.Period("2024-01")]),
    Type(PANDAS, "interval[float64]", "other", [pd.Interval(1.0, 2.0), pd.Interval(0.0, 1.0)]),
    Type(POLARS, pl.Boolean, "bool", BOOLS),
    *(Type(POLARS, getattr(pl, name), "integer", integers(name)) for name in INTEGERS),
    *(Type(POLARS, dtype, "float", FLOATS) for dtype in (pl.Float16, pl.Float32, pl.Float64)),
    Type(POLARS, pl.Date, "date", DAYS),
    *(
        Type(POLARS, pl.Datetime(unit, zone), "date", moments(unit, zone))
        for unit in UNITS[1:]
        for zone in (None, NEW_YORK)
    ),
    *(Type(POLARS, pl.Duration(unit), "span", spans(unit)) for unit in UNITS[1:]),
    Type(POLARS, pl.Enum(WORDS), "ordered", WORDS),
    *(Type(POLARS, dtype, "ordered", WORDS) for dtype in (pl.String, pl.Categorical)),
    Type(POLARS, pl.Int128, "ordered", [2**100, 1]),
    Type(POLARS, pl.Decimal(5, 2), "decimal", DECIMALS),
    Type(POLARS, pl.Time, "ordered", [datetime.time(9), datetime.time(8)]),
    Type(POLARS, pl.Struct({"a": pl.Int64}), "other", [{"a": 2**60 + 1}, {"a": None}]),
    Type(POLARS, pl.List(pl.Int64), "other", [[2**60 + 1, None], [1]]),
    *(
        Type(PYTORCH, dtype, kind, values, has_nulls=False)
        for dtype, kind, values in [
            (torch.bool, "bool", BOOLS),
            *((getattr(torch, name.lower()), "integer", integers(name)) for name in INTEGERS),
            *(
                (d, "float", FLOATS)
                for d in (torch.half, torch.bfloat16, torch.float, torch.double)
            ),
            (torch.complex64, "other", [1j, 2 + 0j]),
            (torch.float8_e4m3fn, "unreadable", FLOATS),
        ]
    ),
]


class Case:
    """A container, and what its library says of it."""

    def __init__(self, of, values):
        self.of, self.x = of, of.library.make(values, of.dtype)
        self.items = [plain(item) for item in of.library.items(self.x)]
        self.present = [item for item in self.items if item is not None]
        self.has_null = len(self.present) < len(self.items)

    @property
    def order(self):
        return self.of.library.order(self.x)

    @property
    def ranks(self):
        ordered = [self.items[at] for at in self.order]
        return [ordered.index(item) for item in self.items]

    @property
    def descending(self):
        ranks = self.ranks
        return sorted(self.order, key=lambda at: (self.items[at] is None, -ranks[at]))

    def at(self, places):
        return [self.items[at] for at in places]

    def sorted(self):
        items = self.of.library.items(self.x)
        values = [None if self.items[at] is None else items[at] for at in self.order]
        return self.of.library.make(values, self.of.dtype)

    def reduce(self, op):
        return plain(self.of.library.reduce(self.x, op))

    def running(self, combine):
        """A null makes all that follow it null."""
        return list(accumulate(self.items, lambda a, b: None if None in (a, b) else combine(a, b)))


def number(item):
    return item[1] if isinstance(item, tuple) else item


def add(a, b):
    return (a[0], a[1] + b[1]) if isinstance(a, tuple) else a + b


def reduction(op):
    def check(case):
        result = plain(getattr(akd, op)(case.x, skip_nan=True))
        whole = case.reduce(op) if op != "prod" else math.prod(case.present)
        if op == "mean" and case.of.kind == "span":
            assert abs(result[1] - whole[1]) < 10**9
        elif op in ("mean", "prod") and isinstance(result, float):
            # The libraries add integers up as floats for a mean.
            assert result == pytest.approx(whole, rel=1e-3, abs=2**12 * is_huge(case))
        else:
            assert result == whole
        assert plain(getattr(akd, op)(case.x)) == (None if case.has_null else result)

    return check


def extreme_index(op):
    def check(case):
        first = getattr(akd, op)(case.x, skip_nan=True)
        assert first == case.items.index(case.reduce(op[3:]))
        assert getattr(akd, op)(case.x) == (case.items.index(None) if case.has_null else first)

    return check


def check_truths(case):
    # In a column that NumPy holds, the only null is NaN or NaT, which is true as in NumPy.
    skip_nan = isinstance(getattr(case.x, "dtype", None), np.dtype)
    found = akd.any(case.x, skip_nan=skip_nan)
    truths = [bool(number(item)) for item in case.present]
    assert found == any(truths)
    assert akd.all(case.x, skip_nan=skip_nan) == all(truths)
    assert akd.count_nonzero(case.x, skip_nan=skip_nan) == sum(truths)


def check_argsort(case):
    assert akd.argsort(case.x).tolist() == case.order
    assert akd.argsort(case.x, descending=True).tolist() == case.descending


def check_sort(case):
    result = akd.sort(case.x)
    assert listed(result) == case.at(case.order)
    assert is_like(result, case.x)


def check_topk(case):
    values, indices = akd.topk(case.x, 3)
    assert (listed(values), indices.tolist()) == (case.at(indices), case.descending[:3])


def check_keys(case):
    keys, values = akd.sort_by_key(case.x, range(len(case.items)))
    assert (listed(keys), values.tolist()) == (case.at(values), case.order)


def check_values(case):
    assert listed(akd.sort_by_key(range(len(case.items), 0, -1), case.x)[1]) == case.items[::-1]


def check_take(case):
    assert listed(akd.take(case.x, [2, -1, 2])) == case.at([2, -1, 2])


def check_lexsort(case):
    groups = [at % 2 for at in range(len(case.items))]
    found = akd.lexsort([case.x, groups], descending=[True, False])
    assert found.tolist() == sorted(case.descending, key=groups.__getitem__)


def check_unique(case):
    values, inverse = akd.unique(case.x, return_inverse=True)
    assert listed(values) == list(dict.fromkeys(case.at(case.order)))
    assert [listed(values)[at] for at in inverse] == case.items
    assert is_like(values, case.x)


def check_isin(case):
    wanted = [item is not None and item in case.items[:2] for item in case.items]
    assert akd.isin(case.x, getattr(case.x, "iloc", case.x)[:2]).tolist() == wanted


def check_rank(case):
    found = akd.rank(case.x, method="min", skip_nan=True)
    ranks = [
        None if item is None else rank + 1
        for item, rank in zip(case.items, case.ranks, strict=True)
    ]
    assert listed(found) == ranks


def check_groups(case):
    groups = akd.group_by(case.x)
    assert listed(groups.keys) == list(dict.fromkeys(case.at(case.order)))
    assert groups.counts.tolist() == [case.items.count(key) for key in listed(groups.keys)]
    assert listed(akd.max(case.x, by=groups)) == listed(groups.keys)


def check_take_along(case):
    assert listed(akd.take_along_axis(case.x, [2, -1, 2])) == case.at([2, -1, 2])


def check_lower_quantiles(case):
    found = akd.quantile(case.x, [0, 0.5, 1], method="lower", skip_nan=True)
    present = case.at(case.order)[: len(case.present)]
    assert listed(found) == [present[0], present[(len(present) - 1) // 2], present[-1]]
    greatest = plain(akd.quantile(case.x, 1, method="lower"))
    assert greatest == (None if case.has_null else present[-1])
    each = akd.quantile(case.x, 0.5, method="nearest", by=range(len(case.items)))
    assert listed(each) == case.items


def statistic(op, of_list):
    def check(case):
        whole = number(plain(getattr(akd, op)(case.x, skip_nan=True)))
        expected = float(of_list([Fraction(number(item)) for item in case.present]))
        # A duration is cut to its unit, and a point between two integers is computed in float64.
        slack = 10**9 if case.of.kind == "span" else 2**12 * (is_huge(case) and op == "median")
        expected = pytest.approx(expected, rel=1e-3, abs=slack)
        assert whole == expected
        found = getattr(akd, op)(case.x, by=[0] * len(case.items))
        assert list(map(number, listed(found))) == [None if case.has_null else expected]
        assert type(found) is type(akd.mean(case.x, by=[0] * len(case.items)))

    return check


check_median = statistic("median", statistics.median)
check_variance = statistic("var", statistics.pvariance)


def check_histogram(case):
    edges = akd.quantile(case.x, [0, 1], method="lower", skip_nan=True)
    assert akd.histogram(case.x, edges)[0].tolist() == [len(case.present)]


def check_runs(case):
    keys, offsets = akd.runs(case.x)
    runs = [(key, len(list(run))) for key, run in groupby(case.items)]
    assert list(zip(listed(keys), np.diff(offsets), strict=True)) == runs


def check_searchsorted(case):
    assert akd.searchsorted(case.x[:0], case.x).tolist() == [0] * len(case.items)
    keys, ranks = case.sorted(), case.ranks
    assert akd.searchsorted(keys, case.x).tolist() == ranks
    ends = [rank + ranks.count(rank) for rank in ranks]
    assert akd.searchsorted(keys, case.x, "right").tolist() == ends
    at = case.order[0]
    assert akd.searchsorted(keys, case.of.library.items(case.x)[at], "right") == ends[at]


def check_running_max(case):
    result = listed(akd.scan(case.x, "max"))
    rank = dict(zip(case.items, case.ranks, strict=True))
    assert result == case.running(lambda a, b: max(a, b, key=rank.get))


def check_running_sum(case):
    assert listed(akd.cumulative_sum(case.x)) == case.running(add)


def check_running_prod(case):
    assert listed(akd.cumulative_prod(case.x)) == case.running(lambda a, b: a * b)


def check_map(case):
    assert listed(akd.map("x // 1", x=case.x)) == [item and item // 1 for item in case.items]


def check_mapreduce(case):
    assert plain(akd.mapreduce("x", "max", x=case.x, skip_nan=True)) == max(case.present)


def check_matmul(case):
    product = plain(akd.matmul(case.x, np.ones(len(case.items))))
    total = None if case.has_null else pytest.approx(sum(case.present), abs=2**12 * is_huge(case))
    assert product == total


def check_nearest(case):
    scores, _ = akd.nearest(np.ones((1, len(case.items)), "f4"), case.x, 1)
    assert listed(scores) == [None if case.has_null else sum(case.present)]


def check_share(case):
    assert listed(akd.share(case.x)) == case.items


def check_put(case):
    akd.put("column", case.x)
    stored = akd.get("column")
    akd.drop("column")
    assert listed(stored) == case.items


MOVES = [check_values, check_take, check_take_along]
ORDERS = [
    *MOVES, check_argsort, check_sort, check_topk, check_keys, check_lexsort, check_runs,
    check_searchsorted, check_running_max, check_unique, check_isin, check_rank, check_groups,
    *map(reduction, ("min", "max")), *map(extreme_index, ("argmin", "argmax")),
    check_lower_quantiles,
]  # fmt: skip
STORES = [*ORDERS, check_truths, check_share, check_put, check_histogram]
SUMS = [*STORES, *map(reduction, ("sum", "mean")), check_running_sum, check_median]
PRODUCTS = [*SUMS, reduction("prod"), check_running_prod, check_matmul, check_variance]
NUMBERS = [*PRODUCTS, check_map, check_mapreduce]
EVERY = [*NUMBERS, check_nearest]

# What may not be refused.
TAKES = {
    "float": NUMBERS,
    "integer": NUMBERS,
    "bool": PRODUCTS,
    "span": SUMS,
    "date": STORES,
    "ordered": ORDERS,
    "decimal": [
        *ORDERS,
        check_truths,
        reduction("sum"),
        check_running_sum,
        check_median,
        check_variance,
        check_histogram,
    ],
    "other": MOVES,
    "unreadable": [],
}
# These give NumPy's floats, which cannot hold a large integer beside a null.
IN_FLOATS = [check_share, check_put, check_matmul, check_map, check_variance]


def is_huge(case):
    return case.of.kind == "integer" and max(map(abs, case.present)) > 2**53


def names_the_type(error, case):
    """By the library's name, or else NumPy's for the same type."""
    names = [getattr(case.x, "type", None) if case.of.library in (ARROW, CHUNKED) else case.x.dtype]
    names += {
        "date": ["datetime64", "time"],
        "span": ["timedelta64", "time"],
        "float": ["f64"],
        "integer": [f"{sign}{bits}" for sign in "iu" for bits in (8, 16, 32, 64)],
        "bool": ["bool"],
    }.get(case.of.kind, [])
    return any(str(name) in str(error) for name in names)


def check_or_excuse(check, case):
    try:
        check(case)
    except akd.OverflowError:
        assert case.of.kind == "integer" or case.of.dtype == pl.Int128
        assert abs(math.prod(filter(None, case.present))) >= 2**63
    except akd.Error as error:
        is_too_large = is_huge(case) and case.has_null and check in IN_FLOATS
        if check in TAKES[case.of.kind] and not (is_too_large and "would round" in str(error)):
            raise
        if not names_the_type(error, case):
            raise


@pytest.mark.parametrize("of", TYPES, ids=str)
def test_each_call_gives_the_librarys_answer_or_names_the_type(of):
    chance = random.Random(str(of))
    for turn in range(ROUNDS):
        # The first of an integer's values are small.
        values = chance.choices(of.values[: 4 if turn < 2 else None], k=chance.randint(4, 7))
        for _ in range(turn % 2 * of.has_nulls * chance.randint(1, 2)):
            values[chance.randrange(len(values))] = None
        case = Case(of, values)
        for check in TAKES[of.kind] if of.kind == "decimal" else EVERY:
            check_or_excuse(check, case)
