"""Matrix products."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from akd import _core
from akd._arrays import as_array, as_convertible, as_operand, as_packed
from akd._dtypes import BFLOAT16_BITS, is_same_dtype, widen_bfloat16
from akd._errors import ArgumentError, DTypeError
from akd._gpu_arrays import general_path
from akd._options import as_dtype, as_real
from akd._resident import Array
from akd._types import Input, NumPyArray, Output

# All that the second factor spans is sent to the daemon, so a sparser view is packed first.
_MOST_SPAN_PER_BYTE = 4

_FLOAT32 = np.dtype(np.float32)


def _converted(given: Input, name: str, dtype: np.dtype[Any]) -> NumPyArray:
    array = widen_bfloat16(as_convertible(given, name))
    if not np.can_cast(array.dtype, dtype, "same_kind"):
        raise DTypeError(f"{name} has the dtype {array.dtype}, but the result has {dtype}")
    return array.astype(dtype, copy=False)


def _promoted(one: np.dtype[Any], other: np.dtype[Any]) -> np.dtype[Any]:
    try:
        return np.result_type(*(np.float32 if at is BFLOAT16_BITS else at for at in (one, other)))
    except TypeError as error:
        raise DTypeError(f"cannot multiply {one} by {other}") from error


def _result_shape(a: tuple[int, ...], b: tuple[int, ...]) -> tuple[int, ...]:
    if not a or not b:
        fault = "each must have at least one dimension"
    elif a[-1] != b[-2 if len(b) > 1 else 0]:
        fault = "the first must have as many columns as the second has rows"
    else:
        try:
            batch = a[:-2] if len(b) <= 2 else np.broadcast_shapes(a[:-2], b[:-2])
            return batch + a[-2:-1] + (b[-1:] if len(b) > 1 else ())
        except ValueError:
            fault = "their batches do not broadcast"
    raise ArgumentError(f"cannot multiply the shapes {a} and {b}: {fault}")


def _as_batch(given: Input, factor: NumPyArray, batch: tuple[int, ...]) -> NumPyArray:
    """With one axis for the batch, or none."""
    matrix = factor.shape[-2:]
    if math.prod(factor.shape[:-2]) == 1:
        return factor.reshape(matrix)
    if isinstance(given, Array) and not (factor.flags.c_contiguous and factor.shape[:-2] == batch):
        # It may be copied, so the host must have what the device has.
        as_array(given)
    return np.broadcast_to(factor, batch + matrix).reshape(math.prod(batch), *matrix)


def _is_sparse(factor: NumPyArray) -> bool:
    span = sum(
        abs(step) * (size - 1) for step, size in zip(factor.strides, factor.shape, strict=True)
    )
    return span > _MOST_SPAN_PER_BYTE * factor.nbytes


def _as_addend(c: Input, shape: tuple[int, ...], dtype: np.dtype[Any]) -> NumPyArray:
    addend = as_packed(c, "c")
    if not is_same_dtype(addend.dtype, dtype):
        addend = _converted(c, "c", dtype)
    elif addend.shape != shape:
        addend = as_convertible(c, "c")
    try:
        return as_packed(addend if addend.shape == shape else np.broadcast_to(addend, shape), "c")
    except ValueError as error:
        raise ArgumentError(
            f"c has the shape {addend.shape}, but the result has {shape}"
        ) from error


@general_path
def matmul(
    a: Input,
    b: Input,
    *,
    alpha: float = 1.0,
    c: Input | None = None,
    beta: float = 1.0,
    dtype: DTypeLike | None = None,
    device: str | None = None,
    out: Output | None = None,
    timeout: float | None = None,
) -> Any:
    """Returns `alpha * a @ b + beta * c`, for floats, with NumPy's rules for shapes.

    float16 and bfloat16 are summed in float32. A result repeats exactly on one device, and its last
    bits may differ on another.

    Args:
        c: Broadcast to the result's shape. It may be `out`, and is not read if `beta` is 0.
        dtype: float32, to keep the sums of float16 as they are. Tensors of bfloat16 give that.
        device, out, timeout: As for `sort`.

    >>> matmul([[1.0, 2.0], [3.0, 4.0]], [1.0, 10.0])
    array([21., 43.])
    """
    left = a if type(a) is np.ndarray and a.dtype.isnative else as_operand(a, "a")
    right = b if type(b) is np.ndarray and b.dtype.isnative else as_operand(b, "b")
    if not is_same_dtype(left.dtype, right.dtype):
        common = _promoted(left.dtype, right.dtype)
        left = left if is_same_dtype(left.dtype, common) else _converted(a, "a", common)
        right = right if is_same_dtype(right.dtype, common) else _converted(b, "b", common)
    shape = _result_shape(left.shape, right.shape)
    usual = _FLOAT32 if left.dtype is BFLOAT16_BITS else left.dtype
    result = usual if dtype is None else as_dtype(dtype, "dtype")
    if dtype is not None and result not in (usual, _FLOAT32):
        raise DTypeError(f"dtype is {result}, but must be that of the factors, or float32")
    if type(alpha) is not float or type(beta) is not float:
        alpha, beta = as_real(alpha, "alpha"), as_real(beta, "beta")
    if c is None and beta != 1 and beta != 0:
        raise ArgumentError(f"beta is {beta}, but there is no c for it to scale")
    if left.ndim != 2 or right.ndim != 2:
        left = left[None] if left.ndim == 1 else left
        right = right[:, None] if right.ndim == 1 else right
        if left.ndim > 3 or right.ndim > 3:
            batch = np.broadcast_shapes(left.shape[:-2], right.shape[:-2])
            left, right = _as_batch(a, left, batch), _as_batch(b, right, batch)
    flags = right.flags
    if not flags.aligned or not (flags.forc or isinstance(b, Array) or not _is_sparse(right)):
        right = right.copy()
    addend = None if c is None else _as_addend(c, shape, result)
    product = _core.matmul(
        left, None, None, device, timeout, out, right, alpha, beta, addend, shape, result
    )
    return product if shape or out is not None else product[()]
