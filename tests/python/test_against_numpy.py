"""Properties that hold over types, shapes, axes and layouts."""

import math
import warnings
from fractions import Fraction
from itertools import pairwise

import akd
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from numpy.testing import assert_array_equal

INTEGERS = ["?", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8"]
FLOATS = ["f2", "f4", "f8"]
TIMES = ["M8[D]", "m8[ms]"]
DEVICES = st.sampled_from([None, "cpu"])


def unaligned(x):
    records = np.zeros(x.shape, [("flag", "u1"), ("key", x.dtype)])
    records["key"] = x
    return records["key"]


def read_only(x):
    x.flags.writeable = False
    return x


LAYOUTS = [
    read_only,
    unaligned,
    akd.share,
    lambda x: x.copy(order="F"),
    lambda x: x.astype(x.dtype.newbyteorder()),
    lambda x: np.flip(np.flip(x).copy()),
    lambda x: akd.share(np.repeat(x, 2, axis=-1))[..., ::2],
    lambda x: np.moveaxis(np.moveaxis(x, 0, -1).copy(), -1, 0),
    lambda x: np.broadcast_to(x[:1], x.shape),
]


@st.composite
def rows(draw, dtypes=INTEGERS + FLOATS + TIMES, min_side=0, elements=None):
    """An array in some layout, and an axis of it or None."""
    shapes = hnp.array_shapes(max_dims=4, min_side=min_side, max_side=6)
    shapes |= hnp.array_shapes(max_dims=1, min_side=30, max_side=300)
    shapes |= hnp.array_shapes(min_dims=9, max_dims=10, max_side=2)
    x = draw(hnp.arrays(draw(st.sampled_from(dtypes)), shapes, elements=elements))
    x = draw(st.sampled_from(LAYOUTS))(x)
    return x, draw(st.none() | st.integers(-x.ndim, x.ndim - 1))


def plain(x):
    return x.astype(x.dtype.newbyteorder("="))


def stable_order(x, axis, descending=False, nan_first=False):
    x, axis = (plain(x).ravel(), 0) if axis is None else (plain(x), axis)
    rank = np.unique(x, return_inverse=True)[1].reshape(x.shape)
    is_nan = x != x
    rank = np.where(is_nan, 0, -rank if descending else rank)
    return x, axis, np.lexsort((rank, is_nan != nan_first), axis=axis)


def assert_same(actual, expected):
    assert_array_equal(actual, expected, strict=True)
    assert np.asarray(actual).tobytes() == np.asarray(expected).tobytes()


def bit_patterns(x):
    return np.sort(plain(x).ravel().view(f"u{x.itemsize}"))


@given(rows(), DEVICES)
def test_the_defaults_are_numpys(case, device):
    x, axis = case
    assert_array_equal(akd.sort(x, axis=axis, device=device), np.sort(plain(x), axis), strict=True)
    assert_same(akd.argsort(x, axis=axis, device=device), np.argsort(x, axis, kind="stable"))


@given(rows(), st.booleans(), st.booleans(), DEVICES)
def test_sort_orders_and_keeps_every_bit_pattern(case, descending, nan_first, device):
    x, axis = case
    result = akd.sort(x, axis=axis, descending=descending, nan_first=nan_first, device=device)
    x, axis, order = stable_order(x, axis, descending, nan_first)
    assert_array_equal(result, np.take_along_axis(x, order, axis), strict=True)
    assert_same(bit_patterns(result), bit_patterns(x))


@given(rows(), st.booleans(), st.booleans(), st.sampled_from(["i8", "u1", "U3", "O"]), DEVICES)
def test_argsort_and_sort_by_key_are_stable(case, descending, nan_first, value_dtype, device):
    keys, axis = case
    options = {"axis": axis, "descending": descending, "nan_first": nan_first, "device": device}
    values = np.arange(keys.size).reshape(keys.shape).astype(value_dtype, order="F")
    flat, along, order = stable_order(keys, axis, descending, nan_first)
    assert_same(akd.argsort(keys, **options), order)
    sorted_keys, moved = akd.sort_by_key(keys, values, **options)
    assert_same(sorted_keys, np.take_along_axis(flat, order, along))
    assert_array_equal(moved, np.take_along_axis(values.reshape(flat.shape), order, along))


@given(rows(), st.booleans(), st.booleans(), st.booleans(), DEVICES, st.data())
def test_topk_is_the_start_of_the_stable_sort(case, largest, is_sorted, reverse, device, data):
    x, axis = case
    flat, along, order = stable_order(x, axis, descending=largest)
    k = data.draw(st.integers(0, flat.shape[along]))
    best = np.take(order, range(k), along)
    best = best if is_sorted else np.sort(best, along)
    best = np.flip(best, along) if reverse else best
    options = {"axis": axis, "largest": largest, "sorted": is_sorted, "reverse": reverse}
    values, indices = akd.topk(x, k, device=device, **options)
    assert_same(indices, best)
    assert_same(values, np.take_along_axis(flat, best, along))

    ids = 1000 - np.arange(x.size).reshape(x.shape)
    named = akd.topk(x, k, ids=ids, device=device, **options)[1]
    assert_same(named, np.take_along_axis(ids.reshape(flat.shape), best, along))
    row_ids = 7 * np.arange(flat.shape[along], dtype="i4")
    assert_same(akd.topk(x, k, ids=row_ids, **options)[1], 7 * best)


@pytest.mark.parametrize("name", ["min", "max", "argmin", "argmax", "any", "all", "count_nonzero"])
@given(case=rows(min_side=1), keepdims=st.booleans(), device=DEVICES)
def test_exact_reductions_are_numpys(name, case, keepdims, device):
    x, axis = case
    result = getattr(akd, name)(x, axis=axis, keepdims=keepdims, device=device)
    assert_array_equal(result, getattr(np, name)(plain(x), axis, keepdims=keepdims), strict=True)


@pytest.mark.parametrize(("name", "exactly"), [("sum", sum), ("prod", math.prod)])
@given(case=rows(INTEGERS), device=DEVICES)
def test_integer_arithmetic_is_exact_or_an_error(name, exactly, case, device):
    x, axis = case
    wrapped = getattr(np, name)(x, axis)
    assert_same(getattr(akd, name)(x, axis=axis, wrap=True, device=device), wrapped)
    lines = x.reshape(1, x.size) if axis is None else np.moveaxis(x, axis, -1)
    exact = [exactly(map(int, lines[at])) for at in np.ndindex(lines.shape[:-1])]
    if exact == wrapped.ravel().tolist():
        assert_same(getattr(akd, name)(x, axis=axis, device=device), wrapped)
    else:
        with pytest.raises(akd.OverflowError, match=name):
            getattr(akd, name)(x, axis=axis, device=device)


@given(rows(FLOATS, elements={"min_value": -100, "max_value": 100}), DEVICES)
def test_a_float_sum_is_as_good_as_one_in_float64(case, device):
    x, _ = case
    exact = sum(map(Fraction, x.ravel().tolist()))
    total = akd.sum(x, dtype="f8", device=device)
    assert abs(Fraction(total) - exact) <= Fraction(np.abs(x).sum(dtype="f8")) / 2**46
    assert_same(akd.sum(x, device=device), total.astype(plain(x).dtype))


@pytest.mark.parametrize("name", ["sum", "prod", "mean", "min", "max"])
@given(case=rows(FLOATS, 1, st.sampled_from([-1.0, 0.0, 0.5, 2.0, math.nan])), data=st.data())
def test_tuples_of_axes_and_skip_nan_are_numpys(name, case, data):
    x, _ = case
    options = {
        "axis": data.draw(hnp.valid_tuple_axes(x.ndim)),
        "keepdims": data.draw(st.booleans()),
    }
    skip_nan = data.draw(st.booleans())
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        wide = getattr(np, "nan" * skip_nan + name)(x.astype("f8"), **options)
        expected = wide.astype(plain(x).dtype)
    assert_array_equal(getattr(akd, name)(x, skip_nan=skip_nan, **options), expected, strict=True)


@given(hnp.arrays("f4", st.integers(0, 60)), st.integers(0, 5), DEVICES, st.data())
def test_ragged_rows_are_done_one_by_one(x, k, device, data):
    offsets = sorted(data.draw(st.lists(st.integers(0, len(x)), min_size=1, max_size=8)))
    options = {"offsets": offsets, "device": device}
    order, best = np.arange(len(x)), np.full((len(offsets) - 1, k), -1)
    for row, (start, end) in enumerate(pairwise(offsets)):
        order[start:end] = start + np.argsort(x[start:end], kind="stable")
        best[row, : end - start] = order[start:end][:k]
    assert_same(akd.argsort(x, **options), order)
    assert_array_equal(akd.sort(x, **options), x[order])
    values, indices = akd.topk(x, k, largest=False, **options)
    assert_same(indices, best)
    assert_array_equal(values, np.append(x, np.nan)[best])
    counts = np.diff(np.append(0, np.cumsum(x != 0))[offsets])
    assert_same(akd.count_nonzero(x, **options), counts)


def as_statistic_of(x, numbers):
    return np.asarray(numbers).astype(plain(x).dtype if x.dtype.kind == "f" else "f8")


@given(rows(min_side=1), st.floats(0, 1), st.sampled_from(["lower", "higher", "nearest"]), DEVICES)
def test_a_picked_quantile_is_numpys(case, q, method, device):
    x, axis = case
    found = akd.quantile(x, [q, 0, 1], axis, method=method, device=device)
    assert_array_equal(found, np.quantile(plain(x), [q, 0, 1], axis, method=method), strict=True)


@given(rows(INTEGERS + FLOATS, min_side=1), st.floats(0, 1), st.booleans(), DEVICES)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_median_or_linear_quantile_is_numpys_in_f64_where_that_is_finite(case, q, skip, device):
    x, axis = case
    wide, options = x.astype("f8"), {"skip_nan": skip, "device": device}
    quantile, median = (np.nanquantile, np.nanmedian) if skip else (np.quantile, np.median)
    for found, wanted in (
        (akd.quantile(x, q, axis, **options), quantile(wide, q, axis)),
        (akd.median(x, axis, **options), median(wide, axis)),
    ):
        is_settled = np.isfinite(wanted) | (np.all if skip else np.any)(np.isnan(wide), axis)
        wanted = as_statistic_of(x, wanted)
        assert_array_equal(np.asarray(found)[is_settled], wanted[is_settled], strict=True)


@given(rows(INTEGERS + FLOATS, min_side=1), st.booleans(), DEVICES)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_variance_is_near_the_exact_one(case, skip_nan, device):
    def exact(row):
        row = row[row == row] if skip_nan else row
        if not (row.size and np.isfinite(row).all()):
            return math.nan
        values = [Fraction(value) for value in row.tolist()]
        mean = sum(values) / len(values)
        return float(sum((value - mean) ** 2 for value in values) / len(values))

    x, axis = case
    if x.dtype.kind == "f" and x.itemsize == 8:
        x = np.where(np.isfinite(x), x.clip(-1e150, 1e150), x)  # so that no square overflows
    wanted = exact(x.ravel()) if axis is None else np.apply_along_axis(exact, axis, x)
    found, wanted = akd.var(x, axis, skip_nan=skip_nan, device=device), as_statistic_of(x, wanted)
    kind = np.finfo(wanted.dtype)
    np.testing.assert_allclose(found, wanted, max(kind.eps, 1e-12), kind.tiny, strict=True)


@given(rows(INTEGERS + FLOATS), st.integers(1, 40), DEVICES)
def test_a_histogram_counts_every_number_between_its_edges(case, bins, device):
    x = case[0]
    x = np.where(np.isinf(x), 0, x) if np.isinf(x).any() else x
    counts, edges = akd.histogram(x, bins, device=device)
    numbers = x[x == x].astype("f8")
    assert counts.sum() == numbers.size
    assert_array_equal(counts, np.histogram(numbers, edges.astype("f8"))[0], strict=True)


@given(rows(), DEVICES)
def test_take_along_axis_is_numpys(case, device):
    x, axis = case
    order = np.argsort(x, axis)
    wanted = np.take_along_axis(plain(x), order, axis)
    assert_same(akd.take_along_axis(x, order, axis, device=device), wanted)
