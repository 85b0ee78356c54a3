"""Sorts and top-k of tables, and of columns that NumPy's numbers cannot stand for.

`rows` is the axis, the offsets, the device and the timeout.
"""

import math
from typing import Any

import numpy as np

from akd import _core
from akd._arrays import as_key, keys_of
from akd._arrow import Key, combine_keys, order_rows
from akd._column import NULLABLE_INT64, Column
from akd._errors import ArgumentError, OverflowError
from akd._frames import Table
from akd._library_column import LibraryColumn
from akd._options import as_directions, as_integer, check_axis
from akd._outputs import deliver
from akd._types import NumPyArray


def table_keys(table: Table, order: Any, directions: Any, nan_first: bool, name: str) -> list[Key]:
    """`name` is that of the argument that gave the directions."""
    wanted = list(order) if isinstance(order, list | tuple) or np.ndim(order) == 1 else [order]
    for each in wanted:
        if (count := list(table.names).count(each)) != 1:
            problem = "is not one of" if count == 0 else "names more than one of"
            listed = ", ".join(map(str, table.names))
            raise ArgumentError(f"order has {each!r}, which {problem} the columns: {listed}")
    if not wanted:
        raise ArgumentError("order must name one column or more")
    keys = []
    for each, descending in zip(wanted, as_directions(directions, len(wanted), name), strict=True):
        key = as_key(table.column(list(table.names).index(each)), f"column {each!r}")
        keys.append(key._replace(name=str(each), descending=descending, nan_first=nan_first))
    return keys


def _is_whole(shape: tuple[int, ...], axis: Any, offsets: Any) -> bool:
    """Whether all of it is one row."""
    if offsets is not None or (axis is not None and len(shape) != 1):
        return False
    if axis is not None:
        check_axis(axis, 1)
    return True


def _as_numbers(keys: list[Key], shape: tuple[int, ...], *job: Any) -> tuple[Any, bool, bool]:
    """For rows that libakd's tables do not know: numbers, `descending` and `nan_first`."""
    if len(keys) > 1:
        return combine_keys(keys, *job).reshape(shape), False, False
    # A column that rises may need no copy.
    rising = Key(keys[0].name, keys[0].parts)
    numbers = combine_keys([rising], *job, nulls_as_nan=True).reshape(shape)
    return numbers, keys[0].descending, keys[0].nan_first


def argsort_keys(
    keys: list[Key], shape: tuple[int, ...] | None, dtype: Any, out: Any, *rows: Any
) -> NumPyArray:
    """`shape` is None for a vector."""
    shape = (keys[0].length,) if shape is None else shape
    if _is_whole(shape, *rows[:2]):
        indices = np.empty(math.prod(shape), dtype or np.int64)
        order: NumPyArray = deliver(order_rows(keys, None, indices, *rows[2:]), out)
        return order
    numbers, *directions = _as_numbers(keys, shape, *rows[2:])
    return _core.argsort(numbers, *rows, out, *directions, dtype)


def topk_keys(
    keys: list[Key], shape: tuple[int, ...], k: Any, layout: Any, dtype: Any, *rows: Any
) -> NumPyArray:
    """The indices. `layout` is `sorted` and `reverse`, as flags."""
    if not _is_whole(shape, *rows[:2]):
        numbers, *directions = _as_numbers(keys, shape, *rows[2:])
        return _core.topk(numbers, *rows, None, None, k, *directions, *layout, None, dtype)[1]
    count = as_integer(k, "k")
    if not 0 <= count <= math.prod(shape):
        raise ArgumentError(f"k is {k}, but must be from 0 to the {math.prod(shape)} rows")
    indices = order_rows(keys, count, np.empty(count, dtype or np.int64), *rows[2:])
    is_sorted, reverse = layout
    if reverse and not is_sorted:
        raise ArgumentError("reverse does not go with sorted=False")
    return indices[::-1].copy() if reverse else indices if is_sorted else np.sort(indices)


def flat_positions(indices: NumPyArray, shape: tuple[int, ...], axis: Any, offsets: Any) -> Any:
    """Indices along an axis, as positions in the flat array."""
    if axis is None or offsets is not None or len(shape) < 2:
        return indices
    return np.take_along_axis(np.arange(math.prod(shape)).reshape(shape), indices, axis)


def deliver_rows(column: LibraryColumn, positions: NumPyArray, out: Any, **labels: bool) -> Any:
    rows = column.rows(positions, **labels)
    return rows if out is None else deliver(np.asarray(rows), out)


def refuse_out(out: Any) -> None:
    if out is not None:
        raise ArgumentError("a table's rows come back as a new table, and cannot go to `out`")


def _sort_with_nulls(column: LibraryColumn, *arguments: Any) -> Any:
    """Its values are sorted with NaN or NaT for a null, which saves an argsort and a take. None if
    the nulls could not be told apart afterwards."""
    data = column.data
    try:
        values = data.values(
            column.name, NULLABLE_INT64 if column.has_null_integers else data.dtype
        )
    except OverflowError:
        return None
    ordered = _core.sort(values, *arguments)
    nulls = np.isnan(ordered)
    if np.count_nonzero(nulls) != data.null_count:
        return None
    if column.has_null_integers:
        ordered = ordered.view(np.int64).astype(data.dtype, copy=False)
    return column.wrap(Column(ordered, nulls))


def sort_column(
    column: LibraryColumn, descending: bool, nan_first: bool, out: Any, *rows: Any
) -> Any:
    if column.is_plain and out is None:
        arguments = *rows, None, descending, nan_first
        if not column.data.may_have_nulls:
            return column.wrap(_core.sort(keys_of(column.read()), *arguments))
        if rows[1] is None and (ordered := _sort_with_nulls(column, *arguments)) is not None:
            return ordered
    order = argsort_keys([column.key(descending, nan_first)], column.shape, None, None, *rows)
    return deliver_rows(column, flat_positions(order, column.shape, *rows[:2]), out)
