from fractions import Fraction

import akd
import numpy as np
import pytest

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def exact_variance(x):
    values = [Fraction(value) for value in x.tolist()]
    mean = sum(values) / len(values)
    return float(sum((value - mean) ** 2 for value in values) / len(values))


@pytest.mark.parametrize("dtype", ["?", "u1", "i2", "u4", "i8", "u8", "f2", "f4", "f8"])
def test_variances_are_numpys_along_any_axes(dtype):
    rng = np.random.default_rng(1)
    result = dtype if dtype[0] == "f" else "f8"
    for shape in (5, 7, 3), (2, 1300, 37), (20_000, 1, 3):
        x = rng.integers(0, 2 if dtype == "?" else 100, shape).astype(dtype)[::-1]
        for axis in None, 0, 1, -1, (0, 2), ():
            options = {"ddof": int(rng.integers(2)), "keepdims": bool(rng.integers(2))}
            for ours, numpys in (akd.var, np.var), (akd.std, np.std):
                wanted = numpys(x.astype("f8"), axis, **options).astype(result)
                tolerance = max(np.finfo(result).eps, 1e-11)
                np.testing.assert_allclose(ours(x, axis, **options), wanted, tolerance, strict=True)


@pytest.mark.parametrize("centre", [1e9, -1e15, 2**62, 2**64 - 2000])
def test_data_far_from_zero_lose_nothing(centre):
    x = np.random.default_rng(2).integers(0, 1000, 5000).astype(np.asarray(centre).dtype) + centre
    assert akd.var(x) == pytest.approx(exact_variance(x), rel=1e-14)


def test_the_bits_depend_on_no_layout_or_thread_count():
    x = np.random.default_rng(3).normal(size=(70_001, 5))
    wanted = [akd.var(column.copy()) for column in x.T]
    assert akd.var(x, axis=0).tolist() == wanted
    assert akd.var(x.T.ravel(), offsets=np.arange(6) * len(x)).tolist() == wanted
    before = akd.threads()
    try:
        for threads in 1, 3:
            akd.set_threads(threads)
            assert akd.var(x.T.copy(), axis=1).tolist() == wanted
    finally:
        akd.set_threads(before)


@pytest.mark.parametrize("skip_nan", [False, True])
def test_ragged_rows_of_any_mix_of_lengths(skip_nan):
    rng = np.random.default_rng(4)
    lengths = rng.permutation([0, 0, 1, 512, 513, 5000, 300_000, *rng.poisson(5, 300)])
    offsets = np.cumsum([3, *lengths])
    x = np.where(rng.random(offsets[-1] + 2) < 0.1, np.nan, rng.normal(size=offsets[-1] + 2))
    rows = np.split(x, offsets)[1:-1]
    wanted = [(np.nanstd if skip_nan else np.std)(row, ddof=1) for row in rows]
    found = akd.std(x, ddof=1, offsets=offsets, skip_nan=skip_nan)
    np.testing.assert_allclose(found, wanted, 1e-13, strict=True)


@pytest.mark.parametrize(
    ("x", "ddof", "wanted"),
    [
        ([], 0, np.nan),
        ([], -1, np.nan),
        ([3], 0, 0.0),
        ([3], 1, np.nan),
        ([1, 3], 2, np.nan),
        ([1, 3], 1.5, 4.0),
        ([0.1] * 1001, 0, 0.0),
        ([1, np.inf], 0, np.nan),
        ([1e200, -1e200], 0, np.inf),
        ([-(2**63), 2**63 - 1], 0, 2.0**126),
        (np.array([60000, 60032], "f2"), 0, np.float16(256)),
    ],
)
def test_edges_have_their_true_values(x, ddof, wanted):
    np.testing.assert_array_equal(akd.var(x, ddof=ddof), wanted, strict=True)


@pytest.mark.parametrize(
    ("x", "options", "words"),
    [
        ([1, 2], {"ddof": np.nan}, "ddof is nan"),
        ([1, 2], {"ddof": True}, "ddof is True"),
        (np.array([1, 2], "M8[D]"), {}, "var does not take the dtype datetime64"),
        ([[1, 2]], {"offsets": [0, 2], "axis": -1}, "no axis"),
    ],
)
def test_a_mistake_is_named(x, options, words):
    with pytest.raises(akd.Error, match=words):
        akd.var(x, **options)
