"""Sorts of structured arrays, by their fields."""

from typing import Any

import numpy as np

from akd import _core
from akd._arrays import as_array
from akd._dtypes import is_element_type
from akd._errors import ArgumentError, DTypeError
from akd._inputs import open_column
from akd._lexsort import lexsort
from akd._options import as_directions
from akd._outputs import deliver
from akd._search import take
from akd._types import Input, NumPyArray, Output


def _field_keys(field: NumPyArray, rank: int, name: str) -> list[NumPyArray]:
    """Arrays of numbers that order as the field does, the foremost first."""
    if field.ndim > rank:
        parts = list(np.moveaxis(field, rank, 0))
    elif is_element_type(field.dtype):
        return [field]
    elif field.dtype.names is not None:
        parts = [field[inner] for inner in field.dtype.names]
    elif (column := open_column(field, f"the field {name!r}")) is not None:
        return [column.keys(None, None)]
    else:
        raise DTypeError(f"the field {name!r} has the dtype {field.dtype}, which akd cannot order")
    return [key for part in parts for key in _field_keys(part, rank, name)]


def _keys(records: NumPyArray, order: Any, descending: Any) -> tuple[list[NumPyArray], list[bool]]:
    """The keys and their directions, the foremost last, as `lexsort` takes them."""
    names = records.dtype.names or ()
    fields = names if order is None else [order] if isinstance(order, str) else order
    is_listed = isinstance(fields, list | tuple) or np.ndim(fields) == 1
    if not is_listed or not len(fields) or not all(field in names for field in fields):
        raise ArgumentError(f"order is {order!r}, but the fields are: {', '.join(names) or 'none'}")
    keys: list[NumPyArray] = []
    directions: list[bool] = []
    for field, direction in zip(fields, as_directions(descending, len(fields)), strict=True):
        found = _field_keys(records[field], records.ndim, field)
        keys += found
        directions += [direction] * len(found)
    return keys[::-1], directions[::-1]


def argsort_records(
    given: Input, order: Any, descending: Any, nan_first: bool, dtype: Any, out: Any, *rows: Any
) -> NumPyArray:
    axis, offsets, device, timeout = rows
    records = as_array(given)
    if axis is None or not records.ndim:
        records, axis = records.reshape(-1), -1 if axis is None else axis
    keys, directions = _keys(records, order, descending)
    return lexsort(
        keys, axis=axis, descending=directions, nan_first=nan_first, index_dtype=dtype,
        offsets=offsets, device=device, out=out, timeout=timeout,
    )  # fmt: skip


def sort_records(
    given: Input, order: Any, descending: Any, nan_first: bool, out: Output | None, *rows: Any
) -> Any:
    axis, _, device, timeout = rows
    records = as_array(given)
    if type(order) is str and type(descending) is bool and order in (records.dtype.names or ()):
        key = records[order]
        # With one number for a key, the records can travel as its values.
        if key.ndim == records.ndim and is_element_type(key.dtype) and not records.dtype.hasobject:
            packed = records if records.flags.c_contiguous else records.copy()
            return _core.sort_by_key(key, *rows, None, out, packed, descending, nan_first)[1]
    places = argsort_records(records, order, descending, nan_first, None, None, *rows)
    if places.ndim > 1:
        return deliver(np.take_along_axis(records, places, axis), out)
    return take(records, places, device=device, out=out, timeout=timeout)
