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
        (0.5, {"offsets": [0, 2], "keepdims": True}, "no axis or keepdims"),
        (0.5, {"offsets": [0, 2, 2], "method": "lower"}, "row 1 is empty, and i64 has no NaN"),
    ],
)
def test_a_mistake_is_named(q, options, words):
    with pytest.raises(akd.Error, match=words):
        akd.quantile([1, 2, 3], q, **options)


def ragged_rows(rng, lengths, dtype):
    offsets = np.cumsum([3, *lengths])
    return (rng.normal(50, 15, offsets[-1] + 2).clip(0)).astype(dtype), offsets


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "i4", "u8", "f2", "f4", "f8"])
def test_a_median_is_numpys_to_the_bit(dtype):
    rng = np.random.default_rng(1)
    for shape in [(1,), (2,), (1000,), (70_001,), (300, 4), (3, 66_000), (40, 300, 2)]:
        x = (rng.random(shape) ** 3 * (2 if dtype == "?" else 100)).astype(dtype)
        for view in x, x.T:
            for axis in None, 0, -1:
                found, wanted = akd.median(view, axis), np.median(view, axis)
                np.testing.assert_array_equal(found, wanted, strict=True)


LONG_ROWS = {
    "normal": lambda rng, n: rng.normal(size=n),
    "sorted": lambda rng, n: np.arange(n, dtype="f4"),
    "constant": lambda rng, n: np.full(n, 7),
    "few values": lambda rng, n: rng.zipf(1.5, n).clip(0, 99).astype("u1"),
    "mostly zero": lambda rng, n: np.where(rng.random(n) < 0.6, 0, rng.normal(size=n)),
    "periodic": lambda rng, n: np.arange(n) % 1024,
    "mostly NaN": lambda rng, n: np.where(rng.random(n) < 0.999, np.nan, rng.normal(size=n)),
    "one NaN": lambda rng, n: np.where(np.arange(n) == n // 3, np.nan, rng.normal(size=n)),
    "strided": lambda rng, n: rng.random(2 * n, "f4")[::-2],
}


@pytest.mark.parametrize("kind", LONG_ROWS)
def test_long_rows_are_exact_whatever_a_sample_shows(kind):
    rng = np.random.default_rng(2)
    for length in 70_000, 1_500_000:
        x = LONG_ROWS[kind](rng, length)
        numbers = np.sort(x[x == x])
        for q in [0.5], [1, 0, 0.999, 0.5, 0.5001, 0.25], rng.random(16), rng.random(17):
            wanted = numbers[np.ceil(np.multiply(q, len(numbers) - 1)).astype(int)]
            found = akd.quantile(x, q, method="higher", skip_nan=True)
            np.testing.assert_array_equal(found, wanted, strict=True)
        assert np.isnan(akd.median(x)) == (len(numbers) < length)


def test_a_rank_that_its_bracket_misses_is_found_again():
    """Each row has a sample of its own, and one bracket in some thousands misses."""
    row = np.random.default_rng(3).random(66_000, "f4")
    q = np.linspace(0.3, 0.7, 4)
    found = akd.quantile(np.broadcast_to(row, (1500, len(row))), q, axis=1, method="lower")
    assert (np.quantile(row, q, method="lower") == found.T).all()


@pytest.mark.parametrize("skip_nan", [False, True])
@pytest.mark.parametrize("dtype", ["i2", "f8"])
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_ragged_rows_of_any_mix_of_lengths(dtype, skip_nan):
    rng = np.random.default_rng(4)
    lengths = rng.permutation([0, 0, 1, 2, 129, 257, 5000, 65_536, 65_537, *rng.poisson(5, 300)])
    x, offsets = ragged_rows(rng, lengths, dtype)
    if dtype == "f8":
        x[rng.random(len(x)) < 0.1] = np.nan
    rows = [row if len(row) else [np.nan] for row in np.split(x, offsets)[1:-1]]
    quantile, median = (np.nanquantile, np.nanmedian) if skip_nan else (np.quantile, np.median)
    for q in 0.3, [0.9, 0.1], rng.random(20):
        wanted = np.transpose([quantile(row, q) for row in rows])
        found = akd.quantile(x, q, offsets=offsets, skip_nan=skip_nan)
        np.testing.assert_array_equal(found, wanted, strict=True)
    found = akd.median(x, offsets=offsets, skip_nan=skip_nan)
    np.testing.assert_array_equal(found, [median(row) for row in rows], strict=True)


def test_the_median_of_durations_is_numpys():
    ticks = np.random.default_rng(5).integers(-9, 9, (50, 4)).astype("m8[s]")
    ticks[0, 0] = "NaT"
    np.testing.assert_array_equal(akd.median(ticks, 1), np.median(ticks, 1), strict=True)
    assert akd.median(ticks[0], skip_nan=True) == np.median(ticks[0, 1:])
    assert akd.median(np.array([2**63 - 1, 2**63 - 3], "m8[ns]")).view("i8") == 2**63 - 2


def test_a_median_of_huge_values_does_not_overflow():
    assert akd.median([1.5e308, 1.7e308]) == 1.6e308


def test_quantiles_and_variances_by_groups_are_those_of_each_group():
    rng = np.random.default_rng(6)
    keys, x = rng.zipf(2, 150_000).clip(0, 40), rng.normal(size=150_000)
    groups = [x[keys == key] for key in np.unique(keys)]
    assert akd.median(x, by=keys).tolist() == [np.median(each) for each in groups]
    assert akd.var(x, by=keys).tolist() == [akd.var(each) for each in groups]
    found = akd.quantile(x, [0.1, 0.9], by=akd.group_by(keys))
    assert found.T.tolist() == [np.quantile(each, [0.1, 0.9]).tolist() for each in groups]
