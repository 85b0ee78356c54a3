"""Options, each checked for what it is: none is read by its truth alone, or as something else."""

import math
import numbers
import operator
from typing import Any

import numpy as np

from akd import _errors
from akd._dtypes import BFLOAT16_BITS, is_float, widen_bfloat16
from akd._errors import ArgumentError, DeviceError, DTypeError
from akd._inputs import read, read_on_gpu
from akd._resident import Array
from akd._tensors import untraced
from akd._times import convert_scalars
from akd._types import NumPyArray, Pair


def as_flag(given: object, name: str) -> bool:
    if given is True or given is False:
        return given
    if isinstance(given, int | np.bool_ | np.integer) and given in (0, 1):
        return bool(given)
    raise DTypeError(f"{name} is {given!r}, but must be True or False")


def as_directions(descending: object, count: int, name: str = "descending") -> list[bool]:
    """Whether each of `count` keys descends, from one flag for all or one for each."""
    is_vector = isinstance(descending, np.ndarray) and descending.ndim == 1
    if not (is_vector or isinstance(descending, list | tuple)):
        return [as_flag(descending, name)] * count
    listed: Any = descending
    if len(listed) != count:
        raise ArgumentError(f"{name} has {len(listed)} directions, for {count} key(s)")
    return [as_flag(each, f"{name}[{at}]") for at, each in enumerate(listed)]


def as_integer(given: Any, name: str) -> int:
    try:
        if not isinstance(given, bool | np.bool_):
            return operator.index(given)
    except TypeError:
        pass
    raise DTypeError(f"{name} is {given!r}, but must be an integer")


def as_real(given: Any, name: str) -> float:
    value = as_scalar(given, name)
    if not isinstance(value, numbers.Real) or isinstance(value, bool | np.timedelta64):
        raise DTypeError(f"{name} is {given!r}, but must be a real number")
    return float(value)


def as_scalar(given: Any, name: str) -> Any:
    """The Python number in a 0-d array or tensor. Anything else is left as it is."""
    if type(given) in (int, float) or not (hasattr(given, "ndim") or hasattr(given, "as_py")):
        return given
    array = read(given, name, any_dtype=True)
    if not isinstance(array, np.ndarray) or array.ndim:
        return given
    array = widen_bfloat16(array)
    return array.item() if array.dtype.kind in "biu" or is_float(array.dtype) else array[()]


def as_shape(given: Any) -> tuple[int, ...]:
    sizes = given if isinstance(given, list | tuple) or np.ndim(given) else [given]
    shape = tuple(as_integer(size, "a size in shape") for size in sizes)
    if min(shape, default=0) < 0:
        raise ArgumentError(f"shape is {given!r}, but no size may be negative")
    return shape


def as_pair(out: Pair | None) -> Pair:
    if out is None:
        return None, None
    if not isinstance(out, tuple | list) or len(out) != 2:
        raise DTypeError("out must be a pair of arrays, one for each result")
    return out


def check_choice(given: object, name: str, choices: Any) -> None:
    if not isinstance(given, str) or given not in choices:
        listed = ", ".join(map(repr, choices))
        raise ArgumentError(f"{name} is {given!r}, but must be one of {listed}")


def check_axis(axis: Any, rank: int) -> int:
    """Counted from the first."""
    number = as_integer(axis, "axis")
    if not -rank <= number < rank:
        raise _errors.AxisError(f"axis is {axis}, but the input has {rank} dimension(s)")
    return number % rank


def check_device(device: str | None) -> str | None:
    if not isinstance(device, str | None):
        raise DTypeError(f"device is {device!r}, but must be a name such as 'cuda'")
    if device is not None and not (device and device.isascii() and device.isprintable()):
        raise DeviceError(f"{device!r} is not a device")
    return device


def as_dtype(given: Any, name: str) -> np.dtype[Any]:
    try:
        dtype: np.dtype[Any] = np.dtype(given)
    except (TypeError, ValueError) as error:
        raise DTypeError(f"{name} is {given!r}, which is not a NumPy dtype") from error
    return dtype if dtype.isnative else dtype.newbyteorder("=")


@untraced
def _dtype_on_gpu(out: object) -> np.dtype[Any] | None:
    array = read_on_gpu(out, "out")
    return None if array is None else array.dtype


def dtype_of_out(out: object) -> np.dtype[Any] | None:
    if out is None:
        return None
    return out.dtype if isinstance(out, np.ndarray | Array) else _dtype_on_gpu(out)


def as_index_dtype(given: Any, out: object) -> np.dtype[Any] | None:
    if given is None:
        held = dtype_of_out(out)
        return held if held is not None and held in (np.int32, np.uint32, np.uint64) else None
    dtype = as_dtype(given, "index_dtype")
    if dtype.kind not in "iu" or dtype.itemsize < 4:
        raise DTypeError(f"index_dtype is {dtype}, but must be int64, uint64, int32 or uint32")
    return dtype


def check_result_dtype(op: str, elements: np.dtype[Any], dtype: np.dtype[Any]) -> None:
    """libakd knows no units, so it would take one for another."""
    is_time = dtype.kind in "mM" or (elements.kind in "mM" and op in ("sum", "mean", "min", "max"))
    if is_time and dtype != elements:
        raise DTypeError(f"dtype is {dtype}, which {op} does not give for {elements}")


def check_wrap(op: str, wrap: object) -> bool:
    if (wraps := as_flag(wrap, "wrap")) and op not in ("sum", "prod"):
        raise ArgumentError(f"wrap is for sum and prod, not {op}")
    return wraps


@untraced
def as_initial(given: Any, dtype: np.dtype[Any], zone: str | None = None) -> NumPyArray:
    """A 0-d array. A float may be rounded to the dtype, and nothing else may change."""
    if dtype is BFLOAT16_BITS:
        word = int(as_initial(given, np.dtype(np.float32)).view(np.uint32))
        to_even = 0 if given != given else 0x7FFF + (word >> 16 & 1)
        return np.array((word + to_even) >> 16, np.uint16)
    value = as_scalar(given, "initial")
    if dtype.kind in "mM":
        return convert_scalars([value], dtype, zone, "initial").reshape(())
    if not dtype.names and isinstance(value, (str, bytes, complex, np.generic)):
        raise DTypeError(f"initial is {given!r}, which is not a {dtype}")
    try:
        with np.errstate(invalid="ignore", over="ignore"):
            initial = np.array(value, dtype)
        overflows = (
            dtype.kind == "f" and not initial.ndim and math.isinf(initial) > math.isinf(value)
        )
    except OverflowError:
        overflows = True
    except (TypeError, ValueError) as error:
        raise DTypeError(f"initial is {given!r}, which is not a {dtype}") from error
    if overflows:
        raise _errors.OverflowError(f"initial is {given!r}, which {dtype} cannot hold")
    if initial.ndim or (dtype.kind in "biu" and initial.item() != value):
        raise ArgumentError(f"initial is {given!r}, but must be one value that {dtype} holds")
    return initial
