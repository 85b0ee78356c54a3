"""Scans, beside NumPy."""

import akd
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst
from numpy.testing import assert_array_equal

UFUNCS = {"sum": np.add, "prod": np.multiply, "min": np.minimum, "max": np.maximum}


@given(st.data(), st.sampled_from(list(UFUNCS)), st.sampled_from(["local", "cpu"]))
def test_a_scan_of_small_whole_numbers_is_numpys(data, op, device):
    shape = data.draw(npst.array_shapes(min_side=0, max_side=12))
    dtype = data.draw(st.sampled_from(["i1", ">i4", "i8", "f4", "f8"]))
    x = data.draw(npst.arrays("i1", shape, elements=st.integers(-3, 3))).astype(dtype).T
    axis = data.draw(st.integers(-x.ndim, x.ndim - 1))
    expected = UFUNCS[op].accumulate(x, axis)
    result = akd.scan(x, op, axis=axis, device=device)
    assert_array_equal(result, expected)
    assert result.dtype == expected.dtype


def test_the_options():
    x = np.array([2.0, np.nan, 3.0, 4.0])
    assert_array_equal(akd.cumulative_sum(x), np.cumsum(x))
    assert_array_equal(akd.cumulative_prod(x, skip_nan=True), np.nancumprod(x))
    assert akd.cumulative_sum([[1, 2]], axis=1, include_initial=True).tolist() == [[0, 1, 3]]
    assert akd.scan([5, 1, 7], "max", exclusive=True, initial=2).tolist() == [2, 5, 5]
    assert akd.scan([5.0, 1.0], "min", exclusive=True).tolist() == [np.inf, 5]
    assert akd.cumulative_sum([1, 2, 3, 4], offsets=[1, 3, 4]).tolist() == [0, 2, 5, 4]
    assert akd.cumulative_sum([1, 2], dtype=float).dtype == float
    resident = akd.share(np.arange(4), device="sim")
    assert akd.cumulative_sum(resident, out=resident).numpy().tolist() == [0, 1, 3, 6]


def test_a_long_sum_of_floats_does_not_drift():
    assert akd.cumulative_sum(np.full(5_000_000, 0.0005, np.float32))[-1] == 2500


def test_only_an_output_that_does_not_fit_is_an_overflow():
    x = np.array([2**62, 2**62])
    with pytest.raises(OverflowError, match="running sum"):
        akd.cumulative_sum(x)
    assert akd.scan(x, "sum", exclusive=True).tolist() == [0, 2**62]
    assert akd.cumulative_sum(x, wrap=True).tolist() == [2**62, -(2**63)]


def test_mistakes_are_named():
    with pytest.raises(ValueError, match="needs an axis"):
        akd.cumulative_sum([[1]])
    with pytest.raises(ValueError, match="'mean'"):
        akd.scan([1], "mean")
    with pytest.raises(ValueError, match=r"offsets\[1\] is 0, below"):
        akd.scan([1, 2], "sum", offsets=[1, 0])


@pytest.mark.parametrize("place", [5, 2**15 - 1, 2**15, 2**16, 70_000])
def test_a_falling_offset_is_found_anywhere_in_a_long_list(place):
    ones, offsets = np.ones(70_000, np.int32), np.arange(70_001)
    assert np.array_equal(akd.scan(ones, "sum", offsets=offsets), ones)
    offsets[place] -= 2
    with pytest.raises(ValueError, match=rf"offsets\[{place}\] is {place - 2}, below"):
        akd.scan(ones, "sum", offsets=offsets)


def test_a_16_bit_result_is_rounded_once_at_every_tie():
    halves = np.arange(0x7C00, dtype="u2").view("f2").astype("f8")
    ties = (halves + np.append(halves[1:], 2**16)) / 2
    x = np.r_[
        halves, ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf), 1e300, np.inf, np.nan
    ]
    x = np.r_[x, -x]
    with np.errstate(over="ignore"):
        expected = x.astype("f2")
    np.testing.assert_array_equal(akd.cumulative_sum(x[None], axis=0, dtype="f2")[0], expected)
    np.testing.assert_array_equal(akd.map("x", x=x, dtype="f2"), expected)
