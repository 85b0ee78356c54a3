"""A column that NumPy's numbers cannot stand for: what the other modules may ask of one.

| To | Call |
|---|---|
| open one | `_inputs.open_column` |
| order it | `key`, for `_arrow.combine_keys` and `_arrow.order_rows`; or `keys` |
| compute with it | `read`, `numbers` or `rounded` |
| give results back in its own library | `rows` for its own rows, and `wrap` for new values |

`_frames.py` has a subclass for each library.
"""

import abc
import decimal
import functools
from typing import Any

import numpy as np

import akd
from akd._arrow import ArrowData, Key, Kind, combine_keys, schema_of
from akd._column import Column, as_column
from akd._errors import ArgumentError, DTypeError, OverflowError
from akd._types import NumPyArray

_FLOAT64, _INT64 = np.dtype(np.float64), np.dtype(np.int64)
# Decimals of up to 15 digits have a float64 each, which prints as they do.
_EXACT_DECIMALS, _EXACT_INTEGERS = 1e15, 2.0**53


def _magnitude(floats: NumPyArray) -> float:
    """The greatest, leaving out NaN."""
    least, greatest = (
        op(floats, skip_nan=True, initial=0, device="local") for op in (akd.min, akd.max)
    )
    return float(max(-least, greatest))


class LibraryColumn(abc.ABC):
    is_nullable = True
    """Whether its type has a null, whatever its values."""

    def __init__(self, given: Any, name: str, label: str) -> None:
        self.given = given
        self.name = name
        """Its own, if it has one."""
        self.label = label
        """What an error calls it, with its type."""

    # ---- What each library supplies ----

    @abc.abstractmethod
    def _export(self) -> ArrowData | None:
        """None if its values can only be moved."""

    @abc.abstractmethod
    def _take(self, indices: NumPyArray, has_nulls: bool, keeps_labels: bool) -> Any: ...

    @abc.abstractmethod
    def _import(self, data: ArrowData) -> Any: ...

    @abc.abstractmethod
    def _as_matrix(self, flat: Any, rows: int, width: int) -> Any: ...

    @abc.abstractmethod
    def to_list(self, own: Any) -> list[Any]:
        """Python's objects, from a column of this library."""

    @abc.abstractmethod
    def from_list(self, items: list[Any]) -> ArrowData:
        """Python's objects, in this column's type. It may raise anything, or round."""

    def with_same_labels(self, own: Any) -> Any:
        """For a result that has an element for each of this column's."""
        return own

    # ---- Its type ----

    @functools.cached_property
    def _exported(self) -> ArrowData | None:
        try:
            return self._export()
        except (RuntimeError, TypeError, ValueError) as error:
            raise DTypeError(f"{self.label} cannot be read: {error}") from error

    @property
    def kind(self) -> Kind:
        return Kind.OPAQUE if self._exported is None else self._exported.kind

    @property
    def data(self) -> ArrowData:
        if self._exported is None or self.kind is Kind.OPAQUE:
            raise DTypeError(f"{self.label} has no order that akd knows, so it can only be moved")
        return self._exported

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.given),)

    @functools.cached_property
    def is_ranked(self) -> bool:
        """Whether it has categories in an order of their own, which is not their values'."""
        if not self.data.is_ordered or self.kind not in (Kind.NUMBER, Kind.TIME):
            return self.data.is_ordered
        entries = (each.values(self.name, self.data.dtype) for each in self.data.dictionaries())
        return not all((each[:-1] < each[1:]).all() for each in entries)

    @property
    def is_numeric(self) -> bool:
        """Whether NumPy has numbers or times that order as it does."""
        return self.kind in (Kind.NUMBER, Kind.TIME) and not self.is_ranked

    @property
    def has_null_integers(self) -> bool:
        """For numbers and times: whether it may have a null that its dtype cannot show."""
        return self.data.dtype.kind in "biu" and self.data.may_have_nulls

    @property
    def is_plain(self) -> bool:
        """Whether `wrap` makes its like from its values and its nulls, with nothing lost."""
        data = self.data
        return self.is_numeric and not (data.is_dictionary or data.extension or data.format == "n")

    # ---- Its order ----

    def key(self, descending: bool = False, nan_first: bool = False) -> Key:
        return Key(self.name, (self.data,), descending, nan_first)

    def keys(self, *job: Any) -> NumPyArray:
        """Numbers in its shape that order as it does, with NaN for a null. `job` is the device and
        the timeout."""
        return combine_keys([self.key()], *job, nulls_as_nan=True).reshape(self.shape)

    # ---- Its values ----

    def _with_nulls(self, dtype: np.dtype[Any]) -> NumPyArray | Column:
        data = self.data
        nulls = np.empty(len(data), bool) if data.may_have_nulls or data.zone else None
        values = data.values(self.name, dtype, nulls)
        if nulls is None or not (data.zone or nulls.any()):
            return values
        return Column(values, nulls, data.zone, self.label)

    def unscaled(self) -> NumPyArray | Column:
        """Decimals as int64, counted in their last digit."""
        try:
            return self._with_nulls(_INT64)
        except OverflowError:
            raise OverflowError(
                f"{self.label} has a value of over 18 digits, but akd adds decimals in 64 bits"
            ) from None

    def floats(self) -> NumPyArray:
        """Numbers or decimals, rounded to float64, with NaN for a null."""
        return self.data.values(self.name, _FLOAT64)

    def read(self, *, by_value: bool = False) -> NumPyArray | Column:
        """Its numbers or times. Decimals become float64, if that tells them all apart."""
        if self.kind not in (Kind.NUMBER, Kind.TIME, Kind.DECIMAL):
            raise DTypeError(f"{self.label} cannot be used here, where numbers or times are needed")
        if not by_value and self.is_ranked:
            raise DTypeError(
                f"{self.label} has categories in an order of their own, which this call would "
                "drop: pass its values, or its codes"
            )
        if self.kind is not Kind.DECIMAL:
            return self._with_nulls(self.data.dtype)
        values = self._with_nulls(_FLOAT64)
        floats = values.data if isinstance(values, Column) else values
        if _magnitude(floats) * 10.0**self.data.scale >= _EXACT_DECIMALS:
            raise ArgumentError(
                f"{self.label} needs float64 here, which would round a value of over 15 digits: "
                "cast it to floats, if that will do"
            )
        return values

    def numbers(self) -> NumPyArray:
        """As NumPy would hold it, with NaN or NaT for a null, if that changes no value or order."""
        if self.is_numeric and not self.data.is_dictionary:
            dtype = self.data.dtype
            if not self.has_null_integers:
                return self.data.values(self.name, dtype)
            floats = self.floats()
            if dtype.itemsize < 8 or _magnitude(floats) < _EXACT_INTEGERS:
                return floats
        values = self.read()
        return values.numbers() if isinstance(values, Column) else values

    def rounded(self) -> NumPyArray:
        """As `numbers`, for a job that rounds integers to float64 in any case."""
        if self.kind is Kind.DECIMAL or (self.is_numeric and self.has_null_integers):
            return self.floats()
        return self.numbers()

    def objects(self) -> NumPyArray:
        items = self.to_list(self.given)
        return np.fromiter(items, object, len(items))

    # ---- Results ----

    def _shaped(self, flat: Any, shape: tuple[int, ...]) -> Any:
        if len(shape) > 2:
            raise ArgumentError(
                f"{self.label} is a column, whose results cannot be of shape {shape}"
            )
        return flat if len(shape) == 1 else self._as_matrix(flat, *shape)

    def rows(self, indices: NumPyArray, *, keeps_labels: bool = True) -> Any:
        """The rows at indices that are in range, where -1 gives a null. With no axis, a scalar.

        Args:
            keeps_labels: A pandas index goes with the rows. Otherwise they are numbered afresh.
        """
        flat = np.require(indices, np.int64, ["C", "A"]).reshape(-1)
        taken = self._take(flat, bool(flat.min(initial=0) < 0), keeps_labels and indices.ndim == 1)
        return self._shaped(taken, indices.shape) if indices.ndim else self._as_scalar(taken)

    def _as_scalar(self, taken: Any) -> Any:
        if self.kind not in (Kind.NUMBER, Kind.TIME):
            return self.to_list(taken)[0]
        one = as_column(type(self)(taken, self.name, self.label).read(by_value=True))
        return None if one.missing[0] else one.data[0]

    def wrap(self, values: NumPyArray | Column) -> Any:
        """New numbers or times. Those of the column's own dtype keep its zone. With no axis, a
        scalar: None for a null, unless it is a float."""
        data, nulls = (
            (values.data, values.missing) if isinstance(values, Column) else (values, None)
        )
        if not data.ndim:
            is_null = np.isnat(data) if data.dtype.kind in "mM" else nulls is not None and nulls
            return None if is_null and data.dtype.kind != "f" else data[()]
        is_own = self.kind is Kind.TIME and data.dtype == self.data.dtype
        made = ArrowData.of_numpy(
            data.reshape(-1),
            None if nulls is None else nulls.reshape(-1),
            schema_of(self.data.format) if is_own else None,
        )
        return self._shaped(self._import(made), data.shape)

    def wrap_decimals(self, unscaled: NumPyArray | Column) -> Any:
        """As `wrap`, for int64 counted in the column's last digit."""
        totals, scale = as_column(unscaled), self.data.scale
        if not totals.data.ndim:
            return None if totals.missing else decimal.Decimal(f"{totals.data}e{-scale}")
        flat = totals.data.reshape(-1)
        made = ArrowData.of_buffers(
            schema_of(f"d:38,{scale}"),
            len(flat),
            totals.missing.reshape(-1),
            np.stack([flat, flat >> 63], axis=1),
        )
        return self._shaped(self._import(made), totals.data.shape)
