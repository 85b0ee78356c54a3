"""Expressions on arrays of any layouts that broadcast, and their reductions along axes."""

import tracemalloc

import akd
import numpy as np
import pytest
from numpy.testing import assert_array_equal

# A GPU compiles each text for each set of types, so there are few of both.
TEXTS = ["x * y - z", "where(z, x, y) + i"]
TYPES = [("f4", "f8", "i2"), ("i1", "i2", "?"), ("i8", "i4", "u1")]
SIZES = [1, 1, 2, 2, 3, 5, 7, 16, 33, 130, 300, 700, 2500]
REDUCTIONS = ["sum", "mean", "min", "max", "argmin", "argmax", "any", "all", "count_nonzero"]


def random_shape(random, most):
    while np.prod(shape := random.choice(SIZES, random.integers(1, 6)), dtype=float) > most:
        continue
    return tuple(shape.tolist())


def random_operand(random, shape, dtype):
    """A view that broadcasts to the shape: transposed, reversed or with gaps."""
    own = [1 if random.random() < 0.3 else size for size in shape]
    own = own[random.integers(len(own)) :] if random.random() < 0.3 else own
    order = random.permutation(len(own)) if random.random() < 0.3 else np.arange(len(own))
    steps = random.choice([1, 1, 1, 1, 1, -1, 2], len(own))
    whole = random.normal(0, 4, [own[axis] * abs(steps[axis]) for axis in order]).astype("f4")
    view = (abs(whole) if dtype[0] == "u" else whole).astype(dtype).transpose(np.argsort(order))
    return view[tuple(slice(None, None, step) for step in steps)]


def random_case(seed, device):
    random = np.random.default_rng(seed)
    shape = random_shape(random, 3000 if device == "sim" else 100_000)
    text, types = (TEXTS[1], TYPES[0]) if device == "sim" else (TEXTS[seed % 2], TYPES[seed % 3])
    variables = {
        name: random_operand(random, shape, t) for name, t in zip("xyz", types, strict=True)
    }
    shape = np.broadcast_shapes(*(each.shape for each in variables.values()))
    index = np.arange(np.prod(shape)).reshape(shape)
    return random, text, variables, eval(text, vars(np), {**variables, "i": index})


CASES = {"local": 400, "cpu": 60, "sim": 30}


@pytest.mark.skipif(np.__version__ < "2", reason="needs NumPy 2's type rules")
@pytest.mark.parametrize("device", CASES)
def test_a_map_broadcasts_as_numpy_does(device):
    for seed in range(CASES[device]):
        _, text, variables, expected = random_case(seed, device)
        result = akd.map(text, device=device, **variables)
        assert_array_equal(result, expected, f"seed {seed}", strict=True)


def random_rows(random, op, mapped):
    choice = random.random()
    if choice < 0.15:
        offsets = np.sort(random.integers(0, mapped.size + 1, random.choice([1, 3, 200])))
        return {"offsets": offsets, "initial": None if op not in ("min", "max") else 1}
    axes = random.permutation(mapped.ndim)[: random.integers(mapped.ndim + 1)].tolist()
    axis = int(random.integers(-mapped.ndim, mapped.ndim))
    axis = None if choice < 0.25 else tuple(axes) if choice < 0.5 and op[:3] != "arg" else axis
    return {"axis": axis, "keepdims": bool(random.integers(2))}


@pytest.mark.skipif(np.__version__ < "2", reason="needs NumPy 2's type rules")
@pytest.mark.parametrize("device", CASES)
def test_a_mapreduce_along_axes_has_the_bits_of_the_reduced_map(device):
    for seed in range(2 * CASES[device]):
        random, text, variables, mapped = random_case(seed, device)
        op = "sum" if seed % 5 < 2 else str(random.choice(REDUCTIONS))
        rows = random_rows(random, op, mapped)
        result = akd.mapreduce(text, op, device=device, **rows, **variables)
        expected = getattr(akd, op)(np.ascontiguousarray(mapped), **rows)
        assert type(result) is type(expected)
        assert_array_equal(result, expected, f"seed {seed}", strict=True)
        if "axis" in rows:
            wide = mapped.astype("f8") if op in ("sum", "mean") else mapped
            assert np.allclose(result, getattr(np, op)(wide, **rows), 1e-6), f"seed {seed}"


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("shape", [(70_000, 3), (1500, 100), (1100, 300), (3, 70_000)])
@pytest.mark.parametrize("text", ["x * y", "x**y + exp(x) * sin(y) + x % y"])
def test_rows_that_take_many_steps_keep_those_bits(text, shape, axis):
    random = np.random.default_rng(0)
    x, y = random.random(shape), random.random(shape[1]) + 1
    for op in ("sum", "argmax"):
        expected = getattr(akd, op)(akd.map(text, x=x, y=y), axis=axis)
        assert_array_equal(akd.mapreduce(text, op, axis=axis, x=x, y=y), expected, strict=True)


@pytest.mark.parametrize("device", ["local", "cpu"])
def test_no_array_is_copied_to_the_maps_size(device):
    """Each pair of 6,000 points would take 144 MB."""
    points = np.random.default_rng(0).random((6000, 2), "f4")[:, 0]
    tracemalloc.start()
    with akd.profile() as jobs:
        nearest = akd.mapreduce(
            "abs(x - y)", "argmin", axis=1, x=points[:, None], y=points, device=device
        )
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_array_equal(points[nearest], points)
    assert peak + jobs[0].workspace_bytes < 16 << 20


@pytest.mark.parametrize("dtype", ["u1", "f4", "i8"])
@pytest.mark.parametrize("shape", [(700, 301), (3, 50, 2100), (5, 20_000)])
def test_a_transposed_array_beside_one_in_c_order(shape, dtype):
    x, y = np.random.default_rng(0).integers(0, 99, (2, *shape)).astype(dtype)
    turned = np.swapaxes(np.swapaxes(y, -1, -2).copy(), -1, -2)
    assert_array_equal(akd.map("x - y", x=x, y=turned), x - y, strict=True)
    for axis in (None, -1, -2):
        result = akd.mapreduce("x - y", "argmax", axis=axis, x=x, y=turned)
        assert_array_equal(result, (x - y).argmax(axis))


def test_fortran_order_is_kept_beside_a_broadcast_array():
    x, y = np.asfortranarray(np.arange(12.0).reshape(3, 4)), np.arange(4.0)
    result = akd.map("x - y", x=x, y=y)
    assert result.flags.f_contiguous
    assert_array_equal(result, x - y)


def test_more_axes_than_libakd_has_room_for():
    x = np.arange(2**10).reshape((2,) * 10)
    y = x[0, :, :1]
    assert_array_equal(akd.map("x * y", x=x, y=y), x * y, strict=True)
    for axis in (None, 3, (1, 8), ()):
        result = akd.mapreduce("i * y", "sum", axis=axis, keepdims=True, x=x, y=y)
        assert_array_equal(result, np.sum(x * y, axis, keepdims=True), strict=True)


def test_the_most_variables_and_axes_fit_one_request():
    arrays = {f"a{at}": np.arange(2).reshape((2,) + (1,) * at) for at in range(8)}
    variables = {**arrays, **{f"s{at}": -(2**62) + at for at in range(24)}}
    text = " ^ ".join(variables).ljust(1900)
    assert_array_equal(akd.map(text, device="cpu", **variables), eval(text, variables))


def test_shape_outputs_and_arrays_of_no_elements():
    assert akd.map("x + i", shape=(2, 2), x=[10, 20]).tolist() == [[10, 21], [12, 23]]
    assert akd.mapreduce("i", "sum", shape=(2, 3), axis=0).tolist() == [3, 5, 7]
    assert akd.map("x + y", x=np.ones((0, 1)), y=np.ones(3)).shape == (0, 3)
    assert akd.mapreduce("x + y", "sum", axis=0, x=np.ones((0, 1)), y=[1, 2]).tolist() == [0, 0]
    x = np.arange(6.0).reshape(2, 3)
    assert akd.map("x - y", x=x, y=x[:, :1], out=x).tolist() == [[0, 1, 2], [0, 1, 2]]
    out = np.empty((2, 1))
    assert akd.mapreduce("x * x", "sum", axis=1, keepdims=True, x=x, out=out) is out
    assert out.tolist() == [[5], [5]]


def test_views_of_a_resident_array_stay_on_its_device():
    x, y, z = (np.arange(6).reshape(2, 3).astype(dtype) for dtype in TYPES[0])
    resident = akd.share(x, device="sim")
    akd.map("x + 1", x=resident, out=resident)
    result = akd.mapreduce(TEXTS[1], "sum", axis=0, x=resident, y=y[0], z=z[:, :1])
    assert_array_equal(result, (np.where(z[:, :1], x + 1, y[0]) + y).sum(0))


def test_misaligned_and_byte_swapped_arrays_broadcast_too():
    records = np.array([(1, 2.5), (3, 4.5)], [("tag", "u1"), ("value", "f8")])
    swapped = np.array([[10], [20]], ">i4")
    assert akd.map("x + y", x=records["value"], y=swapped).tolist() == [[12.5, 14.5], [22.5, 24.5]]


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"y": [1, 2]}, ValueError, r"y has the shape \(2,\), which cannot be .* \(2, 3\)"),
        ({"y": [1, 2], "axis": (0, 1)}, ValueError, r"y has the shape \(2,\), which cannot"),
        ({"shape": 3}, ValueError, r"x has the shape \(2, 3\), but shape is \(3,\)"),
        ({"axis": 2}, IndexError, "axis is 2"),
        ({"axis": (0, 0)}, ValueError, "names one twice"),
        ({"axis": 1, "offsets": [0, 1]}, ValueError, "offsets"),
        ({"keepdims": True, "offsets": [0, 1]}, ValueError, "no axis or keepdims"),
        ({"offsets": [0, 7]}, ValueError, "outside the input's 6 elements"),
        ({"offsets": [0, 2, 2]}, ValueError, "row 1 is empty, so its max of i64 needs `initial`"),
        ({"y": np.broadcast_to(1, (2**39, 1, 1))}, ValueError, r"2\^40 elements"),
    ],
)
def test_a_wrong_shape_or_axis_is_named(options, error, words):
    with pytest.raises(error, match=words):
        akd.mapreduce("x + y", "max", **{"x": np.ones((2, 3), "i1"), "y": np.int64(1), **options})


def test_a_mapreduce_by_groups():
    x, key = np.arange(6.0), np.array([2, 1, 2, 1, 1, 2])
    assert akd.mapreduce("x * x", "sum", x=x, by=key).tolist() == [26, 29]
