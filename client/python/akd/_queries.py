"""Values to look for in a column whose order is not that of NumPy's numbers."""

import decimal
import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

from akd._arrow import ArrowData, Key, Kind, combine_keys, schema_of
from akd._errors import ArgumentError, DTypeError
from akd._inputs import describe, open_column, read
from akd._library_column import LibraryColumn
from akd._types import NumPyArray

# Makes a whole number of a value that lies between two decimals, or None to leave it out.
Rounding = Callable[[Fraction], int | None]


def _only_whole(value: Fraction) -> int | None:
    return value.numerator if value.denominator == 1 else None


def _items(given: Any, name: str) -> tuple[list[Any], tuple[int, ...]]:
    """Python's objects, with None for a null, and their shape."""
    if hasattr(given, "as_py"):
        given = given.as_py()
    if isinstance(given, LibraryColumn):
        array = given.objects().reshape(given.shape)
    elif isinstance(given, list | tuple) or not hasattr(given, "__len__") or np.isscalar(given):
        array = np.array(given, object)
    else:
        array = np.asarray(read(given, name, any_dtype=True))
    items = list(array.flat) if array.dtype.kind in "mM" else array.reshape(-1).tolist()
    is_null = [type(at).__name__ == "NAType" or at != at for at in items]
    return [None if null else at for at, null in zip(items, is_null, strict=True)], array.shape


def _as_decimals(items: list[Any], like: ArrowData, rounding: Rounding) -> ArrowData:
    size, unit = like.decimal_bytes, Fraction(10) ** like.scale
    limit = 2 ** (8 * size - 1) - 1

    def unscaled(item: Any) -> int | None:
        if not isinstance(item, decimal.Decimal | int | float | np.integer | np.floating):
            raise TypeError(f"{item!r} is not a number")
        # A float stands for the decimal that it prints as.
        number = decimal.Decimal(str(item) if isinstance(item, float | np.number) else item)
        if number.is_infinite() or abs(value := Fraction(number) * unit) > limit:
            return None if rounding is _only_whole else limit if number > 0 else -limit
        return rounding(value)

    numbers = [None if item is None else unscaled(item) for item in items]
    raw = b"".join((number or 0).to_bytes(size, "little", signed=True) for number in numbers)
    nulls = np.array([number is None for number in numbers], bool)
    # nanoarrow does not know Polars' own format.
    schema = schema_of(like.format if like.format.startswith("d:") else "d:38,0")
    return ArrowData.of_buffers(schema, len(items), nulls, np.frombuffer(raw, "u1"))


def _can_hold(column: LibraryColumn, item: Any) -> bool:
    try:
        column.from_list([item])
    except (ArithmeticError, ValueError):
        return False
    return True


def _in_type_of(
    column: LibraryColumn, given: Any, name: str, rounding: Rounding
) -> tuple[ArrowData, tuple[int, ...]]:
    other = open_column(given, name)
    if other is not None and other.kind is column.kind is not Kind.ORDINAL:
        # Another dictionary could not be ordered beside the column's own.
        has_rival = column.data.is_ordered and other.data.is_dictionary
        is_alike = column.kind is Kind.TEXT or other.data.format == column.data.format
        is_same = getattr(other.given, "dtype", 0) == getattr(column.given, "dtype", 1)
        if is_alike and (is_same or not has_rival or rounding is _only_whole):
            return other.data, other.shape
    items, shape = _items(other or given, name)
    try:
        if column.kind is Kind.TEXT:
            return ArrowData.of_strings(np.fromiter(items, object, len(items))), shape
        if column.kind is Kind.DECIMAL:
            return _as_decimals(items, column.data, rounding), shape
        if rounding is _only_whole:
            items = [item if _can_hold(column, item) else None for item in items]
        return column.from_list(items), shape
    except (ArithmeticError, RuntimeError, TypeError, ValueError) as error:
        kind = DTypeError if isinstance(error, TypeError) else ArgumentError
        raise kind(
            f"{name} ({describe(given)}) cannot be compared with {column.label}: {error}"
        ) from error


def joint_keys(
    column: LibraryColumn, given: Any, name: str, side: str, *job: Any
) -> tuple[NumPyArray, NumPyArray]:
    """Keys for the column and for the values, in their shapes, that compare as they do.

    Args:
        side: "left" or "right", to search; or "equal", if only that matters.
    """
    roundings: dict[str, Rounding] = {"left": math.ceil, "right": math.floor, "equal": _only_whole}
    length = len(column.data)
    values, shape = _in_type_of(column, given, name, roundings[side])
    key = Key(column.name, (column.data, values), for_membership=side == "equal")
    # Keys with no NaN are narrower, and will do if no null can meet another.
    keys = combine_keys([key], *job, nulls_as_nan=side != "equal" or values.may_have_nulls)
    return keys[:length].reshape(column.shape), keys[length:].reshape(shape)
