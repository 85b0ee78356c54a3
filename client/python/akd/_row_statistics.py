"""What quantiles and variances share: axes, `keepdims`, ragged rows, columns and `out`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from akd._arrays import as_convertible, as_offsets, as_operand
from akd._errors import ArgumentError
from akd._gpu_arrays import GpuArray, Shape, general_path
from akd._inputs import open_column
from akd._library_column import LibraryColumn
from akd._options import as_flag
from akd._outputs import deliver, read_gpu_out
from akd._reductions import list_axes, merge_axes
from akd._types import Input, NumPyArray, Output

Statistic = Callable[[NumPyArray, Any, Any, Any], Any]
"""Calls the extension, given an array, its axis, its offsets and `out`."""

OfArray = Callable[[NumPyArray], NumPyArray]
OfColumn = Callable[[OfArray, LibraryColumn], Any]
"""Gives a column's statistic in its own library, by that of an array which stands for it."""


@general_path
def statistic_of_rows(
    statistic: Statistic,
    of_column: OfColumn,
    x: Input,
    axis: Any,
    keepdims: Any,
    offsets: Input | None,
    out: Output | None,
    each: Shape = (),
) -> Any:
    """`each` is the shape of one row's results, () or (n,). It leads the shape of the whole."""
    column = open_column(x)
    if column is None or (out is not None and column.is_numeric):
        return _statistic_of_array(statistic, column or x, axis, keepdims, offsets, out, each)

    def of_array(array: NumPyArray) -> NumPyArray:
        return np.asarray(
            _statistic_of_array(statistic, array, axis, keepdims, offsets, None, each)
        )

    result = of_column(of_array, column)
    return result if out is None else deliver(np.asarray(result), out)


def _statistic_of_array(
    statistic: Statistic, x: Any, axis: Any, keepdims: Any, offsets: Any, out: Any, each: Shape
) -> Any:
    # NumPy may copy it to merge axes, so a resident one must come back from its device.
    array = as_convertible(x) if isinstance(axis, tuple) else as_operand(x)
    kept = as_flag(keepdims, "keepdims")
    row_axis = None
    # The job puts a row's results between these, and the caller gets them in front of `shape`.
    before: Shape = ()
    after: Shape = ()
    shape: Shape
    if offsets is not None:
        if kept or isinstance(axis, tuple) or (axis is not None and array.ndim > 1):
            raise ArgumentError("offsets and `by` give rows of their own, with no axis or keepdims")
        before = shape = (len(as_offsets(offsets, axis)) - 1,)
    elif axis is None:
        shape = (1,) * (array.ndim if kept else 0)
    else:
        axes = list_axes(axis, array.ndim)
        sizes = enumerate(array.shape)
        shape = tuple(1 if at in axes else size for at, size in sizes if kept or at not in axes)
        array, row_axis = merge_axes(array, axes)
        before, after = array.shape[:row_axis], array.shape[row_axis + 1 :]

    if isinstance(array, GpuArray) and out is not None and not (before and each > (1,)):
        # The job's own order of axes is then the result's, so it can write `out`.
        whole = read_gpu_out(out, (*each, *shape))
        statistic(array, row_axis, offsets, whole.reshape((*before, *each, *after)))
        return out
    found = statistic(array, row_axis, offsets, None)
    if before and each:
        found = np.moveaxis(found, len(before), 0)
    return deliver(found.reshape((*each, *shape)), out)
