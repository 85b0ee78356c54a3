"""Inputs whose meaning `np.asarray` would lose: each is exact, or refused by its own type."""

import datetime
import random
from bisect import bisect_left, bisect_right
from collections import deque

import akd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from astropy import table, units
from astropy.utils.masked import Masked
from numpy.testing import assert_array_equal

BIG = 2**60
LIBRARIES = [pa.array, pl.Series, lambda values: pd.Series(pd.array(values))]


def listed(column):
    return pa.array(column).to_pylist()


def test_a_bool_is_true_whatever_its_byte():
    bits = np.array([0, 4, 255, 0, 1], "u1").view(bool)
    assert akd.sum(bits) == 3
    assert akd.argsort(bits).tolist() == [0, 3, 1, 2, 4]


@pytest.mark.parametrize("column", LIBRARIES)
def test_no_integer_beside_a_null_passes_through_a_float(column):
    x = column([BIG + 3, None, BIG + 1, BIG + 2])
    assert akd.argsort(x).tolist() == [2, 3, 0, 1]
    assert int(akd.max(x, skip_nan=True)) == BIG + 3
    assert int(akd.min(x, skip_nan=True, initial=BIG - 1)) == BIG - 1
    assert int(akd.sum(x, skip_nan=True)) == 3 * BIG + 6
    assert listed(akd.sum(x, skip_nan=True, offsets=[0, 2, 4])) == [BIG + 3, 2 * BIG + 3]
    assert listed(akd.topk(x, 2)[0]) == [BIG + 3, BIG + 2]
    assert akd.searchsorted(column([BIG + 1, BIG + 2, None]), BIG + 2) == 1
    assert_array_equal(akd.map("x % 8", x=x), [3, np.nan, 1, 2])
    assert listed(akd.sort(x)) == [BIG + 1, BIG + 2, BIG + 3, None]
    with pytest.raises(ValueError, match=f"would round {BIG + 1}"):
        akd.sort(x, out=np.empty(4))
    small = column([2**31 + 1, None, 2**31 + 3])
    assert int(akd.prod(small, skip_nan=True)) == (2**31 + 1) * (2**31 + 3)
    assert_array_equal(akd.map("x * x % 16", x=small), [1, np.nan, 9])
    assert akd.map("where(isnan(x), -1, x)", x=x).tolist() == [BIG + 3, -1, BIG + 1, BIG + 2]


@pytest.mark.parametrize("column", LIBRARIES)
def test_nulls_go_with_the_options(column):
    x = column([3, None, 1])
    assert akd.argsort(x, nan_first=True).tolist() == [1, 2, 0]
    assert_array_equal(akd.sort(x, out=np.empty(3)), [1, 3, np.nan])
    assert akd.topk(x, 1, out=(np.empty(1), None), ids=[7, 8, 9]) == ([3], [7])
    assert listed(akd.max(x, offsets=[0, 1, 1, 3])) == [3, None, None]
    assert akd.max(x) is akd.sum(x) is None
    assert np.isnan(akd.mean(x))
    assert listed(akd.sum(x, keepdims=True, skip_nan=True, initial=2)) == [6]
    assert listed(akd.scan(x, "sum", exclusive=True)) == [0, 3, None]
    assert listed(akd.cumulative_sum(x, skip_nan=True, include_initial=True)) == [0, 3, 3, 4]
    assert akd.searchsorted(column([1, 3, None]), [2.5, np.nan]).tolist() == [1, 2]
    with pytest.raises(TypeError, match=r"no nulls, not .* of [Ii]nt64"):
        akd.take([1, 2, 3, 4], x)


@pytest.mark.parametrize("column", LIBRARIES)
def test_a_null_is_never_true(column):
    assert not akd.any(column([False, None]))
    assert akd.all(column([True, None]))
    assert akd.count_nonzero(column([0.0, None, 2.0])) == 1
    assert not akd.mapreduce("x * 2", "any", x=column([0, None]))
    with pytest.raises(TypeError, match=r"[Bb]ool"):
        akd.map("where(b, 1, 0)", b=column([False, None]))


def test_ordered_categories_keep_their_order():
    x = pd.Categorical([1, 3, 2, 1], categories=[3, 2, 1], ordered=True)
    for column in (x, pd.Series(x), pd.Index(x), pa.array(x), pa.chunked_array([pa.array(x)])):
        assert akd.argsort(column).tolist() == [1, 2, 0, 3]
        assert (akd.max(column), akd.sum(column)) == (1, 7)
        assert akd.min(column[:1], initial=2) == 2
    assert akd.searchsorted(x.sort_values(), [2, 1]).tolist() == [1, 2]
    with pytest.raises(ValueError, match="not among the categories"):
        akd.searchsorted(x.sort_values(), 5)
    with pytest.raises(TypeError, match=r"category.*order of their own"):
        akd.share(x)
    with pytest.raises(TypeError, match="no one order"):
        akd.sort(pa.chunked_array([pa.array(x), pa.array(x.reorder_categories([1, 2, 3]))]))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_tables_columns_share_a_type_only_if_it_changes_no_value(frame):
    assert akd.sum(frame({"a": [1, 2], "b": [0.5, 1.0]}), axis=0).tolist() == [3, 1.5]
    nullable = frame({"a": [BIG + 1, 2], "b": pa.array([None, 1])})
    if frame is pd.DataFrame:
        nullable["b"] = pd.array([None, 1])
    assert akd.max(nullable, axis=1, skip_nan=True).tolist() == [BIG + 1, 2]
    with pytest.raises(ValueError, match=f"would round {BIG + 1}"):
        akd.argsort(frame({"a": [BIG + 1, BIG], "b": [0.5, 1.0]}), axis=0)
    with pytest.raises(TypeError, match=r"of [Ii]nt64, ([Dd]ate|timestamp)"):
        akd.sort(frame({"a": [1], "b": [datetime.datetime(2024, 1, 1)]}))


def test_polars_arrays_are_rows():
    rows = pl.Series([[BIG + 1, None], [2, 1]], dtype=pl.Array(pl.Int64, 2))
    assert akd.max(rows, axis=1, skip_nan=True).tolist() == [BIG + 1, 2]


def test_a_query_keeps_its_nanoseconds_and_may_lie_beyond_the_keys_range():
    t = pd.Series(np.array([100, 200, 300], "M8[ns]"))
    assert akd.searchsorted(t, t[2]) == 2
    assert akd.searchsorted(t - t[0], pd.Timedelta(200, "ns")) == 2
    assert akd.searchsorted(t, pa.array(t)[2]) == 2
    late = [np.datetime64("9999-12-31"), datetime.date.max, "9999-12-31T00:00:00.000000001"]
    for query in late:
        assert akd.searchsorted(t, query) == 3
    assert akd.searchsorted(t, [datetime.datetime.min, t[1], *late]).tolist() == [0, 1, 3, 3, 3]
    assert akd.searchsorted(t - t[0], datetime.timedelta.max) == 3
    ends = np.array([-(2**63) + 1, 2**63 - 1, "NaT"], "M8[ns]")
    for side in ("left", "right"):
        assert akd.searchsorted(ends, ["1000", "3000"], side).tolist() == [0, 2]
    assert akd.searchsorted(np.array(["2024-01", "2024-02"], "M8[M]"), "2024-01-31") == 1


def test_times_of_any_two_units_compare_exactly():
    lengths = {"W": 604_800 * 10**9, "h": 3600 * 10**9, "15s": 15 * 10**9, "10s": 10**10, "ns": 1}
    chance = random.Random(0)

    def draw(unit):
        ticks = sorted(chance.randint(-9, 9) * chance.choice([1, 168, 10**18]) for _ in range(30))
        return np.array(ticks, f"M8[{unit}]"), [tick * lengths[unit] for tick in ticks]

    for keys, exact_keys in map(draw, lengths):
        for queries, exact in map(draw, lengths):
            for side, search in (("left", bisect_left), ("right", bisect_right)):
                expected = [search(exact_keys, query) for query in exact]
                assert akd.searchsorted(keys, queries, side).tolist() == expected
                assert akd.searchsorted(keys, list(queries), side).tolist() == expected


@pytest.mark.parametrize("column", [lambda x: x, pa.array, pl.Series])
def test_a_time_with_a_zone_meets_only_others_with_one(column):
    hours = pd.Series(pd.date_range("2024-01-01", periods=12, freq="h", tz="America/New_York"))
    zoned, naive = column(hours), column(hours.dt.tz_localize(None))
    for query in (hours[3], hours[3].to_pydatetime(), "2024-01-01T03:00-05:00", "2024-01-01 08Z"):
        assert akd.searchsorted(zoned, query) == 3
        with pytest.raises(TypeError, match="has a time zone"):
            akd.searchsorted(naive, query)
    for query in (np.datetime64("2024-01-01T03"), datetime.datetime(2024, 1, 1), "2024", naive):
        with pytest.raises(TypeError, match="no time zone, but the column is in America/New_York"):
            akd.searchsorted(zoned, query)
    with pytest.raises(TypeError, match="no time zone"):
        akd.max(zoned, initial=np.datetime64("2025-01-01"))
    assert akd.searchsorted(column(hours.dt.tz_convert("UTC")), np.datetime64("2024-01-01T08")) == 3


def test_durations_have_a_running_sum():
    waits = np.array([3, "NaT", 4], "m8[s]")
    assert_array_equal(akd.cumulative_sum(waits), np.cumsum(waits), strict=True)
    totals = akd.cumulative_sum(waits, skip_nan=True, include_initial=True)
    assert_array_equal(totals, np.array([0, 3, 3, 7], "m8[s]"), strict=True)
    assert akd.scan(waits, "sum", initial=np.timedelta64(1, "m"))[0] == np.timedelta64(63, "s")
    with pytest.raises(OverflowError):
        akd.sum(np.array([-(2**62)] * 2, "m8[s]"))


def test_a_list_keeps_its_values():
    assert akd.sort([2**53, 0.5, True]).tolist() == [0.5, 1, 2**53]
    assert akd.sort([2**64 - 1, 1, 2**63 + 1]).tolist() == [1, 2**63 + 1, 2**64 - 1]
    assert akd.sort(deque([2, 1])).tolist() == [1, 2]
    assert akd.sort_by_key([2, 1], [1, "a"])[1].tolist() == ["a", 1]
    columns = [pa.array([BIG + 1, None]), pa.array([1, 2])]
    assert akd.max(columns, axis=1, skip_nan=True).tolist() == [BIG + 1, 2]


class Tagged(np.ndarray):
    """Has no operations of its own."""


class Offered:
    def __init__(self, array):
        self.array = array

    def __array__(self, dtype=None, copy=None):
        return self.array


class Metres(Offered):
    units = "m"


class Nullable(Offered):
    dtype = "a type of its own"


class ArrowStream(Offered):
    def __arrow_c_stream__(self, requested_schema=None):
        return pa.chunked_array([self.array]).__arrow_c_stream__(requested_schema)


def test_containers_that_mean_only_their_numbers_are_taken():
    x = np.array([2, 1])
    for container in (x.view(Tagged), table.Column(x), Offered(x), memoryview(x), pd.Index(x)):
        assert akd.sort(container).tolist() == [1, 2]
    assert akd.sort(ArrowStream(x)).to_pylist() == [1, 2]


def test_every_integer_of_64_bits_has_a_place_beside_a_null():
    for dtype, ends in ((pa.uint64(), [0, 2**64 - 1]), (pa.int64(), [-(2**63), 2**63 - 1])):
        x = pa.array([ends[1], None, ends[0]], dtype)
        assert listed(akd.sort(x)) == [*ends, None]
        assert [akd.min(x, skip_nan=True), akd.max(x, skip_nan=True)] == ends
        assert akd.searchsorted(akd.sort(x), [ends[1], ends[0]]).tolist() == [1, 0]
        assert akd.rank(x, skip_nan=True)[::2].tolist() == [2, 1]


MASKED = np.ma.array([1, 2], mask=[0, 1])
REFUSED = [
    (Masked([1, 2], mask=[0, 1]), "MaskedNDArray.*mask"),
    (table.MaskedColumn([1, 2], mask=[0, 1]), "MaskedColumn.*mask"),
    ([1, 2] * units.km, "Quantity.*units"),
    ([MASKED, MASKED], "list of MaskedArray.*mask"),
    (Offered(MASKED), "Offered.*mask"),
    (Metres(np.ones(2)), "Metres.*units"),
    (Nullable(np.ones(2)), "a type of its own"),
    ({2, 1}, r"\bset\b"),
    ([1, None], "list of int, NoneType"),
    ([BIG + 1, 0.5], f"would round {BIG + 1}"),
    ([[2**63 + 1], [-1]], f"would round {2**63 + 1}"),
    ([np.array([BIG + 1]), np.array([0.5])], f"would round {BIG + 1}"),
    ([np.datetime64("9999-01-01"), np.datetime64(1, "ns")], "datetime64"),
    (pa.array([[1]]), "ListArray of list<item: int64>"),
    (pa.array([(1, 2, 3)], pa.month_day_nano_interval()), "month_day_nano_interval"),
    (pa.array([1]).cast(pa.opaque(pa.int64(), "money", "bank")), "money"),
    (pl.Series([object()]), "polars.Series of Object"),
    (pd.Series([pd.Interval(0, 1)]), "pandas.Series of interval"),
]


@pytest.mark.parametrize(("x", "words"), REFUSED, ids=[row[1] for row in REFUSED])
def test_a_meaning_that_would_be_lost_is_refused(x, words):
    calls = akd.argsort, akd.max, akd.share, lambda x: akd.searchsorted([1], x)
    for call in (*calls, lambda x: akd.map("x", x=x), lambda x: akd.lexsort([x])):
        with pytest.raises(akd.Error, match=words):
            call(x)


def test_records_with_no_order_sort_by_all_their_fields():
    rng = np.random.default_rng(0)
    fields = [("name", "U3"), ("tag", "S9"), ("at", [("x", ">i2"), ("y", "f4")]), ("n", "u1", 2)]
    records = np.zeros((20, 30), fields)
    records["name"] = rng.choice(["", "a", "ab", "é", "ā", "abc"], records.shape)
    records["tag"] = rng.choice([b"", b"\xff", b"12345678a", b"12345678b"], records.shape)
    records["at"]["x"], records["at"]["y"] = rng.integers(-1, 2, (2, *records.shape))
    records["n"] = rng.integers(0, 2, (*records.shape, 2))
    for axis in (None, 0, 1):
        assert_array_equal(akd.sort(records, axis=axis), np.sort(records, axis))
        assert_array_equal(akd.argsort(records, axis=axis), np.argsort(records, axis, "stable"))
    with pytest.raises(TypeError, match="'f1' has the dtype complex64"):
        akd.sort(np.zeros(2, "i4,c8"))
