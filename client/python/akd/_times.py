"""Dates and durations, from one unit to another.

NumPy's own casts overflow and truncate in silence, and take a naive time for UTC. Here a time is
divided into another unit's ticks exactly, with Python's integers where int64 would not do.
"""

import datetime
import re
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from akd._errors import ArgumentError, DTypeError
from akd._types import NumPyArray

NAT = -(2**63)
LAST_TICK = 2**63 - 1

_SECOND = 10**18
_ATTOSECONDS = {
    **{unit: 1000**power for power, unit in enumerate(("as", "fs", "ps", "ns", "us", "ms", "s"))},
    **{unit: count * _SECOND for unit, count in (("m", 60), ("h", 3600), ("D", 86400))},
    "W": 7 * 86400 * _SECOND,
}
_MONTHS = {"M": 1, "Y": 12}
_MICROSECOND = datetime.timedelta(microseconds=1)
_EPOCH = datetime.datetime(1970, 1, 1)

# ISO 8601, with a time of day: to the second, its fraction, and the offset from UTC.
_TIME_OF_DAY = re.compile(
    r"(.+[T ]\d\d(?::\d\d){0,2})(?:\.(\d{1,18}))?(Z|([+-])(\d\d)(?::?(\d\d))?)?"
)


class Ticks(NamedTuple):
    """Times as flat arrays: whole ticks, rounded down, which may not fit int64."""

    whole: NumPyArray
    is_exact: NumPyArray
    is_nat: NumPyArray


def even_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """Days for dates in months or years, whose ticks are of uneven length."""
    is_uneven = dtype.kind == "M" and np.datetime_data(dtype)[0] in _MONTHS
    return np.dtype("M8[D]") if is_uneven else dtype


def in_even_ticks(times: NumPyArray) -> NumPyArray:
    if even_dtype(times.dtype) == times.dtype:
        return times
    days = times.astype(even_dtype(times.dtype))
    if not np.array_equal(days.astype(times.dtype), times, equal_nan=True):
        raise ArgumentError(f"a date of {times.dtype} is too far off to count in days")
    return days


def _tick(dtype: np.dtype[Any], wanted: np.dtype[Any]) -> int:
    """One tick in attoseconds, or in months if that is what `wanted` counts."""
    (unit, count), (wanted_unit, _) = np.datetime_data(dtype), np.datetime_data(wanted)
    if dtype.kind == wanted.kind and unit == "generic":
        return 1 if wanted_unit == "generic" else _tick(wanted, wanted)
    lengths = _MONTHS if wanted_unit in _MONTHS else _ATTOSECONDS
    if dtype.kind != wanted.kind or unit not in lengths or wanted_unit not in lengths:
        raise DTypeError(f"{dtype} cannot be compared with {wanted}")
    return count * lengths[unit]


def _divide(counts: NumPyArray, is_nat: NumPyArray, ratio: Fraction) -> Ticks:
    counts = np.where(is_nat, 0, counts)
    if max(int(abs(counts).max(initial=1)) * ratio.numerator, ratio.denominator) >= LAST_TICK:
        counts = counts.astype(object)
    scaled = counts * ratio.numerator
    return Ticks(scaled // ratio.denominator, scaled % ratio.denominator == 0, is_nat)


def check_zones(is_zoned: bool, zone: str | None, name: str) -> None:
    """`zone` is that of the column. A time with no zone has one meaning there only in UTC."""
    if is_zoned and zone is None:
        raise DTypeError(f"{name} has a time zone, but the column has none: give both one, or none")
    if not is_zoned and zone not in (None, "UTC", "Etc/UTC", "+00:00"):
        raise DTypeError(f"{name} has no time zone, but the column is in {zone}: give it one")


def ticks_of_array(times: NumPyArray, dtype: np.dtype[Any]) -> Ticks:
    times = in_even_ticks(times).ravel()
    ratio = Fraction(_tick(times.dtype, dtype), _tick(dtype, dtype))
    return _divide(times.view(np.int64), np.isnat(times), ratio)


def _parse(text: str, dtype: np.dtype[Any]) -> tuple[Any, int, bool]:
    """A NumPy time, the attoseconds to add to it, and whether the text gives a zone."""
    match = _TIME_OF_DAY.fullmatch(text.strip()) if dtype.kind == "M" else None
    if not match:
        return dtype.type(text), 0, False
    start, fraction, zone, sign, hours, minutes = match.groups("")
    offset = int(f"{sign}1") * (int(hours or 0) * 60 + int(minutes or 0)) * 60 * _SECOND
    return np.datetime64(start), int(fraction.ljust(18, "0")) - offset, bool(zone)


def _split(value: Any, dtype: np.dtype[Any]) -> tuple[Any, int, bool]:
    """As `_parse`, for any one time."""
    is_zoned = getattr(value, "tzinfo", None) is not None
    # pandas' scalars derive from Python's, and have nanoseconds too.
    if hasattr(value, "asm8"):
        return value.asm8, 0, is_zoned
    if isinstance(value, datetime.datetime):
        span = value.replace(tzinfo=None) - _EPOCH - (value.utcoffset() or datetime.timedelta())
        return np.datetime64(0, "us"), span // _MICROSECOND * _ATTOSECONDS["us"], is_zoned
    if isinstance(value, datetime.timedelta):
        return np.timedelta64(0, "us"), value // _MICROSECOND * _ATTOSECONDS["us"], False
    if isinstance(value, datetime.date):
        return np.datetime64(value), 0, False
    if isinstance(value, str):
        return _parse(value, dtype)
    if isinstance(value, np.datetime64 | np.timedelta64):
        return value, 0, False
    if value is None:
        return np.array(NAT).view(dtype), 0, False
    if dtype.kind == "m" and isinstance(value, int | np.integer) and not isinstance(value, bool):
        return np.array(int(value), dtype), 0, False
    raise TypeError(f"its type is {type(value).__name__}")


def ticks_of_scalars(values: list[Any], dtype: np.dtype[Any], zone: str | None, name: str) -> Ticks:
    """For the times of Python, pandas and NumPy, and for text."""
    counts, is_nat = np.zeros(len(values), object), np.zeros(len(values), bool)
    for at, value in enumerate(values):
        try:
            time, rest, is_zoned = _split(value, dtype)
        except (TypeError, ValueError, OverflowError) as error:
            raise DTypeError(f"{name} has {value!r}, which is not a {dtype}: {error}") from error
        time = in_even_ticks(np.asarray(time))
        is_nat[at] = np.isnat(time)
        if not is_nat[at]:
            counts[at] = int(time.view(np.int64)) * _tick(time.dtype, dtype) + rest
            check_zones(is_zoned, zone, name)
    return _divide(counts, is_nat, Fraction(1, _tick(dtype, dtype)))


def _exactly(ticks: Ticks, dtype: np.dtype[Any], name: str) -> NumPyArray:
    if ticks.is_exact.all() and (abs(ticks.whole) <= LAST_TICK).all():
        even = np.where(ticks.is_nat, NAT, ticks.whole).astype(np.int64).view(even_dtype(dtype))
        times = even.astype(dtype, copy=False)
        if times is even or np.array_equal(times, even, equal_nan=True):
            return times
    raise ArgumentError(f"{name} has a time that {dtype} cannot hold")


def convert_array(times: NumPyArray, dtype: np.dtype[Any], name: str) -> NumPyArray:
    """Exactly, or an error."""
    if times.dtype == dtype:
        return times
    return _exactly(ticks_of_array(times, even_dtype(dtype)), dtype, name).reshape(times.shape)


def convert_scalars(
    values: list[Any], dtype: np.dtype[Any], zone: str | None, name: str
) -> NumPyArray:
    """Exactly, or an error."""
    return _exactly(ticks_of_scalars(values, even_dtype(dtype), zone, name), dtype, name)
