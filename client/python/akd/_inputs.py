"""The one way in for all that is not a plain NumPy array.

An input is taken only by a route that is known to keep its meaning. The rest is refused, by its
own type.
"""

import dataclasses
import datetime
import sys
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np

from akd._column import Column, check_unrounded, stack
from akd._dtypes import in_native_order, is_element_type
from akd._errors import ArgumentError, DTypeError
from akd._frames import read_arrow, read_pandas, read_polars
from akd._gpu_arrays import GpuArray
from akd._gpu_libraries import find_gpu_array
from akd._resident import Array
from akd._tensors import read_dlpack, read_pytorch
from akd._times import convert_scalars
from akd._types import NumPyArray

_SCALARS = (int, float, complex, str, bytes, np.generic)

# Each library's reader, and the classes that it reads.
_LIBRARIES = (
    ("pandas", read_pandas, ("Series", "DataFrame", "Index", "api.extensions.ExtensionArray")),
    ("polars", read_polars, ("Series", "DataFrame")),
    ("pyarrow", read_arrow, ("Array", "ChunkedArray", "Table", "RecordBatch", "Scalar")),
)


def _is_instance(given: object, library: str, *classes: str) -> bool:
    """A library that has not been imported cannot have made it."""
    for name in classes if library in sys.modules else ():
        found: Any = sys.modules[library]
        for part in name.split("."):
            found = getattr(found, part, None)
        if found is not None and isinstance(given, found):
            return True
    return False


def describe(given: Any) -> str:
    """Such as "polars.Series of Int64"."""
    given = given.header.source.array if isinstance(given, GpuArray) else given
    library = type(given).__module__.partition(".")[0]
    text = f"{library}.{type(given).__name__}".removeprefix("builtins.")
    if isinstance(given, list | tuple):
        types = [type(item).__name__ for item in given]
    elif library == "pyarrow":
        types = given.schema.types if hasattr(given, "schema") else [getattr(given, "type", "")]
    elif type(given).__name__ == "DataFrame":
        types = list(getattr(given, "dtypes", ()))
    else:
        types = [getattr(given, "dtype", "")]
    listed = ", ".join(dict.fromkeys(map(str, types)))
    return f"{text} of {listed}" if listed else text


def check_plain(array: NumPyArray) -> None:
    """Refuses a subclass whose elements NumPy itself would not take at face value."""
    kind = type(array)
    if hasattr(kind, "mask"):
        raise DTypeError("it is a masked array, whose mask akd would ignore: pass .filled(value)")
    if (
        kind.__array_ufunc__ is not np.ndarray.__array_ufunc__
        or kind.__array_function__ is not np.ndarray.__array_function__
    ):
        raise DTypeError(
            "it has operations of its own, as for units, which akd would pass by: "
            "pass np.asarray of it, if the bare numbers are what you mean"
        )


def _read_sequence(given: Sequence[Any], detach: bool) -> NumPyArray | Column:
    array = np.asarray(given)
    if array.dtype.hasobject or array.dtype.names or not array.size:
        return array
    leaves, kinds = given, set(map(type, given))
    if kinds == {float} or (kinds == {int} and array.dtype.kind == "i"):
        return array
    while kinds <= {list, tuple}:
        leaves = list(chain.from_iterable(leaves))
        kinds = set(map(type, leaves))
    if not all(issubclass(kind, _SCALARS) for kind in kinds):
        return stack([_route(item, detach) for item in given])
    # NumPy has found one type for them all, at any cost: for 1 and 2**63, it is float64.
    if array.dtype.kind == "f" and kinds == {int} and array.min() >= 0:
        return np.array(given, np.uint64)
    if array.dtype.kind in "fc" and any(issubclass(kind, int | np.integer) for kind in kinds):
        check_unrounded(np.array(leaves, object), array.ravel())
    elif array.dtype.kind in "mM" and any(np.asarray(at).dtype != array.dtype for at in leaves):
        return convert_scalars(list(leaves), array.dtype, None, "it").reshape(array.shape)
    elif array.dtype.kind in "SU" and len(kinds) > 1:
        return np.array(given, object)
    return array


def _read_unknown(given: Any) -> NumPyArray | Column:
    """By the protocols that any library may offer."""
    for meaning in ("mask", "unit", "units"):
        held = getattr(given, meaning) if hasattr(type(given), meaning) else None
        if held is not None and not callable(held):
            raise DTypeError(f"akd would ignore its .{meaning}: pass the bare numbers")
    if hasattr(given, "__arrow_c_array__") or hasattr(given, "__arrow_c_stream__"):
        raise DTypeError("akd reads Arrow's data only from pyarrow, pandas and Polars")
    if hasattr(given, "__dlpack_device__"):
        try:
            return read_dlpack(given)
        except (BufferError, RuntimeError, TypeError) as error:
            # Such as a read-only array, which older versions of DLPack cannot describe.
            if isinstance(error, DTypeError) or not hasattr(given, "__array__"):
                raise
    array = np.asanyarray(given)
    check_plain(array)
    if getattr(given, "dtype", array.dtype) != array.dtype:
        raise DTypeError(f"NumPy would turn it into {array.dtype}: convert it yourself")
    return np.asarray(array)


def _route(given: Any, detach: bool) -> NumPyArray | Column:
    if isinstance(given, (list, tuple)):
        return _read_sequence(given, detach)
    if isinstance(given, np.ndarray):
        check_plain(given)
        return np.asarray(given)
    if isinstance(given, Array):
        return given._fetched()
    if isinstance(given, bytes) and not isinstance(given, np.generic):
        return np.frombuffer(given, np.uint8)
    if isinstance(given, (*_SCALARS, datetime.date, datetime.timedelta)):
        return np.asarray(given)
    if _is_instance(given, "torch", "Tensor"):
        return read_pytorch(given, detach)
    for library, reader, classes in _LIBRARIES:
        if _is_instance(given, library, *classes):
            values = reader(given)
            is_held_by_numpy = isinstance(getattr(given, "dtype", None), np.dtype)
            if isinstance(values, np.ndarray) and not is_held_by_numpy:
                # It may be a copy, where a kernel's write would be lost.
                values = values.view()
                values.flags.writeable = False
            return values
    if isinstance(given, Sequence) and not _has_buffer(given):
        return _read_sequence(given, detach)
    return _read_unknown(given)


def _has_buffer(given: Any) -> bool:
    try:
        memoryview(given).release()
    except TypeError:
        return False
    return True


def _unreadable(given: object, name: str, error: Exception) -> Exception:
    kind = ArgumentError if isinstance(error, ValueError) else DTypeError
    return kind(f"{name} ({describe(given)}) cannot be read: {error}")


def read_on_gpu(given: object, name: str, *, detach: bool = False) -> GpuArray | None:
    """None unless it is in a GPU's memory. `detach` is as for `read`."""
    try:
        return find_gpu_array(given, detach)
    except (BufferError, TypeError, ValueError) as error:
        raise _unreadable(given, name, error) from error


def read(
    given: object, name: str, *, any_dtype: bool = False, detach: bool = False
) -> NumPyArray | Column:
    """An array in the machine's byte order, or a `Column` where an array would lose something.

    Args:
        any_dtype: The elements will only be moved, so they need not be numbers or times.
        detach: No result of the call could have a gradient.
    """
    if type(given) is np.ndarray:
        return in_native_order(given)
    if isinstance(given, Column):
        return given
    try:
        values = _route(given, detach)
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise _unreadable(given, name, error) from error
    if isinstance(values, Column):
        return dataclasses.replace(values, label=f"{name} ({describe(given)})")
    if not (any_dtype or is_element_type(values.dtype) or values.dtype.names):
        raise DTypeError(
            f"{name} is {describe(given)}, but akd takes booleans, integers and floats of up to 64 "
            "bits, and arrays or columns of dates and durations"
        )
    return in_native_order(values)
