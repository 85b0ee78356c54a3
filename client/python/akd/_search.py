"""Searchsorted, take and runs."""

from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike

from akd import _core, _times
from akd._arrays import as_array, as_operand_or_column, check_integers, keys_of
from akd._arrow import combine_keys
from akd._column import Column, as_column
from akd._dtypes import is_element_type
from akd._errors import ArgumentError, DTypeError
from akd._gpu_arrays import GpuArray, general_path
from akd._inputs import STRING_KINDS, describe, is_frame, open_column, open_table, read
from akd._options import as_index_dtype, as_pair, check_axis, check_choice
from akd._outputs import deliver, deliver_column, read_gpu_out
from akd._queries import joint_keys
from akd._resident import Array
from akd._tables import deliver_rows
from akd._types import Input, NumPyArray, Output, Pair


def query_ticks(
    v: Any, name: str, dtype: np.dtype[Any], zone: str | None
) -> tuple[_times.Ticks, Any]:
    """The queries in ticks of `dtype`, and their shape."""
    # In one array, a list's times would have to share a unit, which some might not fit.
    is_listed = isinstance(v, list | tuple) and not any(np.ndim(item) for item in v)
    values = (
        np.fromiter(v, object, len(v))
        if is_listed
        else read(v, name, any_dtype=True, by_value=True)
    )
    column = as_column(values)
    queries = column.data
    if queries.dtype.kind in "OU" or (queries.dtype.kind in "iu" and not hasattr(v, "dtype")):
        return _times.ticks_of_scalars(list(queries.flat), dtype, zone, name), queries.shape
    if queries.dtype.kind != dtype.kind:
        raise DTypeError(f"{name} is {describe(v)}, but the input has the dtype {dtype}")
    _times.check_zones(column.zone is not None, zone, name)
    return _times.ticks_of_array(queries, dtype), queries.shape


def _search_times(
    keys: NumPyArray, zone: str | None, v: Any, right: bool, dtype: Any, out: Any, *job: Any
) -> Any:
    """Each query becomes the time in the keys' own unit that has the same place among them."""
    ticks, shape = query_ticks(v, "v", keys.dtype, zone)
    whole = ticks.whole if right else ticks.whole + ~ticks.is_exact
    is_early, is_late = whole < -_times.LAST_TICK, whole > _times.LAST_TICK
    queries = np.clip(whole, -_times.LAST_TICK, _times.LAST_TICK).astype(np.int64)
    # Only NaT has every other time on its left.
    queries[ticks.is_nat if right else ticks.is_nat | is_late] = _times.NAT
    queries = queries.view(keys.dtype).reshape(shape)
    found = _core.searchsorted(keys, None, None, *job, None, queries, right, dtype)
    found[is_early.reshape(shape)] = 0
    return deliver(found, out)


def _comparable(a: NumPyArray | Column, v: Any) -> tuple[NumPyArray, NumPyArray]:
    """Keys and queries that compare as the columns' values do."""
    queries = as_operand_or_column(v, "v", packed=True, detach=True, by_value=True)
    try:
        keys, numbers = (at.numbers() if isinstance(at, Column) else at for at in (a, queries))
    except ArgumentError:
        # Floats would round integers that lie beside nulls.
        a, queries = as_column(a), as_column(read(v, "v") if isinstance(v, Array) else queries)
        if not (a.holds_integers and queries.holds_integers):
            raise
        return a.keys(), queries.keys()
    return keys, numbers


@general_path
def _search_in_general(a: Any, v: Any, right: bool, dtype: Any, out: Any, *job: Any) -> Any:
    """`job` is the device and the timeout."""
    column, v = open_column(a, "a"), open_column(v, "v", strings=False) or v
    if column is None:
        return _search_numbers(a, v, right, dtype, out, *job)
    if column.is_numeric:
        try:
            return _search_numbers(column, v, right, dtype, out, *job)
        except ArgumentError:
            # No array of numbers holds both a null and every integer of 64 bits.
            if not column.has_null_integers:
                raise
    keys, queries = joint_keys(column, v, "v", "right" if right else "left", *job)
    return _search_numbers(keys, queries, right, dtype, out, *job)


def _search_numbers(a: Any, v: Any, right: bool, dtype: Any, out: Any, *job: Any) -> Any:
    x = as_operand_or_column(a, "a", detach=True)
    keys, zone = (x.data, x.zone) if isinstance(x, Column) else (x, None)
    if keys.ndim != 1:
        raise ArgumentError(f"a has the shape {keys.shape}, but must have one dimension")
    if isinstance(v, int) and not -(2**63) <= v < 2**64:
        raise ArgumentError(f"v is {v}, which has more than 64 bits")
    if keys.dtype.kind in "mM":
        is_alike = isinstance(v, np.ndarray | np.generic | Array) and (
            v.dtype.newbyteorder("=") == keys.dtype
        )
        if zone is not None or not is_alike:
            if _times.even_dtype(keys.dtype) != keys.dtype:
                keys = _times.in_even_ticks(as_array(a))
            return _search_times(keys, zone, v, right, dtype, out, *job)
    if isinstance(a, Array) and not isinstance(v, np.ndarray | Array):
        v = read(v, "v", detach=True)
        x = as_array(a) if isinstance(v, Column) else x
    keys, queries = _comparable(x, v)
    found = _core.searchsorted(keys, None, None, *job, out, queries, right, dtype)
    return found[()] if out is None and not found.ndim else found


def searchsorted(
    a: Input,
    v: Input,
    side: Literal["left", "right"] = "left",
    *,
    index_dtype: DTypeLike | None = None,
    device: str | None = None,
    out: Output | None = None,
    timeout: float | None = None,
) -> Any:
    """Returns where each of `v` would go in the sorted 1-D array `a`. NaN goes last.

    The two may have different dtypes, and are compared exactly, by value.

    Args:
        side: "left" gives the first such place, and "right" the last.
        index_dtype, device, out, timeout: As for `argsort`.

    >>> searchsorted([10, 20, 30], [20, 25])
    array([1, 2])
    """
    if type(side) is not str or side not in ("left", "right"):
        check_choice(side, "side", ("left", "right"))
    right = side == "right"
    dtype = None if index_dtype is None and out is None else as_index_dtype(index_dtype, out)
    if (
        type(a) is np.ndarray
        and a.ndim == 1
        and (type(v) is np.ndarray or isinstance(v, float | np.generic) or type(v) is int)
    ):
        queries = np.asarray(v)
        is_alike = queries.dtype == a.dtype and a.dtype.kind not in STRING_KINDS
        if is_alike or (queries.dtype.kind in "biuf" and a.dtype.kind in "biuf"):
            found = _core.searchsorted(a, None, None, device, timeout, out, queries, right, dtype)
            return found[()] if out is None and not found.ndim else found
    return _search_in_general(a, v, right, dtype, out, device, timeout)


def _take_records(x: NumPyArray, indices: NumPyArray, axis: int | None, **options: Any) -> Any:
    """Elements of any size travel as rows of words."""
    if axis is None or not x.ndim:
        x, axis = x.reshape(-1), 0
    axis = check_axis(axis, x.ndim)
    if x.dtype.hasobject or not x.itemsize:
        places = take(np.arange(x.shape[axis]), indices.reshape(-1), **options)
        return np.take(x, places, axis).reshape(
            x.shape[:axis] + indices.shape + x.shape[axis + 1 :]
        )
    word = next(size for size in (8, 4, 2, 1) if x.itemsize % size == 0)
    words = take(x[..., None].view(f"u{word}"), indices, axis=axis, **options)
    return words.view(x.dtype)[..., 0]


def _as_positions(indices: NumPyArray, length: int) -> NumPyArray:
    """Checked, and counted from the start."""
    if isinstance(indices, GpuArray):
        raise DTypeError("indices are in a GPU's memory, but the input is not")
    least, greatest = (int(indices.min()), int(indices.max())) if indices.size else (0, -1)
    if least < -length or greatest >= length:
        wrong = least if least < -length else greatest
        raise ArgumentError(f"indices has {wrong}, which is out of range for {length} rows")
    positions = indices.astype(np.int64, copy=False)
    return np.where(positions < 0, positions + length, positions) if least < 0 else positions


@general_path
def _take_in_general(given: Any, indices: Input, axis: Any, out: Any, **job: Any) -> Any:
    listed = as_operand_or_column(indices, "indices", packed=True, any_dtype=True)
    places = check_integers(listed, indices, "indices")
    column = open_column(given, strings=False)
    is_by_rows = axis is not None and places.ndim == 1 and is_frame(given) and out is None
    if column is not None or (is_by_rows and check_axis(axis, 2) == 0):
        places = as_array(indices) if isinstance(indices, Array) else places
        if column is None and (table := open_table(given)) is not None:
            return table.rows(_as_positions(places, np.shape(given)[0]))
    if column is not None and (out is None or not column.is_numeric):
        check_axis(0 if axis is None else axis, 1)
        return deliver_rows(column, _as_positions(places, column.shape[0]), out)
    x = as_operand_or_column(column or given, any_dtype=True)
    if isinstance(x, Column):
        positions = take(np.arange(x.data.size).reshape(x.data.shape), places, axis=axis, **job)
        return deliver_column(x.at(positions), out)
    if not is_element_type(x.dtype):
        records = as_array(given, any_dtype=True) if isinstance(given, Array) else x
        return deliver(_take_records(records, places, axis, **job), out)
    taken = _core.take(x, axis, None, job["device"], job["timeout"], out, places)
    return taken[()] if out is None and not taken.ndim else taken


def take(
    x: Input,
    indices: Input,
    *,
    axis: int | None = None,
    device: str | None = None,
    out: Output | None = None,
    timeout: float | None = None,
) -> Any:
    """Returns the elements of `x`, of any dtype, at `indices`. A negative one counts from the end.

    Args:
        axis: The axis to take along. None takes from the flat array.
        device, out, timeout: As for `sort`.

    >>> take([10, 20, 30], [2, 0, -1])
    array([30, 10, 30])
    """
    if type(x) is np.ndarray and type(indices) is np.ndarray and is_element_type(x.dtype):
        kind = indices.dtype.kind
        if kind == "i" or (kind == "u" and indices.itemsize > 2):
            taken = _core.take(x, axis, None, device, timeout, out, indices)
            return taken[()] if out is None and not taken.ndim else taken
    return _take_in_general(x, indices, axis, out, device=device, timeout=timeout)


def _find_runs(x: NumPyArray, outs: Pair, *job: Any) -> tuple[NumPyArray, NumPyArray]:
    keys_out, offsets_out = outs
    count = np.empty((), np.int64)
    if keys_out is not None or offsets_out is not None:
        capacity = getattr(keys_out, "size", max(getattr(offsets_out, "size", 0) - 1, 0))
    else:
        try:
            return _core.runs(x, None, None, *job, None, None, None, count)
        except MemoryError:
            # There is no room to reserve a run for each element, so they are counted first.
            _core.runs(x, None, None, *job, None, None, 0, count)
            capacity = count.item()
    keys, offsets = _core.runs(x, None, None, *job, keys_out, offsets_out, capacity, count)
    if (found := count.item()) > capacity:
        raise ArgumentError(f"out has room for {capacity} runs, but there are {found}")
    return keys[:found], offsets[: found + 1]


def _find_runs_on_gpu(x: GpuArray, outs: Pair, *job: Any) -> tuple[Any, Any]:
    """With no `out`, it waits for the count. With one, it does not, and the results are padded."""
    if outs[0] is None and outs[1] is None:
        count = x.new((), np.dtype(np.int64))
        keys, offsets = _core.runs(x, None, None, *job, None, None, x.size, count)
        found = int(count.native())
        return keys[:found].copy(), offsets[: found + 1].copy()
    capacity = read_gpu_out(outs[1]).size - 1 if outs[0] is None else read_gpu_out(outs[0]).size
    return _core.runs(x, None, None, *job, *outs, max(capacity, 0), None)


@general_path
def _runs_in_general(given: Input, outs: Pair, *job: Any) -> tuple[Any, NumPyArray]:
    column = open_column(given)
    room = outs[0]
    if column is not None and (room is None or not column.is_numeric):
        _, offsets = _find_runs(combine_keys([column.key()], *job), (None, outs[1]), *job)
        room = room[: len(offsets) - 1] if isinstance(room, np.ndarray) else room
        return deliver_rows(column, offsets[:-1], room, keeps_labels=False), offsets
    x = as_operand_or_column(column or given)
    if isinstance(x, GpuArray):
        return _find_runs_on_gpu(x, outs, *job)
    if not isinstance(x, Column):
        return _find_runs(x, outs, *job)
    keys, offsets = _find_runs(keys_of(x), (None, outs[1]), *job)
    room = outs[0][: len(keys)] if isinstance(outs[0], np.ndarray | Array) else outs[0]
    return deliver_column(x.restore(keys), room), offsets


def runs(
    sorted_keys: Input,
    *,
    device: str | None = None,
    out: Pair | None = None,
    timeout: float | None = None,
) -> tuple[NumPyArray, NumPyArray]:
    """Returns the key of each run of equal elements, and the offsets at which the runs start.

    A last offset is the array's length, so they suit `offsets=`. With `sort_by_key` and a
    reduction, that is a group-by. NaNs are equal to each other, and so are the two zeros.

    Args:
        out: A pair of 1-D arrays, the second one longer by one. The results are slices of them.
            On a GPU they are the whole of them, padded with 0 and with the array's length.
        device, timeout: As for `sort`.

    >>> runs([5, 5, 7, 9, 9])
    (array([5, 7, 9]), array([0, 2, 3, 5]))
    """
    if type(sorted_keys) is np.ndarray and sorted_keys.dtype.kind not in STRING_KINDS:
        return _find_runs(sorted_keys, as_pair(out), device, timeout)
    return _runs_in_general(sorted_keys, as_pair(out), device, timeout)
