"""The columns and tables of pandas, pyarrow and Polars, each read through its own library.

`np.asarray` will not do: beside a null it makes integers floats, and it drops zones and the order
of categories. What is neither a number nor a time becomes Python's objects, which can only travel
as values.
"""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from akd._column import Column, from_codes, rearranged, stack, with_nulls
from akd._errors import DTypeError
from akd._types import NumPyArray

# The dtype of an extension array that only wraps a NumPy one, before pandas 2.1 and since.
_NUMPY_WRAPPERS = ("PandasDtype", "NumpyEADtype")


def _objects(items: list[Any]) -> NumPyArray:
    return np.fromiter(items, object, len(items))


def _all_null(length: int) -> NumPyArray | Column:
    return with_nulls(np.zeros(length), np.ones(length, bool))


def _table(columns: Sequence[NumPyArray | Column], rows: int) -> NumPyArray | Column:
    return rearranged(stack(columns), np.transpose) if columns else np.empty((rows, 0))


def read_pandas(given: Any) -> NumPyArray | Column:
    pandas = sys.modules["pandas"]
    if isinstance(given, pandas.DataFrame):
        dtypes = set(given.dtypes)
        if len(dtypes) == 1 and isinstance(dtypes.pop(), np.dtype):
            return np.asarray(given)
        return _table([read_pandas(column) for _, column in given.items()], len(given))
    dtype = given.dtype
    if isinstance(dtype, np.dtype) or type(dtype).__name__ in _NUMPY_WRAPPERS:
        return np.asarray(given)
    array = getattr(given, "array", given)
    if isinstance(dtype, pandas.ArrowDtype):
        return read_arrow(array.__arrow_array__())
    missing = np.asarray(array.isna())
    if isinstance(dtype, pandas.CategoricalDtype):
        codes = with_nulls(array.codes, missing)
        return from_codes(codes, read_pandas(dtype.categories), bool(dtype.ordered))
    if isinstance(dtype, pandas.DatetimeTZDtype):
        return with_nulls(array.to_numpy(f"M8[{dtype.unit}]"), missing, str(dtype.tz))
    if isinstance(dtype, pandas.SparseDtype):
        dense = np.zeros(len(array), dtype.subtype)
        dense[~missing] = np.asarray(array[~missing])
        return with_nulls(dense, missing)
    if dtype.kind in "biuf" and hasattr(dtype, "numpy_dtype"):
        return with_nulls(array.to_numpy(dtype.numpy_dtype, na_value=False), missing)
    return np.asarray(array, object)


def _read_arrow_array(array: Any) -> NumPyArray | Column:
    pyarrow = sys.modules["pyarrow"]
    types, kind = pyarrow.types, array.type
    if types.is_dictionary(kind):
        return from_codes(read_arrow(array.indices), read_arrow(array.dictionary), kind.ordered)
    if types.is_null(kind):
        return _all_null(len(array))
    is_whole = types.is_integer(kind) or types.is_boolean(kind)
    is_time = types.is_timestamp(kind) or types.is_date(kind) or types.is_duration(kind)
    if not (is_whole or is_time or types.is_floating(kind)):
        return _objects(array.to_pylist())
    missing = np.zeros(len(array), bool)
    if array.null_count:
        missing = array.is_null().to_numpy(zero_copy_only=False)
        array = array.fill_null(pyarrow.scalar(False).cast(kind)) if is_whole else array
    return with_nulls(array.to_numpy(zero_copy_only=False), missing, getattr(kind, "tz", None))


def read_arrow(given: Any) -> NumPyArray | Column:
    pyarrow = sys.modules["pyarrow"]
    if isinstance(given, pyarrow.Table | pyarrow.RecordBatch):
        return _table([read_arrow(column) for column in given.columns], given.num_rows)
    if isinstance(given, pyarrow.Scalar):
        return rearranged(read_arrow(pyarrow.repeat(given, 1)), np.squeeze)
    if not isinstance(given, pyarrow.ChunkedArray):
        return _read_arrow_array(given)
    if getattr(given.type, "ordered", False) and not all(
        chunk.dictionary.equals(given.chunk(0).dictionary) for chunk in given.chunks
    ):
        raise DTypeError("its chunks have different dictionaries, and so no one order")
    return _read_arrow_array(given.chunk(0) if given.num_chunks == 1 else given.combine_chunks())


def read_polars(given: Any) -> NumPyArray | Column:
    polars = sys.modules["polars"]
    if isinstance(given, polars.DataFrame):
        return _table([read_polars(column) for column in given.get_columns()], given.height)
    dtype = given.dtype
    if dtype == polars.Enum:
        return from_codes(read_polars(given.to_physical()), read_polars(dtype.categories), True)
    if dtype == polars.Null:
        return _all_null(len(given))
    if dtype == polars.Array and not given.null_count():
        flat = read_polars(given.reshape((-1,)))
        return rearranged(flat, lambda array: array.reshape(len(given), *dtype.shape))
    is_whole = dtype == polars.Boolean or (dtype.is_integer() and "128" not in str(dtype))
    is_time = dtype in (polars.Date, polars.Datetime, polars.Duration)
    if not (is_whole or is_time or dtype.is_float()):
        return _objects(given.to_list())
    missing = np.zeros(len(given), bool)
    if given.null_count():
        missing = given.is_null().to_numpy()
        given = given.fill_null(strategy="zero") if is_whole else given
    return with_nulls(given.to_numpy(), missing, getattr(dtype, "time_zone", None))
