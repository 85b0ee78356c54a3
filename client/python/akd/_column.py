"""Numbers and times, of any shape, with what a NumPy array cannot say of them: nulls, or a zone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from akd._dtypes import first_rounded, widen_bfloat16
from akd._errors import ArgumentError, DTypeError
from akd._times import LAST_TICK, NAT, convert_array
from akd._types import NumPyArray

# Durations are int64 with a null, NaT, which orders as NaN does. So libakd orders integers that
# have nulls exactly, when it is given them as these.
NULLABLE_INT64: np.dtype[Any] = np.dtype("m8[ns]")


@dataclass(frozen=True)
class Column:
    data: NumPyArray
    """Under a null is NaN or NaT, or else 0."""
    missing: NumPyArray
    zone: str | None = None
    """The dates themselves are in UTC."""
    label: str = "the result"
    """What an error calls it."""

    @property
    def holds_integers(self) -> bool:
        return self.data.dtype.kind in "biu"

    def keys(self) -> NumPyArray:
        """An array that orders as the column does. `restore` turns its elements back."""
        if not self.holds_integers:
            return self.data
        for extreme in (int(self.data.min(initial=0)), int(self.data.max(initial=0))):
            if abs(extreme) > LAST_TICK:
                raise ArgumentError(
                    f"{self.label} has nulls and {extreme}, but beside a null akd takes only "
                    "integers of less than 2**63 in size"
                )
        keys = self.data.astype(np.int64)
        keys[self.missing] = NAT
        return keys.view(NULLABLE_INT64)

    def restored(self, keys: Any) -> "NumPyArray | Column":
        if not self.holds_integers:
            return np.asarray(keys)
        numbers = np.asarray(keys).view(np.int64)
        missing = numbers == NAT
        # An exclusive scan starts with a key that is beyond every value.
        if self.data.dtype.kind == "b":
            numbers = np.maximum(numbers, 0)
        else:
            limits = np.iinfo(self.data.dtype)
            numbers = np.clip(numbers, limits.min, min(limits.max, LAST_TICK))
        data = np.where(missing, 0, numbers).astype(self.data.dtype)
        return replace(self, data=data, missing=missing)

    def restore(self, keys: Any) -> NumPyArray:
        return as_result(self.restored(keys))

    def at(self, positions: NumPyArray, rank: int | None = None) -> NumPyArray:
        """The values at those flat positions among the first `rank` axes, by default all."""
        rank = self.data.ndim if rank is None else rank
        shape = (np.prod(self.data.shape[:rank], dtype=int), *self.data.shape[rank:])
        data, missing = (part.reshape(shape)[positions, ...] for part in (self.data, self.missing))
        return as_result(replace(self, data=data, missing=missing))

    def numbers(self) -> NumPyArray:
        """As NumPy would hold it, with NaN or NaT for a null, if that changes no value or order."""
        if not self.holds_integers:
            return self.data
        floats = self.data.astype(np.float64)
        if (rounded := first_rounded(self.data, floats)) is not None:
            raise ArgumentError(
                f"{self.label} needs float64 to show its nulls, which would round {rounded}: "
                "drop or fill the nulls"
            )
        floats[self.missing] = np.nan
        return floats


def with_nulls(
    data: NumPyArray, missing: NumPyArray, zone: str | None = None, label: str = Column.label
) -> NumPyArray | Column:
    """A `Column` only where it must be one."""
    if not missing.any():
        return data if zone is None else Column(data, missing, zone, label)
    if data.dtype.kind not in "biufmM":
        return np.where(missing, np.array(None), data)
    null = {"f": np.nan, "m": "NaT", "M": "NaT"}.get(data.dtype.kind, 0)
    return Column(np.where(missing, np.array(null, data.dtype), data), missing, zone, label)


def as_result(values: NumPyArray | Column) -> NumPyArray:
    """What a caller gets: integers stay integers unless there is a null among them."""
    if not isinstance(values, Column):
        return values
    return values.numbers() if values.missing.any() else values.data


def as_column(values: NumPyArray | Column) -> Column:
    return values if isinstance(values, Column) else Column(values, np.zeros(values.shape, bool))


def _cast(column: Column, dtype: np.dtype[Any]) -> NumPyArray:
    if dtype.kind in "mM":
        return convert_array(column.data, dtype, "it")
    if dtype.hasobject:
        # With astype, a date in nanoseconds would become an integer.
        return np.fromiter(column.data.flat, object, column.data.size).reshape(column.data.shape)
    cast = column.data.astype(dtype, copy=False)
    if column.holds_integers and dtype.kind in "fc":
        check_unrounded(column.data, cast)
    return cast


def check_unrounded(numbers: NumPyArray, floats: NumPyArray) -> None:
    if (rounded := first_rounded(numbers, floats)) is not None:
        raise ArgumentError(f"it needs {floats.dtype}, which would round {rounded}")


def stack(parts: Sequence[NumPyArray | Column]) -> NumPyArray | Column:
    """Joins them along a new first axis, in a type that changes no value."""
    columns = [as_column(at if isinstance(at, Column) else widen_bfloat16(at)) for at in parts]
    zones = {column.zone for column in columns}
    if None in zones and len(zones) > 1:
        raise DTypeError("only some of its columns have a time zone")
    kinds = {column.data.dtype.kind for column in columns}
    dtype = np.dtype(object)
    if len(kinds) == 1 or kinds <= set("biufc"):
        dtype = np.result_type(*{column.data.dtype for column in columns})
    data = np.stack([_cast(column, dtype) for column in columns])
    return with_nulls(data, np.stack([column.missing for column in columns]), columns[0].zone)


def rearranged(values: NumPyArray | Column, change: Any) -> NumPyArray | Column:
    """`change` gives an array another shape."""
    if isinstance(values, Column):
        return replace(values, data=change(values.data), missing=change(values.missing))
    changed: NumPyArray = change(values)
    return changed
