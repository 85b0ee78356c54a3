"""Streams, graphs, faults and mistakes, and each way in which a library offers its arrays."""

import ctypes
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import akd
import numpy as np
import pytest
import standin_cupy as cupy
from numpy.testing import assert_array_equal

X = np.random.default_rng(1).standard_normal((4, 300), np.float32)
DLPACK_DEVICE = 10 if cupy.IS_HIP else 2


def offer(array, stream):
    """As a library that akd does not know. The interface alone means CUDA."""
    interface = {
        "version": 3,
        "shape": array.shape,
        "strides": array.strides,
        "typestr": array.dtype.str,
        "data": (array.data.ptr, False),
        "stream": stream.ptr,
    }
    place = {"__dlpack_device__": lambda: (DLPACK_DEVICE, 0)} if cupy.IS_HIP else {}
    return SimpleNamespace(__cuda_array_interface__=interface, **place)


def pipeline(x):
    values, indices = akd.topk(akd.map("2 * x", x=x), 5)
    return akd.sort(x, axis=0), values, akd.sum(indices, offsets=[0, 3, 20])


def assert_pipeline(results, x):
    for given, right in zip(results, pipeline(x), strict=True):
        assert_array_equal(given.get(), right)


def test_a_warm_call_allocates_nothing_copies_nothing_and_waits_for_nothing():
    x = cupy.asarray(X)
    pipeline(x)
    cupy.take_counts()
    results = pipeline(x)
    counts = cupy.take_counts()
    assert counts.commands > 0
    assert counts.allocations == counts.allocations_in_order == counts.copies == counts.waits == 0
    assert_pipeline(results, X)


def test_each_call_goes_on_the_stream_that_is_current(card):
    """A stand-in runs a stream's work only when that stream is waited for."""
    streams, inputs = [cupy.Stream(card) for _ in range(2)], [X, -X]
    arrays, results = [cupy.asarray(x) for x in inputs], []
    for stream, x in zip(streams, arrays, strict=True):
        with stream:
            results.append(pipeline(x))
    for at in (1, 0):
        with streams[at]:
            assert_pipeline(results[at], inputs[at])


def test_a_captured_graph_can_be_replayed_on_new_input(stream):
    x = cupy.asarray(X)
    pipeline(x)
    results, replay = stream.capture(lambda: pipeline(x))
    x[...] = X[::-1]
    replay()
    assert_pipeline(results, X[::-1])


def test_a_captured_sampler_reads_its_step_at_each_replay(stream):
    x, step = cupy.asarray(X), cupy.asarray(np.array(0))
    akd.sample(x, seed=1, step=step)
    tokens, replay = stream.capture(lambda: akd.sample(x, seed=1, step=step))
    for number in (1, 2):
        step[...] = number
        replay()
        assert_array_equal(tokens.get(), akd.sample(X, seed=1, step=number))


def test_threads_may_share_a_card(card):
    def sort(stream, x, out):
        for _ in range(20):
            akd.sort(offer(x, stream), out=offer(out, stream))

    jobs = [
        (cupy.Stream(card), cupy.asarray(X + at), cupy.empty(X.shape, X.dtype)) for at in range(3)
    ]
    with ThreadPoolExecutor(3) as threads:
        list(threads.map(sort, *zip(*jobs, strict=True)))
    for at, (stream, _, out) in enumerate(jobs):
        with stream:
            assert_array_equal(out.get(), np.sort(X + at))


def test_a_fault_is_raised_by_synchronize_or_by_a_later_call(stream):
    x, indices = cupy.asarray(X), cupy.asarray(np.array([0, 300]))
    akd.take(x, indices, axis=1)
    with pytest.raises(akd.ArgumentError, match=r"earlier job .* indices\[1\] is out of range"):
        akd.synchronize(x)
    akd.sum(cupy.asarray(np.full(3, 2**62)))
    stream.synchronize()
    with pytest.raises(akd.OverflowError, match=r"earlier job .* does not fit i64"):
        akd.sort(x)
    akd.sample(x, top_p=cupy.asarray(np.array([1, 1, 2, 1], np.float32)))
    with pytest.raises(akd.ArgumentError, match=r"row 2's .* top_p .* is out of range"):
        akd.synchronize(x)
    akd.synchronize(x)


def test_runs_waits_only_where_it_has_no_capacity():
    x, outs = cupy.asarray(np.array([5, 5, 7])), (cupy.empty(3, int), cupy.empty(4, int))
    assert [each.get().tolist() for each in akd.runs(x)] == [[5, 7], [0, 2, 3]]
    cupy.take_counts()
    akd.runs(x, out=outs)
    assert cupy.take_counts().waits == 0
    assert [each.get().tolist() for each in outs] == [[5, 7, 0], [0, 2, 3, 3]]


def test_unique_waits_only_where_it_has_no_capacity():
    x = cupy.asarray(np.array([7, 5, 7]))
    found = akd.unique(x, return_index=True, return_inverse=True, return_counts=True)
    assert [each.get().tolist() for each in found] == [[5, 7], [1, 0], [1, 0, 1], [1, 2]]
    cupy.take_counts()
    found = akd.unique(x, return_counts=True, capacity=3)
    assert cupy.take_counts().waits == 0
    assert [each.get().tolist() for each in found] == [[5, 7, 0], [1, 2, 0]]


def test_the_librarys_own_failure_to_allocate_is_raised(card):
    x = cupy.asarray(X)
    card.used = cupy.ARENA_BYTES
    with pytest.raises(MemoryError, match="the arena is full"):
        akd.sort(x, out=x)


@pytest.fixture(scope="session")
def other_card(card):
    return cupy.Device(1)


def test_a_job_runs_on_its_arrays_card_and_leaves_the_current_one(other_card):
    with other_card:
        x = cupy.asarray(X)
    with akd.profile() as jobs:
        result = akd.sort(x)
    current = ctypes.c_int()
    cupy.call("cuCtxGetDevice", "hipGetDevice", ctypes.byref(current))
    assert (jobs[0].device, result.device, current.value) == (f"{cupy.DRIVER}:1", other_card, 0)
    assert_array_equal(result.get(), np.sort(X))


def test_cupy_copies_a_view_on_that_views_card(other_card):
    with other_card:
        keys, values = cupy.asarray(X), cupy.asarray(np.asfortranarray(X))
    assert_array_equal(akd.sort_by_key(keys, values)[1].get(), np.sort(X))


CODE = "COMPARISON(less, f32, a, b) { return a < b; }"
MISTAKES = [
    (lambda x, far: akd.sort_by_key(x, far), "two devices"),
    (lambda x, far: akd.sort(x, out=far), "two devices"),
    (lambda x, far: akd.sort_by_key(x, X), "`values` is not in a GPU's memory"),
    (lambda x, far: akd.sort_by_key(X, x), "`input` is not in a GPU's memory"),
    (lambda x, far: akd.lexsort([X, x]), "is not in a GPU's memory"),
    (lambda x, far: akd.map("x + y", x=X, y=x), "is not in a GPU's memory"),
    (lambda x, far: akd.take(x, [1]), "`indices` is not in a GPU's memory"),
    (lambda x, far: akd.sort(x, out=X.copy()), "but the input is in a GPU's memory"),
    (lambda x, far: akd.sort(X, out=x), "must be a NumPy array"),
    (lambda x, far: akd.argsort(x, out=x), "but the result is int64"),
    (lambda x, far: akd.sort(x, out=cupy.asarray(np.asfortranarray(X))), "must be contiguous"),
    (lambda x, far: akd.sort(x, offsets=cupy.asarray(np.arange(3))), "offsets .* cannot be read"),
    (lambda x, far: akd.sort(x, device="cpu"), "but the arrays are on"),
    (lambda x, far: akd.sort(x, timeout=1), "takes no timeout"),
    (lambda x, far: akd.sum(x, dtype=int), "on the host, but an array is in a GPU's memory"),
    (lambda x, far: akd.Code(CODE).sort("less", x), "runs in a worker"),
    (lambda x, far: akd.synchronize(X), "not in a GPU's memory"),
]


@pytest.mark.parametrize(("mistake", "words"), MISTAKES)
def test_a_mistake_is_named_and_nothing_is_launched(other_card, mistake, words):
    with other_card:
        far = cupy.asarray(X)
    x = cupy.asarray(X)
    cupy.take_counts()
    with pytest.raises(akd.Error, match=words):
        mistake(x, far)
    assert cupy.take_counts().commands == 0


def test_an_unknown_library_gives_out_and_its_stream_by_the_cuda_array_interface(card):
    own, other = cupy.Stream(card), cupy.Stream(card)
    x, out = cupy.asarray(X[:, ::2]), cupy.empty((4, 1), np.float32)
    offered = offer(out, own)
    assert akd.max(offer(x, own), axis=1, keepdims=True, out=offered) is offered
    with own:
        assert_array_equal(out.get(), X[:, ::2].max(1, keepdims=True))
    with pytest.raises(akd.DTypeError, match="give `out`"):
        akd.sort(offer(x, own))
    with pytest.raises(akd.ArgumentError, match="different streams"):
        akd.max(offer(x, own), axis=1, keepdims=True, out=offer(out, other))


class DLPackArray:
    """NumPy makes the capsule, which is then pointed at the card."""

    def __init__(self, array, is_bfloat16=False):
        self.array, self.is_bfloat16, self.streams = array, is_bfloat16, []

    def __dlpack_device__(self):
        return DLPACK_DEVICE, 0

    def __dlpack__(self, *, stream):
        self.streams.append(stream)
        array = self.array
        model = np.lib.stride_tricks.as_strided(
            np.empty(1, array.dtype), array.shape, array.strides
        )
        capsule = model.__dlpack__()
        get = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        tensor = get(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
        data, type_code, byte_offset = tensor, tensor + 20, tensor + 40
        ctypes.c_uint64.from_address(data).value = array.data.ptr - 256
        ctypes.c_uint64.from_address(byte_offset).value = 256
        if self.is_bfloat16:
            ctypes.c_uint8.from_address(type_code).value = 4
        return capsule


def test_dlpack_alone_brings_bfloat16_and_uses_the_default_stream(card):
    bits = (X.view(np.uint32) >> 16).astype(np.uint16)
    x, out = DLPackArray(cupy.asarray(bits.T), True), cupy.empty(bits.T.shape, np.uint16)
    akd.sort(x, axis=0, out=DLPackArray(out, True))
    assert x.streams == [0 if cupy.IS_HIP else 1]
    with cupy.Stream(card, 0):
        widened = (out.get().astype(np.uint32) << 16).view(np.float32)
    assert_array_equal(widened, np.sort((bits.astype(np.uint32) << 16).view(np.float32)).T)
    with pytest.raises(akd.DTypeError, match="but the result is bfloat16"):
        akd.sort(x, out=DLPackArray(out))
