"""As much of CuPy as akd uses, on the CUDA or HIP library that AKD_TEST_DRIVER names.

Memory is never reused, and work that is not akd's goes through the host, after a wait.
"""

import ctypes
import os
from ctypes import byref, c_size_t, c_void_p
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np

DRIVER = os.environ.get("AKD_TEST_DRIVER", "cuda")
IS_HIP = DRIVER == "hip"
ARENA_BYTES = 256 << 20
STAGING_BYTES = 16 << 20

library = ctypes.CDLL("libamdhip64.so.7" if IS_HIP else "libcuda.so.1")


def call(cuda_name, hip_name, *arguments):
    assert getattr(library, hip_name if IS_HIP else cuda_name)(*arguments) == 0


def made_by(cuda_name, hip_name, *arguments):
    handle = c_void_p()
    call(cuda_name, hip_name, byref(handle), *arguments)
    return handle.value


class Counts(ctypes.Structure):
    _fields_ = tuple(
        (name, ctypes.c_int)
        for name in ("allocations", "allocations_in_order", "copies", "waits", "commands")
    )


def take_counts():
    """The calls that the stand-in library has had since this was last asked."""
    library.standin_counts.restype = ctypes.POINTER(Counts)
    counts = library.standin_counts().contents
    so_far = {name: getattr(counts, name) for name, _ in Counts._fields_}
    ctypes.memset(byref(counts), 0, ctypes.sizeof(counts))
    return SimpleNamespace(**so_far)


class Device:
    current = None

    def __init__(self, number):
        self.id, self.outer, self.used = number, [], 0
        call("cuInit", "hipInit", 0)
        with self:
            self.arena = made_by("cuMemAlloc_v2", "hipMalloc", c_size_t(ARENA_BYTES))
            self.staging = made_by("cuMemHostAlloc", "hipHostMalloc", c_size_t(STAGING_BYTES), 0)
        self.stream = Stream(self, 0)

    def use(self):
        Device.current = self
        context = self.id if IS_HIP else c_void_p(made_by("cuDevicePrimaryCtxRetain", "", self.id))
        call("cuCtxSetCurrent", "hipSetDevice", context)

    def __enter__(self):
        self.outer.append(Device.current or self)
        self.use()

    def __exit__(self, *exception):
        self.outer.pop().use()

    def allocate(self, size):
        if self.used + size > ARENA_BYTES:
            raise MemoryError("the arena is full")
        self.used += (size + 511) // 512 * 512
        return self.arena + self.used - (size + 511) // 512 * 512

    def download(self, address, size):
        with self:
            arguments = c_void_p(self.staging), c_void_p(address), c_size_t(size)
            call("cuMemcpyDtoHAsync_v2", "hipMemcpyDtoHAsync", *arguments, self.stream.handle)
            self.stream.synchronize()
        return bytearray(ctypes.string_at(self.staging, size))

    def upload(self, address, data):
        ctypes.memmove(self.staging, bytes(data), len(data))
        with self:
            arguments = c_void_p(address), c_void_p(self.staging), c_size_t(len(data))
            call("cuMemcpyHtoDAsync_v2", "hipMemcpyHtoDAsync", *arguments, self.stream.handle)
            self.stream.synchronize()


class Stream:
    """Entering it makes it its device's current one."""

    def __init__(self, device, ptr=None):
        with device:
            made = ptr is None and made_by("cuStreamCreate", "hipStreamCreateWithFlags", 1)
        self.device, self.ptr = device, made or ptr
        self.handle = c_void_p(self.ptr)

    def __enter__(self):
        self.outer, self.device.stream = self.device.stream, self
        return self

    def __exit__(self, *exception):
        self.device.stream = self.outer

    def synchronize(self):
        call("cuStreamSynchronize", "hipStreamSynchronize", self.handle)

    def capture(self, work):
        """Gives what `work` gave, and a function that replays it."""
        call("cuStreamBeginCapture_v2", "hipStreamBeginCapture", self.handle, 0)
        graph = c_void_p()
        try:
            result = work()
        finally:
            call("cuStreamEndCapture", "hipStreamEndCapture", self.handle, byref(graph))
        ready = made_by("cuGraphInstantiateWithFlags", "hipGraphInstantiateWithFlags", graph, None)
        return result, lambda: call("cuGraphLaunch", "hipGraphLaunch", c_void_p(ready), self.handle)


@dataclass
class MemoryPointer:
    device: Device
    ptr: int

    def __add__(self, offset):
        return MemoryPointer(self.device, self.ptr + offset)


class ndarray:
    def __init__(self, shape, dtype, memptr, strides):
        self.shape, self.dtype, self.strides = tuple(shape), np.dtype(dtype), tuple(strides)
        self.data, self.device = memptr, memptr.device

    def _fetch(self):
        """The address of all that it spans, a copy of that, and itself within the copy."""
        if 0 in self.shape:
            return 0, b"", np.empty(self.shape, self.dtype)
        reaches = [(size - 1) * step for size, step in zip(self.shape, self.strides, strict=True)]
        lead = -sum(reach for reach in reaches if reach < 0)
        start = self.data.ptr - lead
        span = self.device.download(start, sum(map(abs, reaches)) + self.dtype.itemsize)
        return start, span, np.ndarray(self.shape, self.dtype, span, lead, self.strides)

    def get(self):
        return self._fetch()[2]

    def tolist(self):
        return self.get().tolist()

    def __len__(self):
        return self.shape[0]

    def __int__(self):
        return int(self.get())

    def __setitem__(self, key, values):
        assert self.device is Device.current, "CuPy would use the current device's stream"
        start, span, own = self._fetch()
        own[key] = values.get() if isinstance(values, ndarray) else values
        if span:
            self.device.upload(start, span)


def empty(shape, dtype):
    model = np.empty(shape, dtype)
    memory = MemoryPointer(Device.current, Device.current.allocate(model.nbytes))
    return ndarray(model.shape, dtype, memory, model.strides)


def asarray(array):
    """With the same strides, and as far into its memory."""
    base = array
    while isinstance(base.base, np.ndarray):
        base = base.base
    memory = MemoryPointer(Device.current, Device.current.allocate(max(base.nbytes, 1)))
    if base.nbytes:
        memory.device.upload(memory.ptr, base.tobytes("A"))
    offset = array.ctypes.data - base.ctypes.data if array.size else 0
    return ndarray(array.shape, array.dtype, memory + offset, array.strides)


cuda = SimpleNamespace(
    runtime=SimpleNamespace(is_hip=IS_HIP), get_current_stream=lambda: Device.current.stream
)
