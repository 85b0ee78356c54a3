import akd
import numpy as np
import pytest


@pytest.mark.parametrize("dtype", ["u1", "f2", ">i4", "f8", "M8[s]", "U3"])
def test_it_is_numpys_along_any_axis_with_broadcasting(dtype):
    rng = np.random.default_rng(1)
    for _ in range(60):
        shape = rng.integers(1, 9, rng.integers(1, 4))
        axis = int(rng.integers(-len(shape), len(shape)))
        own, listed = (np.where(rng.random(len(shape)) < 0.2, 1, shape) for _ in range(2))
        listed[axis] = rng.integers(12)
        x = rng.integers(100, size=own[::-1]).astype(dtype).T
        indices = rng.integers(-own[axis], own[axis], listed).astype(rng.choice(["i1", "i8"]))
        found, wanted = akd.take_along_axis(x, indices, axis), np.take_along_axis(x, indices, axis)
        np.testing.assert_array_equal(found, wanted.astype(found.dtype), strict=True)


@pytest.mark.parametrize("axis", [None, 0, 1, 2])
def test_an_argsort_gives_the_sort(axis):
    x = np.random.default_rng(2).random((50, 70, 61), "f4")
    taken = akd.take_along_axis(x, akd.argsort(x, axis=axis), axis)
    np.testing.assert_array_equal(taken, np.sort(x, axis), strict=True)


@pytest.mark.parametrize(
    ("indices", "axis", "words"),
    [
        ([[0], [3]], 1, r"indices\[1\] is out of range: a row has 3"),
        ([[0, 0, -3]], 0, r"indices\[2\] is out of range: a row has 2"),
        ([0], 1, "indices has 1 dimension"),
        ([[0]], None, "indices has 2 dimension"),
        ([[0]] * 3, 1, "do not broadcast"),
        ([[0.5]], 1, "must be integers"),
        ([[0] * 3] * 2, 2, "axis is 2"),
    ],
)
def test_a_mistake_is_named(indices, axis, words):
    for form in list, np.array:
        with pytest.raises(akd.Error, match=words):
            akd.take_along_axis(np.ones((2, 3)), form(indices), axis)
