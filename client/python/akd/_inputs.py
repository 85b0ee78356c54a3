"""The one way in for all that is not a plain NumPy array.

An input is taken only by a route that is known to keep its meaning. The rest is refused, by its
own type.
"""

import dataclasses
import datetime
import sys
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np

import akd
from akd import _frames
from akd._arrow import Kind
from akd._column import Column, check_unrounded, rearranged, stack
from akd._dtypes import in_native_order, is_element_type
from akd._errors import ArgumentError, DTypeError
from akd._gpu_arrays import GpuArray
from akd._gpu_libraries import find_gpu_array
from akd._library_column import LibraryColumn
from akd._resident import Array
from akd._tensors import read_dlpack, read_pytorch
from akd._times import convert_scalars
from akd._types import NumPyArray

_SCALARS = (int, float, complex, str, bytes, np.generic)

_PANDAS_COLUMNS = ("Series", "Index", "api.extensions.ExtensionArray")

# The kinds of NumPy's dtypes that may hold strings.
STRING_KINDS = "SUTO"


@dataclasses.dataclass(frozen=True)
class _Reading:
    """The options of `read`."""

    any_dtype: bool
    detach: bool
    by_value: bool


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
    if isinstance(given, LibraryColumn):
        return given.label
    library = type(given).__module__.partition(".")[0]
    text = f"{library}.{type(given).__name__}".removeprefix("builtins.")
    if isinstance(given, list | tuple):
        types = [type(item).__name__ for item in given]
    elif library == "pyarrow":
        types = given.schema.types if hasattr(given, "schema") else [getattr(given, "type", "")]
    elif type(given).__name__ in ("DataFrame", "DuckDBPyRelation"):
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


def _has_capsules(given: object) -> bool:
    """Whether it offers Arrow's arrays, and is not a GPU's."""
    kind = type(given)
    offers = hasattr(kind, "__arrow_c_stream__") or hasattr(kind, "__arrow_c_array__")
    return offers and not hasattr(kind, "__cuda_array_interface__")


def _table_maker(given: object) -> Any:
    if _is_instance(given, "pandas", "DataFrame"):
        return _frames.pandas_table
    if _is_instance(given, "polars", "DataFrame"):
        return _frames.polars_table
    is_pyarrows = _is_instance(given, "pyarrow", "Table", "RecordBatch")
    return _frames.pyarrow_table if is_pyarrows else None


def is_frame(given: object) -> bool:
    """Whether it is a table of pandas, Polars or pyarrow."""
    return _table_maker(given) is not None


def open_table(given: Any) -> _frames.Table | None:
    """Those, any other stream of Arrow's batches, a dict of columns, or a vector of records."""
    if (maker := _table_maker(given)) is not None:
        table: _frames.Table = maker(given)
        return table
    if isinstance(given, Mapping) or (
        type(given) is np.ndarray and given.dtype.names and given.ndim == 1
    ):
        return _frames.mapping_table(given, akd.take)
    if not _has_capsules(given) or _is_instance(given, "pandas", "Series"):
        return None
    try:
        return _frames.stream_table(given)
    except (RuntimeError, TypeError, ValueError) as error:
        raise _unreadable(given, "the table", error) from error


def _is_polars_matrix(given: Any) -> bool:
    return bool(given.dtype == sys.modules["polars"].Array and not given.null_count())


def _column_class(given: Any) -> type[LibraryColumn] | None:
    if _is_instance(given, "pandas", *_PANDAS_COLUMNS):
        return None if _frames.is_held_by_numpy(given) else _frames.PandasColumn
    if not _has_capsules(given) or is_frame(given):
        return None
    if _is_instance(given, "polars", "Series"):
        return None if _is_polars_matrix(given) else _frames.PolarsColumn
    is_pyarrows = _is_instance(given, "pyarrow", "Array", "ChunkedArray")
    return _frames.PyArrowColumn if is_pyarrows else _frames.StreamColumn


def _numpy_strings(given: Any) -> NumPyArray | None:
    if isinstance(given, list | tuple):
        first: Any = given
        while isinstance(first, list | tuple):
            first = next(filter(_frames.is_value, first), None)
        return np.array(given, object) if isinstance(first, str | bytes) else None
    if type(given) is np.ndarray or _is_instance(given, "pandas", *_PANDAS_COLUMNS):
        return np.asarray(given) if given.dtype.kind in STRING_KINDS else None
    is_plain = isinstance(given, np.memmap | np.char.chararray | np.recarray)
    return _numpy_strings(np.asarray(given)) if is_plain else None


def open_column(
    given: Any, name: str = "the input", *, strings: bool = True
) -> LibraryColumn | None:
    """None for what `read` makes a plain array of. Pass the result on in place of `given`, which
    may be a stream that has now been read.

    Args:
        strings: NumPy's strings and objects, and lists of strings, are columns too.
    """
    if isinstance(given, LibraryColumn):
        return given
    kind = None if isinstance(given, np.ndarray | list | tuple) else _column_class(given)
    array = _numpy_strings(given) if kind is None and strings else None
    if kind is None and array is None:
        return None
    own = getattr(given, "name", None)
    own = own if isinstance(own, str) else ""
    named = f", named {own!r}" if own and repr(own) not in name else ""
    names = own, f"{name} ({describe(given)}{named})"
    if kind is None:
        return _frames.numpy_column(array, *names)
    try:
        return kind(given, *names)
    except (RuntimeError, TypeError, ValueError) as error:
        raise _unreadable(given, name, error) from error


def read_only(array: NumPyArray) -> NumPyArray:
    """For what may be a copy, where a kernel's write would be lost."""
    view = array.view()
    view.flags.writeable = False
    return view


def _read_column(column: LibraryColumn, reading: _Reading) -> NumPyArray | Column:
    if reading.any_dtype and column.kind not in (Kind.NUMBER, Kind.TIME):
        return column.objects()
    values = column.read(by_value=reading.by_value)
    return values if isinstance(values, Column) else read_only(values)


def _read_matrix(given: Any, reading: _Reading) -> NumPyArray | Column:
    """A table whose columns fit one dtype."""
    if _is_instance(given, "pandas", "DataFrame"):
        dtypes = set(given.dtypes)
        if len(dtypes) == 1 and isinstance(dtypes.pop(), np.dtype):
            return np.asarray(given)
    table = _table_maker(given)(given)
    columns = []
    for at, name in enumerate(table.names):
        column = open_column(table.column(at), f"column {name!r}", strings=not reading.any_dtype)
        if column is not None and not (reading.any_dtype or column.is_numeric):
            raise DTypeError(
                f"{column.label} cannot be part of a matrix: give `order` to sort a table's rows, "
                "or its columns to `group_by` to find the distinct ones"
            )
        columns.append(_route(column or table.column(at), reading))
    return rearranged(stack(columns), np.transpose) if columns else np.empty((len(given), 0))


def _read_sequence(given: Sequence[Any], reading: _Reading) -> NumPyArray | Column:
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
        return stack([_route(item, reading) for item in given])
    # NumPy has found one type for them all, at any cost: for 1 and 2**63, it is float64.
    if array.dtype.kind == "f" and kinds == {int} and array.min() >= 0:
        return np.array(given, np.uint64)
    if array.dtype.kind in "fc" and any(issubclass(kind, int | np.integer) for kind in kinds):
        check_unrounded(np.array(leaves, object), array.ravel())
    elif array.dtype.kind in "mM" and any(np.asarray(at).dtype != array.dtype for at in leaves):
        return convert_scalars(list(leaves), array.dtype, None, "it").reshape(array.shape)
    elif array.dtype.kind in "SU" and (len(kinds) > 1 or array.ravel().tolist() != list(leaves)):
        # NumPy's own strings drop any zeros at their end, as a digest may have.
        return np.array(given, object)
    return array


def _read_unknown(given: Any) -> NumPyArray | Column:
    """By the protocols that any library may offer."""
    for meaning in ("mask", "unit", "units"):
        held = getattr(given, meaning) if hasattr(type(given), meaning) else None
        if held is not None and not callable(held):
            raise DTypeError(f"akd would ignore its .{meaning}: pass the bare numbers")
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


def _route(given: Any, reading: _Reading) -> NumPyArray | Column:
    if isinstance(given, (list, tuple)):
        return _read_sequence(given, reading)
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
        return read_pytorch(given, reading.detach)
    if (column := open_column(given, "it", strings=False)) is not None:
        return _read_column(column, reading)
    if is_frame(given):
        return rearranged(_read_matrix(given, reading), read_only)
    if _is_instance(given, "pandas", *_PANDAS_COLUMNS):
        return np.asarray(given)
    if _is_instance(given, "polars", "Series"):
        flat = _route(given.reshape((-1,)), reading)
        return rearranged(flat, lambda array: array.reshape(len(given), *given.dtype.shape))
    if _is_instance(given, "pyarrow", "Scalar"):
        return rearranged(_route(sys.modules["pyarrow"].repeat(given, 1), reading), np.squeeze)
    if isinstance(given, Sequence) and not _has_buffer(given):
        return _read_sequence(given, reading)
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
    given: object,
    name: str,
    *,
    any_dtype: bool = False,
    detach: bool = False,
    by_value: bool = False,
) -> NumPyArray | Column:
    """An array in the machine's byte order, or a `Column` where an array would lose something.

    Args:
        any_dtype: The elements will only be moved, so they need not be numbers or times.
        detach: No result of the call could have a gradient.
        by_value: The order of a column's categories does not matter.
    """
    if type(given) is np.ndarray:
        return in_native_order(given)
    if isinstance(given, Column):
        return given
    reading = _Reading(any_dtype, detach, by_value)
    if (column := open_column(given, name, strings=False)) is not None:
        return _read_column(column, reading)
    try:
        values = _route(given, reading)
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise _unreadable(given, name, error) from error
    if isinstance(values, Column):
        return dataclasses.replace(values, label=f"{name} ({describe(given)})")
    is_objects = not any_dtype and values.dtype.kind == "O" and values.ndim == 1
    if is_objects and (column := open_column(given, name)) is not None:
        return _read_column(column, reading)
    if not (any_dtype or is_element_type(values.dtype) or values.dtype.names):
        raise DTypeError(
            f"{name} is {describe(given)}, but akd takes booleans, integers and floats of up to 64 "
            "bits, and arrays or columns of dates and durations"
        )
    return in_native_order(values)
