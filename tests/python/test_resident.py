"""Resident arrays, named arrays and profiles."""

import pickle
import threading

import akd
import numpy as np
import pytest
from numpy.testing import assert_array_equal

X = np.random.default_rng(0).permutation(600).astype(np.uint32)


@pytest.mark.parametrize("device", ["sim", "cpu"])
def test_a_resident_array_is_any_operand(device):
    x = akd.share(X, device=device)
    order = akd.empty(600, np.uint32, device=device)
    assert akd.argsort(x, out=order) is order
    assert_array_equal(akd.sort_by_key(x, order)[1], np.argsort(X)[np.argsort(X)])
    assert akd.sort(x, out=x) is x
    assert akd.max(x[:10]) == 9
    assert_array_equal(akd.max(x.reshape(3, 200), axis=1, keepdims=True), [[199], [399], [599]])
    total = akd.empty((1,), np.uint64, device=device)
    akd.sum(x, keepdims=True, out=total)
    assert total.numpy() == [X.sum()]
    best = akd.empty((3, 1), np.int64, device=device)
    akd.topk(x.reshape(3, 200), 1, ids=np.arange(200) * 2, out=(None, best))
    assert_array_equal(best, [[398]] * 3)
    assert_array_equal(x, np.arange(600))


def test_a_running_sum_with_its_initial_goes_to_a_resident_array():
    out = akd.empty((2, 3), np.float64, device="sim")
    assert akd.cumulative_sum([[1, 2], [3, 4]], axis=1, include_initial=True, out=out) is out
    assert_array_equal(out, [[0, 1, 3], [0, 3, 7]])


def test_python_reads_what_the_device_wrote_wherever_it_must_copy():
    x = akd.share(X, device="sim")
    akd.sort(x, out=x)
    assert akd.sum(x[:4], dtype=float) == 6
    akd.sort(x, out=x, descending=True)
    assert_array_equal(akd.sort_by_key([1, 0], x[:4:2])[1], [597, 599])
    akd.sort(x, out=x)
    assert_array_equal(akd.max(x[:8].reshape(2, 2, 2), axis=(0, 2)), [5, 7])
    akd.sort(x, out=x, descending=True)
    assert_array_equal(pickle.loads(pickle.dumps(x))[:2], [599, 598])


def test_what_numpy_gave_does_not_change():
    x = akd.share(X, device="cpu")
    before = x.numpy()
    akd.sort(x, out=x)
    assert_array_equal(before, X)


def test_mistakes_with_resident_arrays_are_named():
    with pytest.raises(akd.DeviceError, match="not a device"):
        akd.share(X, device="gpu")
    x = akd.share(X, device="sim")
    with pytest.raises(TypeError, match="contiguous"):
        akd.sort(X[:300], out=x[::2])
    with pytest.raises(TypeError, match="slices"):
        x[[1, 2]]


@pytest.mark.parametrize(
    "x",
    [
        np.arange(12.0).reshape(3, 4).T[::-1],
        np.float16(3),
        np.zeros((0, 2), bool),
        np.arange(3).astype(">i2"),
        np.array([1, "NaT"], "m8[10s]"),
    ],
    ids=repr,
)
def test_a_named_array_comes_back_as_it_went(x):
    akd.put("naïve\n", x)
    got = akd.get("naïve\n")
    assert_array_equal(got, x.astype(x.dtype.newbyteorder("=")), strict=True)
    assert not got.flags.writeable
    assert akd.arrays() == [("naïve\n", got.dtype, x.shape, None)]
    akd.drop("naïve\n")
    with pytest.raises(KeyError, match="no array named"):
        akd.get("naïve\n")


def test_an_array_that_is_put_on_a_gpu_draws_jobs_there():
    akd.put("table", X, device="sim")
    table = akd.get("table")
    akd.drop("table")
    with akd.profile() as jobs:
        assert akd.max(table) == 599
    assert (table.device, jobs[0].device) == ("sim:0", "sim:0")
    assert jobs[0].traffic_bytes >= X.nbytes
    assert jobs[0].kernels
    with pytest.raises(ValueError, match="read-only"):
        akd.sort(table, out=table)


def test_a_profile_lists_its_own_threads_jobs():
    with akd.profile() as outer:
        akd.sort(X)
        other = threading.Thread(target=akd.sort, args=[X])
        other.start()
        other.join()
        with akd.profile() as inner:
            akd.sort(X, device="cpu")
    akd.sort(X)
    assert [(job.device, bool(job.reason)) for job in outer] == [("local", True), ("cpu", False)]
    assert inner == outer[1:]


@pytest.mark.parametrize(
    "call",
    [
        lambda library, x: library.median(x, 1),
        lambda library, x: library.quantile(x, [0.1, 0.9], (0, 1)),
        lambda library, x: library.var(x, 0),
        lambda library, x: library.histogram(x, 7)[0],
        lambda library, x: library.histogram(x, [0, 5, 2**60])[0],
        lambda library, x: library.take_along_axis(x, np.array([[0, -1]]), 1),
    ],
)
def test_a_statistic_reads_what_the_device_wrote(call):
    x = akd.share(X, device="sim")
    akd.sort(x, out=x)
    assert_array_equal(call(akd, x.reshape(2, 300)), call(np, np.sort(X).reshape(2, 300)))
