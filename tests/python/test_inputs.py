"""Arrays as they really come, and the errors for those that will not do."""

import array
import ctypes
import doctest
import gc
import pickle
import sys
import tracemalloc

import akd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal


def assert_is(actual, values, dtype):
    assert_array_equal(actual, np.array(values, dtype), strict=True)


@pytest.mark.parametrize(
    "module",
    [
        akd,
        akd._expressions,
        akd._lexsort,
        akd._matmul,
        akd._nearest,
        akd._ordering,
        akd._scans,
        akd._search,
        akd._sharing,
    ],
)
def test_the_docstrings_examples_hold(module):
    outcome = doctest.testmod(module, extraglobs={"sort": akd.sort, "np": np})
    assert outcome.attempted
    assert not outcome.failed


def test_lists_buffers_and_mapped_files_are_arrays(tmp_path):
    assert_is(akd.sort([3, 1.5]), [1.5, 3], "f8")
    assert_is(akd.sort(range(2, -1, -1)), [0, 1, 2], "i8")
    assert_is(akd.sort(array.array("h", [2, -1])), [-1, 2], "i2")
    assert_is(akd.sort(b"ba"), [97, 98], "u1")
    assert_is(akd.sort([]), [], "f8")
    np.save(tmp_path / "x.npy", np.array([2, 3, 1], ">f4"))
    assert_is(akd.sort(np.load(tmp_path / "x.npy", mmap_mode="r"), device="cpu"), [1, 2, 3], "f4")


def test_a_0d_array_is_a_row_of_one():
    assert akd.sum(np.array(5, "i1")) == 5
    assert type(akd.max(np.float32(2))) is np.float32
    assert akd.max(np.array(2.5), keepdims=True).shape == ()
    assert_is(akd.argsort(np.array(5)), [0], "i8")


def test_dates_keep_their_unit_and_nat_acts_as_nan():
    days = np.array(["2024-03-01", "NaT", "1969-12-31"], "M8[D]")
    assert_is(akd.sort(days, descending=True), days[[0, 2, 1]], days.dtype)
    assert akd.max(days, skip_nan=True) == days[0]
    assert np.isnat(akd.min(days))
    assert akd.min(days[:0], initial=days[0]) == days[0]


def test_durations_add_up():
    waits = np.array([[3, "NaT"], [4, 8]], "m8[s]")
    assert_is(akd.sum(waits, axis=0), [7, "NaT"], "m8[s]")
    assert akd.sum(waits, skip_nan=True) == np.timedelta64(15, "s")
    assert_is(akd.mean(waits, axis=1, skip_nan=True, keepdims=True), [[3], [6]], "m8[s]")


def test_pandas_columns_of_every_numeric_kind():
    assert_is(akd.sort(pd.Series([2, 1], index=[5, 6])), [1, 2], "i8")
    ordered = akd.sort(pd.Series([None, 2, 1], dtype="Int16"))
    pd.testing.assert_series_equal(ordered, pd.Series([1, 2, None], [2, 1, 0], "Int16"))
    assert akd.sum(pd.Series([True, None, True], dtype="boolean"), skip_nan=True) == 2
    assert_is(akd.max(pd.DataFrame({"a": [1, 4], "b": [3, 2]}), axis=0), [4, 3], "i8")
    zoned = pd.Series(pd.to_datetime(["2024-01-01 12:00", None])).dt.tz_localize("Etc/GMT-2")
    assert akd.max(zoned, skip_nan=True) == np.datetime64("2024-01-01T10:00")
    with pytest.raises(ValueError, match="would round"):
        akd.share(pd.Series([2**53 + 1, None], dtype="Int64"))


class Tensor:
    """Offers an array by DLPack alone, as another library would."""

    def __init__(self, array, device=1, as_bfloat16=False):
        self.array, self.device, self.as_bfloat16 = array, device, as_bfloat16

    def __dlpack_device__(self):
        return self.device, 0

    def __dlpack__(self, stream=None):
        capsule = self.array.__dlpack__()
        if self.as_bfloat16:
            get = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
            tensor = get(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
            ctypes.c_uint8.from_address(tensor + 20).value = 4
        return capsule


def test_host_tensors_come_by_dlpack_and_bfloat16_comes_back_as_float32():
    assert_is(akd.sort(Tensor(np.array([4, 3, 2, 1], "i2")[::2])), [2, 4], "i2")
    bits = (np.array([1.5, -2, 256, 1], "f4").view("u4") >> 16).astype("u2")
    tensor = Tensor(bits, as_bfloat16=True)
    assert_is(akd.sort(tensor), [-2, 1, 1.5, 256], "f4")
    assert_is(akd.topk(tensor, 1)[0], [256], "f4")
    assert_is(akd.sum(tensor), 256.5, "f4")
    assert_is(akd.min(tensor, initial=-3.0), -3, "f4")


def test_out_may_be_the_input_strided_or_wider():
    x = np.array([3, 1, 2], "i4")
    assert akd.sort(x, out=x) is x
    assert_is(x, [1, 2, 3], "i4")
    wide = np.zeros(6)
    akd.sort(x, descending=True, out=wide[::2])
    assert_is(wide, [3, 0, 2, 0, 1, 0], "f8")
    indices = np.zeros(2, "i4")
    assert akd.topk(x, 2, out=(None, indices))[1] is indices
    assert_is(indices, [2, 1], "i4")
    total = np.zeros((1,), "i2")
    assert akd.sum(x, keepdims=True, out=total) is total
    assert_is(total, [6], "i2")


def test_dtype_and_initial():
    assert_is(akd.sum([2**62] * 4, dtype="f8"), 2.0**64, "f8")
    assert_is(akd.sum([1.9, 2.9], dtype="i4"), 3, "i4")
    assert_is(akd.sum([100, 100], dtype="i1", wrap=True), -56, "i1")
    assert_is(akd.prod(np.array([2, 3], "u1"), initial=1000), 6000, "u8")
    assert akd.argmax([1, 2], initial=5) == -1
    assert_is(akd.min([4, 3], offsets=[0, 0, 2], initial=9), [9, 3], "i8")


def test_rows_of_values_travel_with_their_keys():
    points = np.arange(6.0).reshape(3, 2)
    assert_is(akd.sort_by_key([2, 0, 1], points)[1], points[[1, 2, 0]], "f8")


X = np.arange(6).reshape(2, 3)
MISTAKES = [
    (lambda: akd.sort(X, axis=2), np.exceptions.AxisError, "axis is 2"),
    (lambda: akd.sum(X, axis=(0, -3)), np.exceptions.AxisError, "axis is"),
    (lambda: akd.sum(X, axis=(0, 0)), ValueError, "twice"),
    (lambda: akd.sort(X, axis=1.0), TypeError, "axis is 1.0"),
    (lambda: akd.topk(X, 4), ValueError, "k is 4, but a row has only 3"),
    (lambda: akd.topk(X, 2**70), ValueError, "k is"),
    (lambda: akd.topk(X, 1.5), TypeError, "k is 1.5"),
    (lambda: akd.topk(X, 1, ids=[1, 2]), ValueError, "ids has the shape"),
    (lambda: akd.topk(X, 1, ids=["a", "b", "c"]), TypeError, "ids must be integers"),
    (lambda: akd.sum(["a"]), TypeError, "list of str"),
    (lambda: akd.sort(np.array([1j])), TypeError, "dtype is complex128"),
    (lambda: akd.sort([1j]), TypeError, "list of complex"),
    (lambda: akd.sort([2**70]), TypeError, "up to 64 bits"),
    (lambda: akd.sort([[1], [1, 2]]), ValueError, "cannot be read"),
    (lambda: akd.sort(np.ma.array([1, 2], mask=[0, 1])), TypeError, "masked array"),
    (lambda: akd.sort(Tensor(X, device=2)), TypeError, "GPU's memory"),
    (lambda: akd.sort(X, offsets=[0, 7]), ValueError, r"offsets\[1\] is 7"),
    (lambda: akd.sort(X, offsets=[0.0, 2.5]), TypeError, "offsets must be integers"),
    (lambda: akd.sort(X, offsets=[0, 2], axis=0), ValueError, "not both"),
    (lambda: akd.sort(X, out=np.empty(6, int)), ValueError, "out has the shape"),
    (lambda: akd.sort(X, out=np.empty((2, 3), "i1")), TypeError, "cannot hold"),
    (lambda: akd.sort(X, out=np.broadcast_to(0, (2, 3))), ValueError, "read-only"),
    (lambda: akd.argsort(X, index_dtype="i2"), TypeError, "index_dtype is int16"),
    (lambda: akd.sort_by_key(X, [1, 2]), ValueError, "values has the shape"),
    (lambda: akd.min([]), ValueError, "needs `initial`"),
    (lambda: akd.argmin([np.nan], skip_nan=True), ValueError, "skip_nan skips all"),
    (lambda: akd.sum([2**62] * 2), OverflowError, "wrap"),
    (lambda: akd.sum([1], initial=0.5), ValueError, "initial is 0.5"),
    (lambda: akd.max(np.ones(1, "u1"), initial=-1), (OverflowError, ValueError), "initial is -1"),
    (lambda: akd.sum(np.zeros(1, "M8[D]")), TypeError, "sum does not take"),
    (lambda: akd.sort(X, device="abacus"), akd.DeviceError, "not a device"),
    (lambda: akd.sort(X, device="cpu\0x"), akd.Error, "device"),
    (lambda: akd.sort(X, timeout=-1), ValueError, "timeout is -1"),
    (lambda: akd.empty(2**60, "u1"), MemoryError, "more than this machine"),
    (lambda: akd.empty(1, object), TypeError, "cannot be shared"),
]


@pytest.mark.parametrize(("call", "kind", "words"), MISTAKES, ids=[row[2] for row in MISTAKES])
def test_a_mistake_raises_an_akd_error_that_names_it(call, kind, words):
    with pytest.raises(kind, match=words) as raised:
        call()
    assert isinstance(raised.value, akd.Error)
    copy = pickle.loads(pickle.dumps(raised.value))
    assert (str(copy), copy.code) == (str(raised.value), raised.value.code)


def test_calls_keep_no_reference():
    x, out = np.arange(5.0), np.empty(5)
    gc.collect()
    before, dtypes = (sys.getrefcount(x), sys.getrefcount(out)), sys.getrefcount(x.dtype)
    for _ in range(50):
        akd.sort(x, out=out), akd.topk(x, 2), akd.sum(x, initial=1), akd.sort_by_key(x, x)
        akd.lexsort((x, x)), akd.searchsorted(x, x), akd.map("x", x=x), akd.sort(x, descending=1)
        with pytest.raises(ValueError, match="k is 9"):
            akd.topk(x, 9)
    gc.collect()
    assert (sys.getrefcount(x), sys.getrefcount(out)) == before
    # The whole process shares the dtype, but a miscount in any call would come to 50.
    assert abs(sys.getrefcount(x.dtype) - dtypes) < 25


def test_calls_release_no_reference_that_they_do_not_hold():
    # Python 3.10 and 3.11 count references to these, and die when a count reaches 0.
    tensors = Tensor(np.ones(1, "u2")), Tensor(np.ones(1, "u2"), as_bfloat16=True)
    before = [sys.getrefcount(each) for each in (None, True, False)]
    for _ in range(1100):
        with akd.profile():
            akd.sort(tensors[0]), akd.sort(tensors[1])
    after = [sys.getrefcount(each) for each in (None, True, False)]
    assert max(np.subtract(before, after)) < 500


@pytest.mark.parametrize("dtype", ["i2", "u4", "i8", "f2", "f4", "f8", "M8[s]"])
def test_a_long_byte_swapped_array_is_reduced_and_taken_from_with_no_copy(dtype, tmp_path):
    native = (np.random.default_rng(0).random((701, 1001)) * 100).astype(dtype)
    swapped = native.astype(native.dtype.newbyteorder())
    names = ["min", "max", "argmin", "argmax", "any", "all", "count_nonzero"]
    names += [] if dtype == "M8[s]" else ["sum", "mean"]
    calls = [getattr(akd, name) for name in names]
    calls.append(lambda x: akd.max(x.ravel(), axis=0, initial=native[0, 0], skip_nan=True))
    calls.append(lambda x: akd.take(x, np.array([5, -1]), axis=1))
    swapped.tofile(tmp_path / "x")
    mapped = np.memmap(tmp_path / "x", swapped.dtype)
    tracemalloc.start()
    results = [call(swapped) for call in calls]
    assert dtype == "M8[s]" or akd.max(mapped) == native.max()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < native.nbytes / 4
    for call, result in zip(calls, results, strict=True):
        assert_array_equal(result, call(native), strict=True)
