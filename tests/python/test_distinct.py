"""Unique, rank and isin, against NumPy and SciPy."""

import akd
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.stats import rankdata

DTYPES = ["?", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8", "M8[s]"]
METHODS = ["average", "min", "max", "dense", "ordinal"]
# Too short for hash tables; within the first; within a larger one; and too many values for any.
SIZES = [(0, 1), (50, 20), (20_000, 100), (150_000, 5000), (70_000, 10**9)]


def draw(dtype, length, values, seed=0, nans=True):
    random = np.random.default_rng([seed, length])
    with np.errstate(over="ignore"):
        x = (random.integers(0, values, length) - values // 3).astype(dtype)
    if x.dtype.kind == "f":
        x[x == 0] *= random.choice([-1, 1], np.count_nonzero(x == 0))
    if nans and x.dtype.kind in "fM":
        x[random.random(length) < 0.01] = np.array("NaT" if x.dtype.kind == "M" else "nan", dtype)
    return x


def assert_same(actual, expected):
    assert_array_equal(actual, expected, strict=True)


@pytest.mark.parametrize(("length", "values"), SIZES)
@pytest.mark.parametrize("dtype", DTYPES)
def test_unique_is_numpys(dtype, length, values):
    x = draw(dtype, length, values)
    expected = np.unique(x, True, True, True)
    for actual, right in zip(akd.unique(x, True, True, True), expected, strict=True):
        assert_same(actual, right)
    assert_same(akd.unique(x), expected[0])
    assert_same(akd.unique(x[::-1], return_counts=True)[1], expected[3])


def test_the_inverse_has_the_inputs_shape():
    x = draw("i4", 600, 9).reshape(20, 30).T
    values, inverse = akd.unique(x, return_inverse=True)
    assert_same(values[inverse], x)


def test_values_that_come_late_are_not_missed():
    x = np.concatenate([np.zeros(300_000, np.int64), np.arange(40_000)])
    assert_same(akd.unique(x), np.arange(40_000))


def test_keys_that_collide_in_the_hash_table_are_told_apart():
    multiplier = pow(0x9E3779B97F4A7C15, -1, 2**64)
    folded = np.arange(1, 200, dtype=np.uint64) * np.uint64(multiplier)
    x = np.tile(folded ^ folded >> np.uint64(32), 500)
    assert_same(akd.unique(x, return_inverse=True)[1], np.unique(x, return_inverse=True)[1])


def test_a_capacity_that_is_too_small_is_named():
    assert_same(akd.unique([3, 1, 3], capacity=5), np.array([1, 3]))
    with pytest.raises(akd.ArgumentError, match="capacity is 1, but there are 2"):
        akd.unique([3, 1, 3], capacity=1)


@pytest.mark.parametrize(("length", "values"), SIZES)
@pytest.mark.parametrize("dtype", ["?", "i2", "u8", "f4", "f8"])
def test_ranks_are_scipys(dtype, length, values):
    x = draw(dtype, length, values)
    for method in METHODS:
        ranks = akd.rank(x, method=method, skip_nan=True)
        assert_array_equal(ranks, rankdata(x, method, nan_policy="omit"))
        assert ranks.dtype == (float if method == "average" or x.dtype.kind == "f" else np.int64)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("axis", [0, 1, -1, None])
def test_a_nan_spoils_only_its_own_row(axis, method):
    x = draw("f8", 3 * 40 * 5, 10).reshape(3, 40, 5)
    assert_array_equal(akd.rank(x, axis, method), rankdata(x, method, axis=axis))
    assert_array_equal(akd.rank(x.T, axis, method, True), rankdata(-x.T, method, axis=axis))


def test_ragged_rows_are_ranked_apart():
    assert_same(
        akd.rank([9, 5, 3, 4, 4, 9], offsets=[1, 3, 3, 5]), np.array([0, 2, 1, 1.5, 1.5, 0])
    )


def test_an_unknown_method_is_named():
    with pytest.raises(akd.ArgumentError, match="method is 'first'"):
        akd.rank([1], method="first")


@pytest.mark.parametrize(("length", "values"), SIZES)
@pytest.mark.parametrize("dtype", DTYPES)
def test_isin_is_numpys(dtype, length, values):
    x = draw(dtype, length, values)
    listed = np.concatenate([x[:7], draw(dtype, min(values, length) // 2, values, seed=1)])
    assert_same(akd.isin(x, listed), np.isin(x, listed))


@pytest.mark.parametrize(
    ("x", "values", "found"),
    [
        ([2**60, 2**60 + 1], [float(2**60)], [True, False]),
        (np.array([2**64 - 1, 1], "u8"), [-1, 1], [False, True]),
        (np.array([0.1, 0.5], "f4"), [0.1, 0.5], [False, True]),
        ([-0.0, np.nan, np.inf], [0, np.nan, np.inf], [True, False, True]),
        ([[1, 2], [3, 4]], {4, 1}, [[True, False], [False, True]]),
        ([1, 2], [], [False, False]),
        (np.array([0, 4], "u1").view(bool), [1], [False, True]),
        (np.array([1, 2], "M8[s]"), np.array([1000, 2001], "M8[ms]"), [True, False]),
    ],
)
def test_isin_compares_by_value(x, values, found):
    assert_same(akd.isin(x, values), np.array(found))
