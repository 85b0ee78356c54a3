"""The variance and the standard deviation, which share one signature."""

from typing import Any, Protocol

import numpy as np

from akd import _core
from akd._dtypes import widen_bfloat16
from akd._groups import By, rows_by
from akd._library_column import LibraryColumn
from akd._options import as_real
from akd._reductions import Axes
from akd._row_statistics import OfArray, statistic_of_rows
from akd._types import Input, NumPyArray, Output

_ARGUMENTS = """

    It is computed in float64, and loses nothing when the data lie far from zero. Floats keep their
    dtype, and integers give float64. A row that has no more elements than `ddof` gives NaN.

    Args:
        axis: An axis or a tuple of them. None takes the flat array.
        ddof: The divisor is the count of elements less this: 1 gives a sample's estimate.
        keepdims, skip_nan, offsets, by: As for `quantile`.
        device, out, timeout: As for `sort`.
    """


class Spread(Protocol):
    def __call__(
        self,
        x: Input,
        axis: Axes = None,
        ddof: float = 0,
        *,
        keepdims: bool = False,
        skip_nan: bool = False,
        offsets: Input | None = None,
        by: By | None = None,
        device: str | None = None,
        out: Output | None = None,
        timeout: float | None = None,
    ) -> Any: ...


def _of_column(of_array: OfArray, column: LibraryColumn) -> Any:
    return column.wrap(of_array(column.numbers()))


def _spread(name: str, root: bool, summary: str) -> Spread:
    def spread(
        x: Input,
        axis: Axes = None,
        ddof: float = 0,
        *,
        keepdims: bool = False,
        skip_nan: bool = False,
        offsets: Input | None = None,
        by: By | None = None,
        device: str | None = None,
        out: Output | None = None,
        timeout: float | None = None,
    ) -> Any:
        own = ddof if type(ddof) is int else as_real(ddof, "ddof"), root, skip_nan
        if by is not None:
            offsets = rows_by(by, offsets, device, timeout)
        is_plain = type(x) is np.ndarray and type(axis) is not tuple
        if is_plain and keepdims is False and offsets is None and out is None:
            return _core.variance(x, axis, None, device, timeout, None, *own)[()]

        def run(rows: NumPyArray, row_axis: Any, row_offsets: Any, row_out: Any) -> Any:
            rows = widen_bfloat16(rows)
            return _core.variance(rows, row_axis, row_offsets, device, timeout, row_out, *own)

        return statistic_of_rows(run, _of_column, x, axis, keepdims, offsets, out)

    spread.__name__ = spread.__qualname__ = name
    spread.__module__ = "akd"
    spread.__doc__ = summary + _ARGUMENTS
    return spread


var = _spread("var", False, "Returns the mean squared distance of `x` from its mean.")
std = _spread("std", True, "Returns the standard deviation of `x`: the square root of `var`.")
