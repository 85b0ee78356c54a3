import akd
import numpy as np
import pytest


def assert_is_numpys(x, *arguments):
    for found, wanted in zip(
        akd.histogram(x, *arguments), np.histogram(x, *arguments), strict=True
    ):
        np.testing.assert_array_equal(found, wanted, strict=True)


@pytest.mark.parametrize("dtype", ["u1", "i2", "i4", "u8", "f2", "f4", "f8"])
def test_counts_and_edges_are_numpys_to_the_bit(dtype):
    rng = np.random.default_rng(1)
    for _ in range(40):
        # Tenths lie on edges, or just beside them.
        x = (rng.integers(0, 1000, rng.integers(0, 3000)) / 10).astype(dtype)[:: rng.integers(1, 3)]
        bins = int(rng.choice([1, 2, 10, 33, 100]))
        assert_is_numpys(x, bins)
        assert_is_numpys(x, bins, (int(rng.integers(-9, 9)), int(rng.integers(200, 999)) / 10))
        assert_is_numpys(x, np.sort(rng.integers(0, 1000, bins + 1)) / 10)
        assert_is_numpys(x, np.arange(0, 90, 3))


@pytest.mark.parametrize("bins", [7, 5000, 1_100_000])
def test_threads_count_in_any_number_of_bins(bins):
    assert_is_numpys(np.random.default_rng(2).normal(size=(600, 500)).T, bins)


@pytest.mark.parametrize(
    ("x", "bins", "counts", "edges"),
    [
        ([], 2, [0, 0], [0, 0.5, 1]),
        ([3, 3], 2, [0, 2], [2.5, 3, 3.5]),
        ([np.nan, 1, 3], 2, [1, 1], [1, 2, 3]),
        ([np.nan], 1, [0], [0, 1]),
        ([-1.5e308, 1.5e308], 2, [1, 1], [-1.5e308, 0, 1.5e308]),
        ([-np.inf, np.inf, np.nan, 0], [-np.inf, 0, np.inf], [1, 2], [-np.inf, 0, np.inf]),
        ([1, 1, 2], [1, 1, 2, 2], [0, 2, 1], [1, 1, 2, 2]),
        ([2**60, 2**60 + 1, 2**60 + 3], [2**60 + 1, 2**60 + 2], [1], [2**60 + 1, 2**60 + 2]),
    ],
)
def test_edge_cases(x, bins, counts, edges):
    assert [each.tolist() for each in akd.histogram(x, bins)] == [counts, edges]


def test_times_are_counted_between_edges():
    days = np.array(["2024-01-05", "2024-02-01", "NaT", "2024-03-01", "2023-12-31"], "M8[D]")
    months = np.arange("2024-01", "2024-04", dtype="M8[M]")
    assert akd.histogram(days, months)[0].tolist() == [1, 2]


def test_out_gets_both_results():
    for dtype in "f4", "f8":
        out = np.empty(2, "i8"), np.empty(3, dtype)
        counts, edges = akd.histogram(np.array([0, 1, 4], "f4"), 2, out=out)
        assert counts is out[0]
        assert edges is out[1]
        assert (counts.tolist(), edges.tolist()) == ([2, 1], [0, 2, 4])


@pytest.mark.parametrize(
    ("x", "arguments", "words"),
    [
        ([1], (0,), "bins is 0"),
        ([1], ("auto",), "bins is 'auto'"),
        ([1], (2.5,), "bins is 2.5"),
        ([1], ([1],), "two edges or more"),
        ([1], ([0, 2, 1],), "edge 2 is NaN, or below"),
        ([1], ([0, np.nan],), "edge 1 is NaN"),
        ([1], ([0, 2**60, 1],), "edge 2 is"),
        ([1], ([0, 1], (0, 1)), "range is for a number of bins"),
        ([1], (2, (1, 0)), "range is from 1 to 0"),
        ([1], (2, (0, np.inf)), "must be finite"),
        ([1], (2, (0, 1, 2)), "a pair of numbers"),
        ([1, np.inf], (), "has an infinity"),
        (np.array([1], "M8[D]"), (), "must list the edges for times"),
    ],
)
def test_a_mistake_is_named(x, arguments, words):
    with pytest.raises(akd.Error, match=words):
        akd.histogram(x, *arguments)
