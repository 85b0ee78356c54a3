"""`out`: whether it can hold a result, and how the result gets there."""

from typing import Any

import numpy as np

import akd
from akd._column import as_column
from akd._dtypes import BFLOAT16_BITS, is_same_dtype, widen_bfloat16
from akd._errors import ArgumentError, DTypeError
from akd._gpu_arrays import GpuArray
from akd._inputs import check_plain, describe, read_on_gpu
from akd._resident import Array
from akd._tensors import untraced
from akd._times import convert_array
from akd._types import NumPyArray, Output


def _holds(wide: np.dtype[Any], result: np.dtype[Any]) -> bool:
    """NumPy also calls it safe to round int64 to float64, and to make a number text or a time."""
    if result.kind in "iu" and result.itemsize == 8 and wide.kind in "fc":
        return False
    if wide.kind != result.kind and (wide.kind in "mMSUT" or result.kind in "mM"):
        return False
    return bool(np.can_cast(result, wide))


def check_out(out: object, shape: tuple[int, ...], dtype: np.dtype[Any]) -> NumPyArray:
    if not isinstance(out, np.ndarray):
        raise DTypeError(f"out is a {type(out).__name__}, but must be a NumPy array")
    if type(out) is not np.ndarray:
        try:
            check_plain(out)
        except DTypeError as error:
            raise DTypeError(f"out ({describe(out)}) cannot be written: {error}") from None
    if out.shape != shape:
        raise ArgumentError(f"out has the shape {out.shape}, but the result has {shape}")
    if not out.flags.writeable:
        raise ArgumentError("out is read-only")
    result = np.dtype(np.float32) if dtype is BFLOAT16_BITS else dtype
    if out.dtype is not result and not _holds(out.dtype, result):
        raise DTypeError(f"out has the dtype {out.dtype}, which cannot hold a result of {result}")
    return out


def open_out(out: object, shape: tuple[int, ...], dtype: np.dtype[Any]) -> NumPyArray:
    """The array that a job writes: `out` itself where it can."""
    array = check_out(out._host if isinstance(out, Array) else out, shape, dtype)
    fits = array.dtype == dtype and array.flags.c_contiguous and array.flags.aligned
    if isinstance(out, Array) and not fits:
        raise DTypeError(
            f"out is an akd.Array, so it must be contiguous and have the dtype {dtype}"
        )
    return array if fits else np.empty(shape, dtype)


def read_gpu_out(
    out: object, shape: tuple[int, ...] | None = None, dtype: np.dtype[Any] | None = None
) -> GpuArray:
    """A job on a GPU writes `out` itself, so that must be just like the result."""
    array = read_on_gpu(out, "out")
    if array is None:
        raise DTypeError(f"out is {describe(out)}, but the input is in a GPU's memory")
    if shape is not None and array.shape != shape:
        raise ArgumentError(f"out has the shape {array.shape}, but the result has {shape}")
    if not array.flags.writeable or not array.flags.c_contiguous:
        raise ArgumentError("out is in a GPU's memory, so it must be contiguous, and writeable")
    if dtype is not None and not is_same_dtype(array.dtype, dtype):
        name = "bfloat16" if dtype is BFLOAT16_BITS else dtype
        raise DTypeError(f"out is {describe(out)}, but the result is {name}")
    return array


@untraced
def finish_out(out: Output | None, written: NumPyArray) -> Any:
    if out is None:
        return widen_bfloat16(written)
    if written is not out and not isinstance(out, Array):
        if written.dtype.kind in "mM":
            written = convert_array(written, out.dtype.newbyteorder("="), "the result")
        out[...] = widen_bfloat16(written)
    return out


def deliver(result: NumPyArray | GpuArray, out: Output | None) -> Any:
    """For a result that Python has put together. With no `out`, a 0-d one becomes a scalar."""
    if isinstance(result, GpuArray):
        if out is not None:
            read_gpu_out(out, result.shape, result.dtype).assign(result)
        return result if out is None else out
    if out is None:
        return widen_bfloat16(result) if result.ndim else widen_bfloat16(result)[()]
    if not isinstance(out, Array):
        return finish_out(check_out(out, result.shape, result.dtype), result)
    # Only a job may write to a resident array.
    staged = deliver(result, np.empty(out.shape, out.dtype))
    akd.take(staged, np.arange(staged.size).reshape(staged.shape), out=out)
    return out


def deliver_column(result: NumPyArray, out: Output | None) -> Any:
    """Integers from a column may also go to floats, as they would if a null were among them."""
    if isinstance(out, np.ndarray | Array) and out.dtype.kind == "f" and result.dtype.kind in "iu":
        result = as_column(result).numbers()
    return deliver(result, out)
