"""Sort, argsort, sort-by-key and top-k."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from akd import _core
from akd._arrays import as_array, as_ids, as_operand_or_column, keys_of
from akd._column import Column
from akd._dtypes import is_element_type
from akd._errors import ArgumentError, DTypeError
from akd._frames import Table
from akd._gpu_arrays import GpuArray, general_path
from akd._groups import By, rows_by
from akd._inputs import STRING_KINDS, describe, is_frame, open_column, open_table
from akd._library_column import LibraryColumn
from akd._options import as_flag, as_index_dtype, as_pair, check_axis, check_choice
from akd._outputs import deliver, deliver_column
from akd._records import argsort_records, sort_records
from akd._resident import Array
from akd._search import take
from akd._tables import (
    argsort_keys,
    deliver_rows,
    flat_positions,
    refuse_out,
    sort_column,
    table_keys,
    topk_keys,
)
from akd._types import Input, NumPyArray, Output, Pair

_KINDS = ("stable", "quicksort", "mergesort", "heapsort")


def _check_kind(kind: str | None, stable: bool | None) -> None:
    """A stable sort is a right answer to each that NumPy takes."""
    if kind is not None:
        check_choice(kind, "kind", _KINDS)
    if stable is not None:
        as_flag(stable, "stable")


def _require_table(given: Any) -> Table:
    if (table := open_table(given)) is None:
        raise ArgumentError(
            f"order is for a table whose rows are in memory, but the input is {describe(given)}"
        )
    return table


def _as_table(given: Any, order: object) -> Table | None:
    """Records are left to their own module, which takes any shape."""
    is_array = isinstance(given, np.ndarray | Array)
    return None if order is None or is_array else _require_table(given)


def _are_records(x: NumPyArray | Column, order: object) -> bool:
    return order is not None or (isinstance(x, np.ndarray) and x.dtype.names is not None)


@general_path
def _sort_in_general(
    given: Input, order: Any, descending: Any, nan_first: bool, out: Output | None, *rows: Any
) -> Any:
    """`rows` is the axis, offsets, device and timeout."""
    if (table := _as_table(given, order)) is not None:
        refuse_out(out)
        columns = table_keys(table, order, descending, nan_first, "descending")
        return table.rows(argsort_keys(columns, None, None, None, *rows))
    column = open_column(given) if order is None else None
    if column is not None and (out is None or not column.is_numeric):
        return sort_column(column, descending, nan_first, out, *rows)
    x = as_operand_or_column(column or given)
    if _are_records(x, order):
        return sort_records(given, order, descending, nan_first, out, *rows)
    if isinstance(x, Column):
        keys = _core.sort(x.keys(), *rows, None, descending, nan_first)
        return deliver_column(x.restore(keys), out)
    return _core.sort(x, *rows, out, descending, nan_first)


@general_path
def _argsort_in_general(
    given: Input, order: Any, descending: Any, nan_first: bool, dtype: Any, out: Any, *rows: Any
) -> NumPyArray:
    if (table := _as_table(given, order)) is not None:
        columns = table_keys(table, order, descending, nan_first, "descending")
        return argsort_keys(columns, None, dtype, out, *rows)
    if order is None and (column := open_column(given)) is not None:
        return argsort_keys([column.key(descending, nan_first)], column.shape, dtype, out, *rows)
    x = as_operand_or_column(given, detach=True)
    if _are_records(x, order):
        return argsort_records(given, order, descending, nan_first, dtype, out, *rows)
    return _core.argsort(keys_of(x), *rows, out, descending, nan_first, dtype)


def sort(
    x: Input,
    *,
    axis: int | None = -1,
    descending: bool | Sequence[bool] = False,
    nan_first: bool = False,
    offsets: Input | None = None,
    by: By | None = None,
    order: str | Sequence[str] | None = None,
    kind: str | None = None,
    stable: bool | None = None,
    device: str | None = None,
    out: Output | None = None,
    timeout: float | None = None,
) -> Any:
    """Returns a sorted copy of `x`, with every bit pattern kept. `out=x` sorts in place.

    Args:
        axis: The axis to sort along. None sorts the flat array.
        descending: Largest first. There may be a direction for each name in `order`.
        nan_first: NaN goes first. Otherwise it goes last, in both directions.
        offsets: Sorts each of the flat array's rows `x[offsets[i]:offsets[i + 1]]`.
        by: Sorts each of these groups, and gives them one after another. See `group_by`.
        order: Sorts a table's rows by this column, or by these, the first foremost. For records
            they are fields, and by default all. Unlike in NumPy, other fields break no ties.
        kind, stable: As in NumPy. The sort is stable whatever they allow.
        device: "auto", "local", "cpu", "cuda:0" and so on. See `devices`.
        out: An array for the result, which may overlap `x`.
        timeout: Seconds, after which the job is stopped and `TimeoutError` raised.

    >>> sort([3, 1, 2], descending=True)
    array([3, 2, 1])
    """
    if by is not None:
        offsets = rows_by(by, offsets, device, timeout)
    if kind is not None or stable is not None:
        _check_kind(kind, stable)
    if type(x) is np.ndarray and order is None:
        try:
            return _core.sort(x, axis, offsets, device, timeout, out, descending, nan_first)
        except DTypeError:
            # Looking for records and strings first would slow every small call.
            if is_element_type(x.dtype):
                raise
    return _sort_in_general(x, order, descending, nan_first, out, axis, offsets, device, timeout)


def argsort(
    x: Input,
    *,
    axis: int | None = -1,
    descending: bool | Sequence[bool] = False,
    nan_first: bool = False,
    index_dtype: DTypeLike | None = None,
    offsets: Input | None = None,
    by: By | None = None,
    order: str | Sequence[str] | None = None,
    kind: str | None = None,
    stable: bool | None = None,
    device: str | None = None,
    out: Output | None = None,
    timeout: float | None = None,
) -> NumPyArray:
    """Returns the indices that sort `x`. Ties keep their order, in both directions.

    Args:
        index_dtype: int64 by default; int32 is refused where it would not fit.
        offsets, by: As for `sort`. The indices are then into the flat array.

    The other arguments are those of `sort`.

    >>> argsort([0, 1, 0], descending=True)
    array([1, 0, 2])
    """
    dtype = None if index_dtype is None and out is None else as_index_dtype(index_dtype, out)
    if by is not None:
        offsets = rows_by(by, offsets, device, timeout)
    if kind is not None or stable is not None:
        _check_kind(kind, stable)
    if type(x) is np.ndarray and order is None:
        try:
            return _core.argsort(
                x, axis, offsets, device, timeout, out, descending, nan_first, dtype
            )
        except DTypeError:
            if is_element_type(x.dtype):
                raise
    return _argsort_in_general(
        x, order, descending, nan_first, dtype, out, axis, offsets, device, timeout
    )


def _unpaired(keys: tuple[int, ...], values: tuple[int, ...]) -> ArgumentError:
    return ArgumentError(f"values has the shape {values}, but must start with the keys' {keys}")


def _sort_pairs(
    keys: NumPyArray, values: NumPyArray | Column, outs: Pair, directions: Any, *rows: Any
) -> tuple[NumPyArray, NumPyArray]:
    """`directions` is `descending` and `nan_first`."""
    data = values.data if isinstance(values, Column) else values
    if data.shape[: keys.ndim] != keys.shape:
        raise _unpaired(keys.shape, data.shape)
    # A reference cannot be copied as bytes, and a value of no bytes gives nothing to copy.
    if isinstance(keys, GpuArray) or (values is data and data.nbytes and not data.dtype.hasobject):
        packed = data if data.flags.c_contiguous else data.copy()
        return _core.sort_by_key(keys, *rows, *outs, packed, *directions)
    positions = np.arange(keys.size).reshape(keys.shape)
    sorted_keys, moved = _core.sort_by_key(keys, *rows, outs[0], None, positions, *directions)
    if isinstance(values, Column):
        return sorted_keys, deliver_column(values.at(moved, keys.ndim), outs[1])
    return sorted_keys, deliver(data.reshape(keys.size, *data.shape[keys.ndim :])[moved], outs[1])


def _sort_pairs_by_order(
    keys: Any, values: Any, outs: Pair, directions: Any, *rows: Any
) -> tuple[Any, Any]:
    """For keys or values that libakd cannot move as they are."""
    if isinstance(keys, LibraryColumn):
        shape = keys.shape
        order = argsort_keys([keys.key(*directions)], shape, None, None, *rows)
        positions = flat_positions(order, shape, *rows[:2])
        sorted_keys = deliver_rows(keys, positions, outs[0])
    else:
        shape = np.shape(keys)
        numbers = np.arange(math.prod(shape)).reshape(shape)
        sorted_keys, positions = _sort_pairs_in_general(
            keys, numbers, (outs[0], None), directions, *rows
        )
    is_library = isinstance(values, LibraryColumn) or is_frame(values)
    moved = values if is_library else as_array(values, "values", any_dtype=True)
    if moved.shape[: len(shape)] != shape:
        raise _unpaired(shape, moved.shape)
    if len(shape) != 1:
        moved = np.reshape(moved, (math.prod(shape), *moved.shape[len(shape) :]))
    return sorted_keys, take(moved, positions, axis=0, out=outs[1])


@general_path
def _sort_pairs_in_general(keys: Any, values: Any, outs: Pair, *rest: Any) -> tuple[Any, Any]:
    column = open_column(keys, "keys")
    keys, values = column or keys, open_column(values, "values", strings=False) or values
    has_rows = isinstance(values, LibraryColumn) or (is_frame(values) and len(np.shape(keys)) == 1)
    if has_rows or (column is not None and (outs[0] is None or not column.is_numeric)):
        return _sort_pairs_by_order(keys, values, outs, *rest)
    x = as_operand_or_column(keys, "keys")
    moved: NumPyArray | Column
    if type(values) is np.ndarray:
        moved = values
    else:
        moved = as_operand_or_column(values, "values", packed=True, any_dtype=True)
    if not isinstance(x, Column):
        return _sort_pairs(x, moved, outs, *rest)
    sorted_keys, sorted_values = _sort_pairs(x.keys(), moved, (None, outs[1]), *rest)
    return deliver_column(x.restore(sorted_keys), outs[0]), sorted_values


def sort_by_key(
    keys: Input,
    values: Input,
    *,
    axis: int | None = -1,
    descending: bool = False,
    nan_first: bool = False,
    offsets: Input | None = None,
    by: By | None = None,
    device: str | None = None,
    out: Pair | None = None,
    timeout: float | None = None,
) -> tuple[Any, Any]:
    """Sorts `keys`, stably, and returns them with `values` in the same order.

    Args:
        values: Of any dtype. Its shape starts with the keys' shape; what follows is one value.
        out: A pair of arrays, for the keys and for the values. Either may be None.

    The other arguments are those of `sort`.

    >>> sort_by_key([2, 1], ["two", "one"])
    (array([1, 2]), array(['one', 'two'], dtype='<U3'))
    """
    if by is not None:
        offsets = rows_by(by, offsets, device, timeout)
    is_plain = (
        type(keys) is np.ndarray
        and type(values) is np.ndarray
        and keys.dtype.kind not in STRING_KINDS
    )
    run: Any = _sort_pairs if is_plain else _sort_pairs_in_general
    result: tuple[Any, Any] = run(
        keys, values, as_pair(out), (descending, nan_first), axis, offsets, device, timeout
    )
    return result


def _fit_ids(
    given: Input, x: NumPyArray, axis: int | None, is_ragged: bool
) -> tuple[NumPyArray, bool]:
    """The ids, and whether they are one row's, which serve for all."""
    ids = as_ids(given)
    if ids.shape == x.shape or (
        (axis is None or is_ragged or not x.ndim) and ids.shape == (x.size,)
    ):
        return ids, False
    if axis is not None and not is_ragged and ids.shape == (x.shape[check_axis(axis, x.ndim)],):
        return ids, True
    raise ArgumentError(
        f"ids has the shape {ids.shape}, but needs one row's or the input's {x.shape}"
    )


def _topk_of_rows(
    source: Table | LibraryColumn,
    order: Any,
    ids: Any,
    dtype: Any,
    outs: Pair,
    own: Any,
    *rows: Any,
) -> tuple[Any, NumPyArray]:
    k, largest, nan_first, is_sorted, reverse = own
    if isinstance(source, Table):
        refuse_out(outs[0])
        keys = table_keys(source, order, largest, nan_first, "largest")
        shape: tuple[int, ...] = (keys[0].length,)
    else:
        keys, shape = [source.key(as_flag(largest, "largest"), nan_first)], source.shape
    layout = as_flag(is_sorted, "sorted"), as_flag(reverse, "reverse")
    indices = topk_keys(keys, shape, k, layout, dtype, *rows)
    positions = flat_positions(indices, shape, *rows[:2])
    if isinstance(source, Table):
        values = source.rows(positions[positions >= 0].astype(np.int64, copy=False))
    else:
        values = deliver_rows(source, positions, outs[0])
    if ids is not None:
        listed, for_every_row = _fit_ids(
            ids, np.broadcast_to(0, shape), rows[0], rows[1] is not None
        )
        indices = np.append(listed, -1)[indices if for_every_row else positions]
    return values, deliver(indices, outs[1])


@general_path
def _topk_in_general(
    given: Input, order: Any, ids: Any, index_dtype: Any, out: Pair | None, own: Any, *rows: Any
) -> tuple[Any, NumPyArray]:
    """`own` is `k` and the flags."""
    values_out, indices_out = as_pair(out)
    dtype = as_index_dtype(index_dtype, indices_out)
    if ids is not None and dtype not in (None, np.int64):
        raise DTypeError(f"the indices are to be {dtype}, but ids come back as int64")
    source = open_column(given) if order is None else _require_table(given)
    if isinstance(source, Table) or (source and (values_out is None or not source.is_numeric)):
        return _topk_of_rows(source, order, ids, dtype, (values_out, indices_out), own, *rows)
    x = as_operand_or_column(source or given)
    keys, row_ids = keys_of(x), None
    if ids is not None:
        axis, offsets = rows[:2]
        ids, for_every_row = _fit_ids(ids, keys, axis, offsets is not None)
        if for_every_row and (isinstance(indices_out, Array) or isinstance(keys, GpuArray)):
            later_axes = keys.ndim - 1 - axis % keys.ndim
            ids = np.broadcast_to(ids.reshape(-1, *[1] * later_axes), keys.shape).copy()
        elif for_every_row:
            row_ids, ids = ids, None
    keys_out = None if isinstance(x, Column) else values_out
    values, indices = _core.topk(keys, *rows, keys_out, indices_out, *own, ids, dtype)
    if isinstance(x, Column):
        values = deliver_column(x.restore(values), values_out)
    if row_ids is not None:
        indices[...] = row_ids[indices]
    return values, indices


def topk(
    x: Input,
    k: int,
    *,
    axis: int | None = -1,
    largest: bool | Sequence[bool] = True,
    sorted: bool = True,
    reverse: bool = False,
    nan_first: bool = False,
    ids: Input | None = None,
    index_dtype: DTypeLike | None = None,
    offsets: Input | None = None,
    by: By | None = None,
    order: str | Sequence[str] | None = None,
    device: str | None = None,
    out: Pair | None = None,
    timeout: float | None = None,
) -> tuple[Any, NumPyArray]:
    """Returns the best `k` of each row and their indices: the first `k` of its stable sort.

    Args:
        largest: False picks the smallest. There may be one for each name in `order`.
        sorted: False leaves the `k` in their input order, which is quicker for a large `k`.
        reverse: Best last.
        nan_first: NaN beats every number. Otherwise it is picked only after them all.
        ids: Integers to return in place of indices: one for each element, or for each of a row's.
        index_dtype: As for `argsort`.
        offsets, by: As for `sort`. The results are `rows x k`, with indices into the flat array.
            A short row is padded with NaN (0 for integers) and index -1.
        order: Picks a table's rows by these columns, the first foremost. With `offsets` or `by`,
            the rows come group after group, with no padding.
        out: A pair of arrays, for the values and for the indices. Either may be None.

    The other arguments are those of `sort`.

    >>> topk([0.5, 2.0, 1.0, 2.0], 2)
    (array([2., 2.]), array([1, 3]))
    """
    if by is not None:
        offsets = rows_by(by, offsets, device, timeout)
    if (
        type(x) is np.ndarray
        and ids is None
        and out is None
        and index_dtype is None
        and order is None
    ):
        try:
            return _core.topk(
                x, axis, offsets, device, timeout, None, None,
                k, largest, nan_first, sorted, reverse, None, None,
            )  # fmt: skip
        except DTypeError:
            if is_element_type(x.dtype):
                raise
    own = k, largest, nan_first, sorted, reverse
    return _topk_in_general(x, order, ids, index_dtype, out, own, axis, offsets, device, timeout)
