"""Searchsorted, take, runs, lexsort and records, beside NumPy."""

import subprocess
import sys
from bisect import bisect_left, bisect_right

import akd
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst
from numpy.testing import assert_array_equal

NUMBERS = st.one_of(
    npst.boolean_dtypes(),
    npst.integer_dtypes(),
    npst.unsigned_integer_dtypes(),
    npst.floating_dtypes(),
)
DEVICES = st.sampled_from(["local", "cpu"])
SHAPES = npst.array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=5)


def by_value(number):
    return (1, 0) if number != number else (0, number)


@given(npst.arrays(NUMBERS, st.integers(0, 200)), npst.arrays(NUMBERS, SHAPES), DEVICES)
def test_searchsorted_compares_as_python_does_with_no_rounding(a, v, device):
    a = np.sort(a)
    listed = [by_value(number) for number in a.tolist()]
    for side, search in (("left", bisect_left), ("right", bisect_right)):
        expected = [search(listed, by_value(query)) for query in v.ravel().tolist()]
        found = akd.searchsorted(a, v, side, device=device)
        assert_array_equal(found, np.reshape(expected, v.shape))


def test_searchsorted_takes_scalars_and_dates_of_another_unit():
    assert akd.searchsorted(np.array([0, 2**63 + 1], np.uint64), -1) == 0
    assert akd.searchsorted([2**53, 2**53 + 1], 2.0**53, side="right") == 1
    days = np.array(["2020-01-01", "2020-01-02", "NaT"], "M8[D]")
    assert akd.searchsorted(days, np.datetime64("2020-01-01T12")) == 1
    assert akd.searchsorted(days, ["2020-01-02", "NaT"]).tolist() == [1, 2]


@given(st.data(), st.one_of(NUMBERS, st.sampled_from(["U3", "c16", "i2,f4", "O"])), DEVICES)
def test_take(data, dtype, device):
    shape = data.draw(npst.array_shapes(max_dims=3))
    x = np.arange(np.prod(shape)).astype(dtype).reshape(shape).T
    axis = data.draw(st.none() | st.integers(-x.ndim, x.ndim - 1))
    length = x.size if axis is None else x.shape[axis]
    indices = data.draw(npst.arrays("i2", SHAPES, elements=st.integers(-length, length - 1)))
    assert_array_equal(akd.take(x, indices, axis=axis, device=device), np.take(x, indices, axis))


@given(npst.arrays(NUMBERS, st.integers(0, 300)), DEVICES)
def test_the_runs_of_a_sorted_array_are_its_distinct_values(x, device):
    keys, offsets = akd.runs(np.sort(x), device=device)
    distinct, counts = np.unique(x, return_counts=True)
    assert_array_equal(keys, distinct)
    assert_array_equal(offsets, [0, *np.cumsum(counts)])


@given(st.data(), npst.array_shapes(max_dims=3, min_side=0), st.integers(1, 24), DEVICES)
def test_lexsort(data, shape, count, device):
    keys = [data.draw(npst.arrays(NUMBERS, shape)) for _ in range(count)]
    axis = data.draw(st.integers(-len(shape), len(shape) - 1))
    assert_array_equal(akd.lexsort(keys, axis=axis, device=device), np.lexsort(keys, axis))


def test_a_group_by_stays_on_the_device():
    rng = np.random.default_rng(0)
    keys, values = rng.integers(0, 3000, 5000, np.int32), rng.integers(0, 9, 5000)
    resident = akd.share(keys, device="sim"), akd.share(values, device="sim")
    akd.sort_by_key(*resident, out=resident)
    distinct, offsets = akd.runs(resident[0])
    assert_array_equal(distinct, np.unique(keys))
    assert_array_equal(akd.sum(resident[1], offsets=offsets), np.bincount(keys, values)[distinct])


def test_records_sort_by_their_fields_and_keep_ties_in_order():
    rows = [(2, 0.5, "b"), (1, 0.5, "z"), (2, 0.25, "c"), (1, 0.5, "a")]
    records = np.array(rows, [("group", "i1"), ("score", ">f8"), ("name", "U1")])
    assert akd.sort(records, order="group")["name"].tolist() == list("zabc")
    assert akd.sort(records, order=["group", "score"])["name"].tolist() == list("zacb")
    assert akd.argsort(records, order="score", descending=True).tolist() == [0, 1, 3, 2]
    by_columns = akd.sort(records.reshape(2, 2), order=["score", "group"], axis=0)
    assert by_columns["name"].tolist() == [["c", "z"], ["b", "a"]]


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: akd.take([1, 2], [0, 2, 5]), ValueError, r"indices\[1\] is out of range"),
        (lambda: akd.take([1, 2], [-3], device="sim"), ValueError, r"indices\[0\] .* has 2"),
        (lambda: akd.take([1, 2], [0.0]), TypeError, "must be integers"),
        (lambda: akd.lexsort([[1, 2], [1]]), ValueError, r"\(2,\), \(1,\)"),
        (lambda: akd.lexsort([]), ValueError, "one key or more"),
        (lambda: akd.searchsorted([[1]], 1), ValueError, "one dimension"),
        (lambda: akd.searchsorted([1], 1, "up"), ValueError, "side"),
        (lambda: akd.searchsorted([1], ["a"]), TypeError, "list of str"),
        (lambda: akd.runs([1, 2], out=(np.empty(1, int), np.empty(2, int))), ValueError, "room"),
        (lambda: akd.sort(np.zeros(2, "i4,i4"), order="x"), ValueError, "f0, f1"),
    ],
)
def test_a_mistake_is_named(call, error, words):
    with pytest.raises(error, match=words):
        call()


def test_runs_are_found_where_there_is_no_room_for_one_for_each_element():
    program = """
import resource, akd, numpy as np
x = np.repeat(np.arange(3, dtype="u1"), 10**8)
akd.runs(x[:10**6])
with open("/proc/self/statm") as sizes:
    limit = int(sizes.read().split()[0]) * resource.getpagesize() + 2**29
resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
print(akd.runs(x)[1].tolist())
"""
    printed = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert printed == f"{[0, 10**8, 2 * 10**8, 3 * 10**8]}\n"
