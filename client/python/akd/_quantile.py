"""Quantiles, and the median."""

import functools
from typing import Any, Literal, get_args

import numpy as np

from akd import _core
from akd._arrays import as_array
from akd._arrow import Kind
from akd._dtypes import widen_bfloat16
from akd._errors import ArgumentError, DTypeError
from akd._folds import select_by_order
from akd._groups import By, rows_by
from akd._inputs import describe
from akd._library_column import LibraryColumn
from akd._options import check_choice
from akd._reductions import Axes
from akd._row_statistics import OfArray, statistic_of_rows
from akd._tensors import untraced
from akd._types import Input, NumPyArray, Output

# In the order of akd_quantile_method, where AKD_AVERAGE follows.
Method = Literal["linear", "lower", "higher", "nearest", "midpoint"]
METHODS = get_args(Method)
LOWER, _HIGHER, _AVERAGE = METHODS.index("lower"), METHODS.index("higher"), len(METHODS)

HALF = np.array(0.5)


@untraced
def _read_levels(q: Input | float) -> NumPyArray:
    levels = as_array(q, "q")
    if levels.dtype.kind not in "iuf":
        raise DTypeError(f"q must be numbers, not {describe(q)}")
    if levels.ndim > 1:
        raise ArgumentError(f"q has the shape {levels.shape}, but must be a number or a vector")
    return levels.astype(np.float64)


def _interpolate(of_array: OfArray, column: LibraryColumn) -> Any:
    if not column.is_numeric and (column.data.kind is not Kind.DECIMAL or column.is_ranked):
        raise DTypeError(
            f"{column.label} cannot be interpolated: use quantile, with the method lower, higher "
            "or nearest"
        )
    return column.wrap(of_array(column.rounded()))


def quantile(
    x: Input,
    q: Input | float,
    axis: Axes = None,
    *,
    method: Method = "linear",
    keepdims: bool = False,
    skip_nan: bool = False,
    offsets: Input | None = None,
    by: By | None = None,
    device: str | None = None,
    out: Output | None = None,
    timeout: float | None = None,
) -> Any:
    """Returns the exact quantiles `q`, each from 0 to 1. The result's first axes are those of `q`.

    A row that is empty or has a NaN gives NaN. Floats keep their dtype, and integers give float64
    where the method interpolates. The other methods take any column that has an order.

    Args:
        axis: An axis or a tuple of them. None takes the flat array.
        method: What a quantile between two elements is, as in NumPy.
        keepdims: Leaves those axes in the result, with a length of one.
        skip_nan: Ignores NaN and NaT.
        offsets: Takes each of the flat array's rows `x[offsets[i]:offsets[i + 1]]`.
        by: Takes each of these groups. See `group_by`.
        device, out, timeout: As for `sort`.

    >>> quantile([4, 1, 3, 2], [0.5, 1])
    array([2.5, 4. ])
    """
    check_choice(method, "method", METHODS)
    levels = _read_levels(q)
    if by is not None:
        offsets = rows_by(by, offsets, device, timeout)
    own = levels, METHODS.index(method), skip_nan
    interpolates = method in ("linear", "midpoint")

    def run(rows: NumPyArray, row_axis: Any, row_offsets: Any, row_out: Any) -> Any:
        # What is computed from bfloat16 is returned as float32, and so is rounded to that.
        rows = widen_bfloat16(rows) if interpolates else rows
        return _core.quantile(rows, row_axis, row_offsets, device, timeout, row_out, *own)

    select = functools.partial(select_by_order, job=(device, timeout), offsets=offsets)
    of_column = _interpolate if interpolates else select
    return statistic_of_rows(run, of_column, x, axis, keepdims, offsets, out, levels.shape)


def _average_durations(low: NumPyArray, high: NumPyArray) -> NumPyArray:
    """Rounded toward zero, as in NumPy, and with no overflow. Two NaTs give NaT."""
    one, other = low.view(np.int64), high.view(np.int64)
    floor = (one >> 1) + (other >> 1) + (one & other & 1)
    return np.asarray(floor + ((floor < 0) & (one ^ other) & 1)).view(low.dtype)


def median(
    x: Input,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    skip_nan: bool = False,
    offsets: Input | None = None,
    by: By | None = None,
    device: str | None = None,
    out: Output | None = None,
    timeout: float | None = None,
) -> Any:
    """Returns the middle element of `x`, or the mean of the two in the middle.

    The results' dtypes and the arguments are as for `quantile`. It takes durations too.

    >>> median([4, 1, 3, 2])
    np.float64(2.5)
    """
    if by is not None:
        offsets = rows_by(by, offsets, device, timeout)
    is_plain = type(x) is np.ndarray and x.dtype.kind != "m" and type(axis) is not tuple
    if is_plain and keepdims is False and offsets is None and out is None:
        return _core.quantile(x, axis, None, device, timeout, None, HALF, _AVERAGE, skip_nan)[()]

    def run(rows: NumPyArray, row_axis: Any, row_offsets: Any, row_out: Any) -> Any:
        job = widen_bfloat16(rows), row_axis, row_offsets, device, timeout, row_out, HALF
        if rows.dtype.kind != "m":
            return _core.quantile(*job, _AVERAGE, skip_nan)
        return _average_durations(*(_core.quantile(*job, at, skip_nan) for at in (LOWER, _HIGHER)))

    return statistic_of_rows(run, _interpolate, x, axis, keepdims, offsets, out)
