import akd
import numpy as np
import pytest

METHODS = ["linear", "lower", "higher", "nearest", "midpoint"]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("dtype", ["u1", "i4", "i8", "f8"])
def test_quantiles_are_numpys_along_any_axes(method, dtype):
    rng = np.random.default_rng(METHODS.index(method))
    for axis in [None, 0, 1, -1, (0, 2), (1, 2), ()]:
        x = (rng.random(rng.integers(1, 12, 3)) * 100).astype(dtype)[:, ::-1]
        for q in [0.5, 1, [], [0, 0.25, *rng.random(3), 1]]:
            keepdims = bool(rng.integers(2))
            found = akd.quantile(x, q, axis, method=method, keepdims=keepdims)
            wanted = np.quantile(x, np.float64(q), axis, method=method, keepdims=keepdims)
            np.testing.assert_array_equal(found, wanted, strict=True)


@pytest.mark.parametrize(
    ("x", "q", "wanted"),
    [
        ([1, np.nan, 2], 0, np.nan),
        ([], 0.5, np.nan),
        ([np.inf, np.inf], 0.5, np.inf),
        ([-np.inf, 1], 0.25, -np.inf),
        ([-1.5e308, 1.5e308], 0.5, 0.0),
        (np.array([-128, 127], "i1"), 0.5, -0.5),
        (np.array([1, 2], "f4"), [0.5], np.array([1.5], "f4")),
    ],
)
def test_edges_have_their_true_values(x, q, wanted):
    np.testing.assert_array_equal(akd.quantile(x, q), wanted, strict=True)


def test_times_are_picked_and_not_interpolated():
    days = np.array(["2024-03-01", "2024-01-01", "2024-02-01"], "M8[D]")
    assert akd.quantile(days, 0.5, method="lower") == days[2]
    assert np.isnat(akd.quantile(np.append(days, np.datetime64("NaT", "D")), 0, method="lower"))
    with pytest.raises(akd.DTypeError, match="cannot be interpolated"):
        akd.quantile(days, 0.5)


@pytest.mark.parametrize(
    ("q", "options", "words"),
    [
        (50, {}, r"quantiles\[0\] is 50"),
        ([0, np.nan], {}, r"quantiles\[1\] is nan"),
        ("half", {}, "q"),
        ([[0.5]], {}, "a number or a vector"),
        (0.5, {"method": "cubic"}, "method"),
        (0.5, {"axis": 1}, "axis"),
    ],
)
def test_a_mistake_is_named(q, options, words):
    with pytest.raises(akd.Error, match=words):
        akd.quantile([1, 2, 3], q, **options)
