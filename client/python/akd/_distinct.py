"""Unique and isin."""

import sys
from collections.abc import Iterable, Iterator, Set, ValuesView
from typing import Any

import numpy as np

from akd import _core, _times
from akd._arrays import as_operand_or_column, keys_of
from akd._arrow import Kind, combine_keys
from akd._column import Column
from akd._errors import ArgumentError
from akd._gpu_arrays import GpuArray, general_path
from akd._inputs import open_column
from akd._library_column import LibraryColumn
from akd._options import as_flag, as_integer
from akd._outputs import deliver
from akd._queries import joint_keys
from akd._search import query_ticks
from akd._types import Input, NumPyArray, Output


def find_unique(x: NumPyArray, wanted: list[bool], capacity: int | None, *job: Any) -> list[Any]:
    """The values, and those of the indices, inverse and counts that are `wanted`. `job` is the
    device and the timeout."""

    def run(room: int | None, count: Any) -> list[Any]:
        found = _core.unique(x, None, None, *job, None, *wanted, room, count)
        return list(found) if any(wanted) else [found]

    on_gpu = isinstance(x, GpuArray)
    if on_gpu == (capacity is not None):
        return run(capacity, None)
    count: Any = (
        x.new((), np.dtype(np.int64)) if isinstance(x, GpuArray) else np.empty((), np.int64)
    )
    results = run(x.size if capacity is None else capacity, count)
    found = int(count.native() if on_gpu else count)
    if capacity is not None and found > capacity:
        raise ArgumentError(f"capacity is {capacity}, but there are {found} distinct values")
    inverse = 1 + wanted[0] if wanted[1] else None
    return [each if at == inverse else each[:found].copy() for at, each in enumerate(results)]


@general_path
def _unique_in_general(given: Input, flags: dict[str, Any], capacity: Any, *job: Any) -> Any:
    wanted = [as_flag(flag, name) for name, flag in flags.items()]
    room = None if capacity is None else as_integer(capacity, "capacity")
    column = open_column(given)
    if column is not None and (not column.is_plain or column.data.may_have_nulls):
        keys = combine_keys([column.key()], *job).reshape(column.shape)
        _, firsts, *others = find_unique(keys, [True, *wanted[1:]], room, *job)
        results = [column.rows(firsts, keeps_labels=False), *[firsts] * wanted[0], *others]
        return tuple(results) if any(wanted) else results[0]
    x = as_operand_or_column(column or given)
    results = find_unique(keys_of(x), wanted, room, *job)
    if column is not None:
        results[0] = column.wrap(results[0])
    elif isinstance(x, Column):
        results[0] = x.restore(results[0])
    return tuple(results) if any(wanted) else results[0]


def unique(
    x: Input,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    *,
    capacity: int | None = None,
    device: str | None = None,
    timeout: float | None = None,
) -> Any:
    """Returns the distinct values of the flat array, ascending. All NaNs are one, which comes last.

    Args:
        return_index: Also returns where each value first occurs.
        return_inverse: Also returns each element's place among the values, in the shape of `x`.
        return_counts: Also returns how often each value occurs.
        capacity: The most values that there may be. With it, a call on a GPU does not wait for
            their count: its results have that length, padded with zeros or cut short.
        device, timeout: As for `sort`.

    >>> unique([7, 5, 7, 9], return_counts=True)
    (array([5, 7, 9]), array([1, 2, 1]))
    """
    if type(x) is np.ndarray and capacity is None and x.dtype.kind in "biufmM":
        return _core.unique(
            x, None, None, device, timeout, None,
            return_index, return_inverse, return_counts, None, None,
        )  # fmt: skip
    flags = {
        "return_index": return_index,
        "return_inverse": return_inverse,
        "return_counts": return_counts,
    }
    return _unique_in_general(x, flags, capacity, device, timeout)


def _times_in_unit(values: Any, dtype: np.dtype[Any], zone: str | None) -> NumPyArray:
    """Those of the times that the unit holds exactly. No other can equal an element."""
    ticks, _ = query_ticks(values, "values", dtype, zone)
    is_held = ticks.is_exact & ~ticks.is_nat & (abs(ticks.whole) <= _times.LAST_TICK)
    held: NumPyArray = ticks.whole[is_held].astype(np.int64).view(dtype)
    return held


def _has_no_value(column: LibraryColumn) -> bool:
    """Its type may then be only a guess, as that of objects is."""
    return column.data.null_count == len(column.data)


def _read_elements(
    column: LibraryColumn | None, given: Input
) -> tuple[NumPyArray, str | None, NumPyArray | None]:
    """The elements, their zone, and which are nulls that may hold any value."""
    if column is not None and column.kind is Kind.NUMBER and column.data.may_have_nulls:
        nulls = np.empty(len(column.data), bool)
        return column.data.values(column.name, column.data.dtype, nulls, unfilled=True), None, nulls
    x = as_operand_or_column(column or given, detach=True, by_value=True)
    if not isinstance(x, Column):
        return x, None, None
    return x.data, x.zone, x.missing if x.holds_integers else None


@general_path
def _isin_in_general(given: Input, values: Any, out: Any, *job: Any) -> Any:
    if isinstance(values, Set | ValuesView | Iterator | list | tuple):
        pandas_null = getattr(sys.modules.get("pandas"), "NA", None)
        values = [each for each in values if each is not None and each is not pandas_null]
    column = open_column(given)
    if column is not None and _has_no_value(column):
        return deliver(np.zeros(column.shape, bool), out)
    if column is not None and column.kind not in (Kind.NUMBER, Kind.TIME):
        keys, wanted = joint_keys(column, values, "values", "equal", *job)
        return _core.isin(keys, None, None, *job, out, wanted)
    elements, zone, nulls = _read_elements(column, given)
    if elements.dtype.kind in "mM":
        if _times.even_dtype(elements.dtype) != elements.dtype:
            elements = _times.in_even_ticks(elements)
        listed = _times_in_unit(values, elements.dtype, zone)
    else:
        if (other := open_column(values, "values")) is not None:
            values = [] if _has_no_value(other) else other
        others = as_operand_or_column(values, "values", packed=True, detach=True, by_value=True)
        listed = others.data[~others.missing] if isinstance(others, Column) else others
    if nulls is None:
        return _core.isin(elements, None, None, *job, out, listed)
    found = _core.isin(elements, None, None, *job, None, listed)
    return deliver(np.greater(found, nulls, out=found), out)


def isin(
    x: Input,
    values: Input | Iterable[Any],
    *,
    device: str | None = None,
    out: Output | None = None,
    timeout: float | None = None,
) -> NumPyArray:
    """Returns whether each element of `x` equals one of `values`. NaN and null equal nothing.

    The two may have different dtypes, and are compared exactly, by value.

    Args:
        device, out, timeout: As for `sort`.

    >>> isin([1, 2, 3], [2.0, 3.5])
    array([False,  True, False])
    """
    if (
        type(x) is np.ndarray
        and type(values) is np.ndarray
        and x.dtype.kind in "biuf"
        and values.dtype.kind in "biuf"
    ):
        return _core.isin(x, None, None, device, timeout, out, values)
    found: NumPyArray = _isin_in_general(x, values, out, device, timeout)
    return found
