"""Reads an array that is in a GPU's memory: PyTorch's, CuPy's, or any that has
`__cuda_array_interface__` or DLPack."""

import contextlib
import functools
import sys
from typing import Any

import numpy as np

import akd
from akd._dtypes import BFLOAT16_BITS, is_element_type
from akd._errors import DTypeError
from akd._gpu_arrays import GpuArray, Shape, Source
from akd._tensors import check_pytorch

# By DLPack's type of device: CUDA, ROCm, and CUDA's managed memory.
_DRIVERS = {2: "cuda", 10: "hip", 13: "cuda"}
# By DLPack's code for a type.
_KINDS = {0: "i", 1: "u", 2: "f", 6: "b"}
_BFLOAT = 4
# Both protocols number CUDA's legacy default stream 1, and the driver calls it 0 as well.
_LEGACY_STREAM = 1

_HOST_TYPES = (np.ndarray, np.generic, list, tuple, int, float)


class _PyTorch:
    def __init__(self, torch: Any) -> None:
        self.torch = torch
        self.driver = "hip" if torch.version.hip else "cuda"
        names = ["bool", "float16", "float32", "float64"]
        names += [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
        self.dtypes = {getattr(torch, at): np.dtype(at) for at in names if hasattr(torch, at)}
        self.own_dtypes = {dtype: own for own, dtype in self.dtypes.items()}
        self.dtypes[torch.bfloat16] = BFLOAT16_BITS

    def read(self, tensor: Any, stream: int | None = None) -> GpuArray:
        if (dtype := self.dtypes.get(tensor.dtype)) is None:
            raise DTypeError(f"akd does not have {tensor.dtype}")
        card = tensor.get_device()
        if stream is None:
            stream = self.torch.cuda.current_stream(card).cuda_stream
        source = Source(tensor, self, self.driver, card, stream, tensor.data_ptr())
        strides = tuple([stride * dtype.itemsize for stride in tensor.stride()])
        return GpuArray.of(source, dtype, tuple(tensor.shape), strides)

    def empty(self, shape: Shape, dtype: np.dtype[Any], like: Source) -> GpuArray:
        own = self.torch.bfloat16 if dtype is BFLOAT16_BITS else self.own_dtypes.get(dtype)
        if own is None:
            raise DTypeError(f"the result would be {dtype}, which PyTorch does not have")
        return self.read(self.torch.empty(shape, dtype=own, device=like.array.device), like.stream)

    def view(self, source: Source, offset: int, shape: Shape, strides: Shape) -> Any:
        tensor = source.array.detach()
        size = tensor.element_size()
        steps = [stride // size for stride in strides]
        return tensor.as_strided(shape, steps, tensor.storage_offset() + offset // size)

    def assign(self, array: Any, values: Any) -> None:
        array[...] = values


class _CuPy:
    def __init__(self, cupy: Any) -> None:
        self.cupy = cupy
        self.driver = "hip" if cupy.cuda.runtime.is_hip else "cuda"

    def read(self, array: Any) -> GpuArray:
        with array.device:
            stream = self.cupy.cuda.get_current_stream().ptr
        source = Source(array, self, self.driver, array.device.id, stream, array.data.ptr)
        return GpuArray.of(source, _check_dtype(array.dtype), array.shape, array.strides)

    def empty(self, shape: Shape, dtype: np.dtype[Any], like: Source) -> GpuArray:
        if dtype is BFLOAT16_BITS:
            raise DTypeError("the result would be bfloat16: give CuPy's array for it as `out`")
        with like.array.device:
            return self.read(self.cupy.empty(shape, dtype))

    def view(self, source: Source, offset: int, shape: Shape, strides: Shape) -> Any:
        return self.cupy.ndarray(shape, source.array.dtype, source.array.data + offset, strides)

    def assign(self, array: Any, values: Any) -> None:
        # CuPy works on the current device's stream, wherever the array is.
        with array.device:
            array[...] = values


_pytorch = functools.cache(_PyTorch)
_cupy = functools.cache(_CuPy)


def _check_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    if not is_element_type(dtype) or not dtype.isnative or dtype.kind in "mM":
        raise DTypeError(f"akd does not have {dtype} on a GPU")
    return dtype


def _read_interface(
    given: Any, interface: dict[str, Any], driver: str, card: int | None
) -> GpuArray:
    """`__cuda_array_interface__` names no card, so the driver is asked unless DLPack has told."""
    if interface.get("mask") is not None:
        raise DTypeError("it has a mask, which akd would ignore")
    dtype, (address, is_read_only) = _check_dtype(np.dtype(interface["typestr"])), interface["data"]
    if card is None:
        card = akd._core.find_card(driver, address) if address else -1
    stream = interface.get("stream")
    source = Source(given, None, driver, card, 0 if stream == _LEGACY_STREAM else stream, address)
    return GpuArray.of(
        source, dtype, interface["shape"], interface.get("strides"), not is_read_only
    )


def _read_dlpack(given: Any, driver: str, card: int) -> GpuArray:
    """DLPack does not tell a library's stream, so it is asked to make the default one wait."""
    stream = _LEGACY_STREAM if driver == "cuda" else 0
    try:
        capsule = given.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:
        capsule = given.__dlpack__(stream=stream)
    address, code, bits, shape, steps, is_writeable = akd._core.describe_dlpack(capsule)
    if (code, bits) == (_BFLOAT, 16):
        dtype = BFLOAT16_BITS
    elif code in _KINDS and bits in (8, 16, 32, 64):
        dtype = np.dtype(f"{_KINDS[code]}{bits // 8}")
    else:
        raise DTypeError(f"akd does not have DLPack's type {code} of {bits} bits")
    strides = None if steps is None else tuple(step * dtype.itemsize for step in steps)
    source = Source(given, None, driver, card, 0, address, capsule=capsule)
    return GpuArray.of(source, dtype, shape, strides, is_writeable)


def _read_unknown(given: Any) -> GpuArray | None:
    kind = card = None
    # A column that DLPack cannot describe may refuse even to say where it is.
    with contextlib.suppress(AttributeError, BufferError, RuntimeError, TypeError, ValueError):
        kind, card = given.__dlpack_device__()
    if kind is not None and kind not in _DRIVERS:
        return None
    driver = "cuda" if kind is None else _DRIVERS[kind]
    # It is the better of the two, since it tells the stream. But it has no bfloat16.
    interface = getattr(given, "__cuda_array_interface__", None)
    if interface is not None and (card is None or "V" not in interface["typestr"]):
        return _read_interface(given, interface, driver, card)
    return None if card is None else _read_dlpack(given, driver, card)


def find_gpu_array(given: Any, detach: bool) -> GpuArray | None:
    """None unless it is in a GPU's memory. `detach` says that no result could have a gradient."""
    if isinstance(given, _HOST_TYPES):
        return None
    if isinstance(given, GpuArray):
        return given
    if (torch := sys.modules.get("torch")) and isinstance(given, torch.Tensor):
        if not given.is_cuda:
            return None
        check_pytorch(given, detach)
        if given.is_neg():
            raise DTypeError("its sign is lazy: pass .resolve_neg()")
        return _pytorch(torch).read(given)
    if (cupy := sys.modules.get("cupy")) and isinstance(given, cupy.ndarray):
        return _cupy(cupy).read(given)
    return _read_unknown(given)
