"""Every function on seeded arrays in a GPU's memory gives the bits that it gives on the host."""

import os

import akd
import numpy as np
import pytest
import standin_cupy as cupy

CASES = int(os.environ.get("AKD_EXAMPLES", "6"))
# Each further type costs seconds, to compile its kernels.
DTYPES = np.float32, np.int16


def view_of(random, shape, dtype):
    """Contiguous, or offset, strided, reversed and transposed."""
    if random.random() < 0.3:
        return random.integers(-9, 9, shape).astype(dtype)
    order = random.permutation(len(shape))
    whole = random.integers(-9, 9, [2 * shape[axis] + 1 for axis in order]).astype(dtype)
    cuts = [
        random.choice([slice(1, size + 1), slice(1, None, 2), slice(size, 0, -1)])
        for size in (shape[axis] for axis in order)
    ]
    return whole[tuple(cuts)].transpose(np.argsort(order))


class Case:
    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.dtype = DTYPES[seed % len(DTYPES)]
        self.shape = tuple(int(size) for size in self.random.integers(2, 9, 1 + seed % 3))
        self.axis = int(self.random.integers(len(self.shape)))
        self.x = self.array()
        self.offsets = np.sort(self.random.integers(0, self.x.size + 1, 5)).tolist()

    def array(self, shape=None, dtype=None):
        return view_of(self.random, shape or self.shape, dtype or self.dtype)

    def floats(self, *shape):
        return self.array(shape, np.float32)


def on(function, *arguments, **options):
    return function, arguments, options


CALLS = {
    "sort": lambda c: on(akd.sort, c.x, axis=c.axis, descending=True),
    "flat sort": lambda c: on(akd.sort, c.x, axis=None),
    "ragged argsort": lambda c: on(akd.argsort, c.x, offsets=c.offsets, index_dtype=np.int32),
    "sort_by_key": lambda c: on(akd.sort_by_key, c.x, c.array((*c.shape, 2)), axis=c.axis),
    "topk": lambda c: on(akd.topk, c.x, 2, axis=c.axis),
    "topk with ids": lambda c: on(akd.topk, c.x, 1, ids=c.array(c.shape[-1:], np.int32)),
    "lexsort": lambda c: on(akd.lexsort, [c.x, c.array()], axis=c.axis),
    "lexsort of nine": lambda c: on(akd.lexsort, c.array((9, 50)) // 9),
    "sum": lambda c: on(akd.sum, c.x),
    "ragged sum": lambda c: on(akd.sum, c.x, offsets=c.offsets, initial=3),
    "mean": lambda c: on(akd.mean, c.x, axis=tuple({0, len(c.shape) - 1}), keepdims=True),
    "argmax": lambda c: on(akd.argmax, c.x, axis=c.axis, keepdims=True),
    "scan": lambda c: on(akd.scan, c.x, "max", axis=c.axis, exclusive=True),
    "cumulative_sum": lambda c: on(akd.cumulative_sum, c.x, axis=c.axis, include_initial=True),
    "searchsorted": lambda c: on(akd.searchsorted, np.arange(-9.0, 9)[::2], c.x, "right"),
    "take": lambda c: on(akd.take, c.x, c.array((2, 3), np.int32) % 2 - 1, axis=c.axis),
    "runs": lambda c: on(akd.runs, c.array((60,)) // 9),
    "quantile": lambda c: on(akd.quantile, c.x, [0.3, 1], c.axis),
    "picked quantile": lambda c: on(akd.quantile, c.x, 0.5, (0,), method="lower", keepdims=True),
    "median": lambda c: on(akd.median, c.x, c.axis),
    "ragged median": lambda c: on(akd.median, c.x, offsets=c.offsets),
    "var": lambda c: on(akd.var, c.x, c.axis, ddof=1, keepdims=True),
    "ragged std": lambda c: on(akd.std, c.x, offsets=c.offsets),
    "histogram": lambda c: on(akd.histogram, c.x, 7),
    "histogram in a range": lambda c: on(akd.histogram, c.x, 3, (-4, 5.5)),
    "take_along_axis": lambda c: on(
        akd.take_along_axis, c.x, c.array(dtype=np.int32) % 4 - 2, c.axis
    ),
    "broadcast take_along_axis": lambda c: on(
        akd.take_along_axis, c.array((4, 5, 3)), c.array((1, 2, 3), np.int32) % 5, 1
    ),
    "map": lambda c: on(akd.map, "a * x + y + i", a=3, x=c.x, y=c.array()),
    "mapreduce": lambda c: on(akd.mapreduce, "x * y", "sum", x=c.x, y=c.array()),
    "matmul": lambda c: on(akd.matmul, c.floats(2, 1, 5, 7), c.floats(3, 7, 4), c=c.floats(4)),
    "dot": lambda c: on(akd.matmul, c.floats(7), c.floats(7)),
    "nearest": lambda c: on(
        akd.nearest, c.floats(40, 8), c.floats(3, 8), 4, "l2", ids=c.array((40,), np.int64)
    ),
    "sample": lambda c: on(
        akd.sample, c.floats(2, 3, 40), top_k=np.arange(3), seed=c.array((2, 3), np.int64)
    ),
    "rank": lambda c: on(akd.rank, c.x, c.axis, "min", True),
    "isin": lambda c: on(akd.isin, c.x, c.array((5,))),
    "sum by groups": lambda c: on(akd.sum, c.array((60,)), by=c.array((60,)) // 3),
    "topk by two keys": lambda c: on(
        akd.topk, c.array((60,)), 2, by=[c.array((60,)) // 5, c.array((60,)) // 9]
    ),
    "empty": lambda c: on(akd.topk, np.empty((0, 4), c.dtype), 2),
}


def to_card(argument):
    if isinstance(argument, list) and isinstance(argument[0], np.ndarray):
        return [to_card(each) for each in argument]
    return cupy.asarray(argument) if isinstance(argument, np.ndarray) else argument


def as_tuple(results):
    return results if isinstance(results, tuple) else (results,)


@pytest.mark.parametrize("name", CALLS)
def test_a_function_gives_the_hosts_bits_in_the_callers_library(name):
    for seed in range(CASES):
        function, arguments, options = CALLS[name](Case(seed))
        expected = as_tuple(function(*arguments, **options, device="local"))
        arguments = [to_card(each) for each in arguments]
        options = {key: to_card(each) for key, each in options.items()}
        made = as_tuple(function(*arguments, **options))
        outs = tuple(cupy.empty(each.shape, each.dtype) for each in expected)
        filled = as_tuple(function(*arguments, **options, out=outs if outs[1:] else outs[0]))
        for right, new, out, returned in zip(expected, made, outs, filled, strict=True):
            assert returned is out
            np.testing.assert_array_equal(new.get(), right, f"seed {seed}", strict=True)
            np.testing.assert_array_equal(out.get(), right, f"seed {seed}", strict=True)


def test_a_histograms_given_edges_stay_on_the_host():
    x, bins = Case(2).x, np.array([-9, -1, 0.5, 8])
    counts, edges = akd.histogram(cupy.asarray(x), bins)
    np.testing.assert_array_equal(counts.get(), np.histogram(x, bins)[0], strict=True)
    np.testing.assert_array_equal(edges, bins, strict=True)


def test_a_histogram_of_an_infinity_is_a_fault():
    x = cupy.asarray(np.array([1, np.inf], np.float32))
    akd.histogram(x)
    with pytest.raises(akd.ArgumentError, match="has an infinity"):
        akd.synchronize(x)
