"""No argument is accepted and ignored, read by its truth alone, or read as something else."""

import inspect

import akd
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst
from numpy.testing import assert_array_equal

X = np.array([3.0, 1.0, 2.0], "f4")
DAYS = np.array([1, 2], "M8[D]")
CODE = akd.Code("OPERATOR(add, f32, a, b) { return a + b; }")
REDUCTIONS = [
    "sum",
    "prod",
    "mean",
    "min",
    "max",
    "argmin",
    "argmax",
    "any",
    "all",
    "count_nonzero",
]

# What each function that has options needs besides.
CALLS = {
    **{getattr(akd, name): [X] for name in REDUCTIONS},
    **dict.fromkeys((akd.sort, akd.argsort, akd.runs, akd.share), (X,)),
    **dict.fromkeys((akd.cumulative_sum, akd.cumulative_prod), (X,)),
    **dict.fromkeys((akd.sort_by_key, akd.searchsorted, akd.matmul), (X, X)),
    **dict.fromkeys((akd.median, akd.var, akd.std, akd.histogram), (X,)),
    **dict.fromkeys((akd.rank, akd.unique, akd.group_by), (X,)),
    akd.isin: [X, X],
    akd.take_along_axis: [X, np.array([0])],
    akd.topk: [X, 1],
    akd.sample: [X],
    akd.quantile: [X, 0.5],
    akd.lexsort: [(X, X)],
    akd.take: [X, np.array([0])],
    akd.scan: [X, "sum"],
    akd.map: ["1"],
    akd.mapreduce: ["1", "sum"],
    akd.nearest: [X[None], X, 1],
    akd.empty: [1],
    akd.put: ["name", X],
    CODE.scan: ["add", X],
}
OPTIONS = [
    pytest.param(function, parameter, id=f"{function.__qualname__}-{parameter.name}")
    for function in CALLS
    for parameter in inspect.signature(function).parameters.values()
    if parameter.default is not parameter.empty
]


def test_every_function_with_options_is_listed():
    functions = {f for f in map(vars(akd).get, akd.__all__) if inspect.isfunction(f)}
    for function in functions - set(CALLS):
        assert all(p.default is p.empty for p in inspect.signature(function).parameters.values())


@pytest.mark.parametrize(("function", "option"), OPTIONS)
def test_nonsense_is_refused_for_every_option(function, option):
    nonsense = ["no", "", {}, object()]
    if isinstance(option.default, bool):
        nonsense += [None, 2, 0.0, [False] * 5]
    elif option.name not in ("stable", "initial", "c"):
        nonsense += [True, False]
    if option.name in ("dtype", "index_dtype"):
        nonsense.remove({})
    for arguments in (CALLS[function], [a.tolist() if a is X else a for a in CALLS[function]]):
        for value in nonsense:
            with pytest.raises(akd.Error):
                function(*arguments, **{option.name: value})


def test_numpys_bools_and_integers_are_options_too():
    assert akd.sort(X, descending=np.True_, axis=np.int8(0), nan_first=0).tolist() == [3, 2, 1]
    assert akd.topk(X, np.int64(1), largest=np.False_, timeout=np.float32(60))[0] == [1]
    assert akd.matmul(X, X, alpha=np.array(2), beta=0) == 28


MISTAKES = [
    (lambda: akd.topk(X, True), "k is True"),
    (lambda: akd.nearest(X[None], X, True), "k is True"),
    (lambda: akd.nearest([[2**24 + 1]], [1], 1), "base has a number that float32"),
    (lambda: akd.nearest([[1]], [1e300], 1), "queries has a number that float32"),
    (lambda: akd.lexsort([X, X], descending=[True]), "1 directions, for 2"),
    (lambda: akd.sort(np.zeros(1, "i4,i4"), order={"f0", "f1"}), "order is {"),
    (lambda: akd.max(X, wrap=True), "wrap is for sum and prod"),
    (lambda: akd.mean(np.ones(1, "m8[s]"), wrap=True), "not mean"),
    (lambda: akd.max(DAYS, dtype="M8[s]"), r"dtype is datetime64\[s\]"),
    (lambda: akd.scan(DAYS, "max", dtype="m8[D]"), r"dtype is timedelta64\[D\]"),
    (lambda: akd.max(DAYS, initial="2000-01-01T12"), "initial has a time that"),
    (lambda: akd.max(DAYS.astype("M8[ns]"), initial="9999"), r"\[ns\] cannot hold"),
    (lambda: akd.max(X, initial="5"), "initial is '5'"),
    (lambda: akd.max(X, initial=1e300), "float32 cannot hold"),
    (lambda: akd.sum(np.ones((2, 2)), offsets=[0, 4], axis=-1), "not both"),
    (lambda: akd.sort(X, offsets=[0, 3], axis=-1.0), "axis is -1.0"),
    (lambda: akd.sort(X, timeout=np.timedelta64(5, "ns")), "timeout is"),
    (lambda: akd.matmul(X, X, beta=2), "no c"),
    (lambda: akd.mapreduce("where(x, x, 1)", "sum", x=X, where=X > 1), "where is neither"),
    (lambda: akd.map("i", shape=-1), "no size may be negative"),
    (lambda: akd.scan(X, ["sum"]), "op is"),
    (lambda: akd.sort(DAYS + 10**6, out=np.empty(2, "M8[ns]")), "the result has a time"),
    (lambda: akd.sort([1, 2], out=np.empty(2, "m8[s]")), "cannot hold a result of int64"),
    (lambda: akd.sort(X, out=np.ma.zeros(3)), "masked array"),
    (lambda: akd.runs(X, out=(None, np.empty(2, int))), "room for 1 runs"),
    (lambda: akd.share(X, device="cpu").__array__(copy=False), "copy is False"),
]


@pytest.mark.parametrize(("call", "words"), MISTAKES, ids=[row[1] for row in MISTAKES])
def test_an_argument_that_would_be_misread_is_refused(call, words):
    with pytest.raises(akd.Error, match=words):
        call()


@given(st.data(), npst.array_shapes(max_dims=3, max_side=4), st.lists(st.booleans(), min_size=1))
def test_each_key_of_a_lexsort_has_its_own_direction(data, shape, directions):
    dtypes = st.sampled_from(["?", "i1", ">i8", "u8", "f2", "f8", ">m8[s]", "M8[D]"])
    keys = [data.draw(npst.arrays(dtypes, shape)) for _ in directions]
    axis, nan_first = data.draw(st.integers(0, len(shape) - 1)), data.draw(st.booleans())
    ranks = []
    for key, descends in zip(keys, directions, strict=True):
        key = key.astype(key.dtype.newbyteorder("="))
        rank = np.unique(key, return_inverse=True)[1].reshape(shape)
        ranks += [np.where(key != key, 0, -rank if descends else rank), (key != key) != nan_first]
    found = akd.lexsort(
        keys, axis=axis, descending=directions, nan_first=nan_first, index_dtype="i4"
    )
    assert_array_equal(found, np.lexsort(ranks, axis))


def test_directions_are_not_read_by_the_truth_of_their_list():
    assert akd.lexsort([[1, 2], [0, 0]], descending=[False, False]).tolist() == [0, 1]
    records = np.array([(1, 1), (2, 1), (1, 2)], "i4,i4")
    found = akd.sort(records, order=["f1", "f0"], descending=[False, True])
    assert found.tolist() == [(2, 1), (1, 1), (1, 2)]


@pytest.mark.parametrize("dtype", ["f8", ">f8", "i2", "m8[s]"])
@pytest.mark.parametrize("step", [1, 2])
def test_a_ragged_scan_in_place_keeps_what_lies_outside_its_rows(dtype, step):
    x = np.arange(1, 9).repeat(step).astype(dtype)[::step]
    other = akd.scan(x, "sum", offsets=[2, 4, 6], out=np.ones(8, dtype))
    assert other.astype(int).tolist() == [0, 0, 3, 7, 5, 11, 0, 0]
    assert akd.scan(x, "sum", offsets=[2, 4, 6], out=x) is x
    assert x.astype(int).tolist() == [1, 2, 3, 7, 5, 11, 7, 8]


def test_results_that_python_puts_together_reach_a_resident_array():
    out = akd.empty((2, 2), np.int64, device="sim")
    assert akd.lexsort([[[2, 1], [1, 2]]], axis=0, out=out).numpy().tolist() == [[1, 0], [0, 1]]
    total = akd.empty((), "m8[s]", device="sim")
    assert akd.sum(np.array([1, 2], "m8[s]"), out=total).numpy() == np.timedelta64(3, "s")
