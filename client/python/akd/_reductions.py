"""The ten reductions, which share one signature."""

import functools
import math
from typing import Any, Protocol

import numpy as np
from numpy.typing import DTypeLike

from akd import _core
from akd._arrays import as_array, as_operand, as_operand_or_column
from akd._column import Column
from akd._errors import ArgumentError, DTypeError
from akd._folds import (
    DISCRETE,
    column_to_fold,
    extreme_of_all,
    fold_column,
    fold_library_column,
    settle_dtypes,
)
from akd._gpu_arrays import GpuArray, general_path
from akd._groups import By, rows_by
from akd._inputs import STRING_KINDS, open_column
from akd._library_column import LibraryColumn
from akd._options import as_flag, check_axis
from akd._outputs import deliver, deliver_column, read_gpu_out
from akd._resident import Array
from akd._types import Input, NumPyArray, Output

Axes = int | tuple[int, ...] | None

_ARGUMENTS = """

    Args:
        axis: An axis or a tuple of them. None reduces the flat array to a scalar.
        keepdims: Leaves the reduced axes in the result, with a length of one.
        dtype: The result's dtype, for `sum`, `prod` and `mean`.
        initial: One more element of each row, at index -1. An empty min or max needs it.
        skip_nan: Ignores NaN and NaT, which otherwise propagate.
        wrap: Makes an integer sum or product modular, where it would raise `OverflowError`.
        offsets: Reduces each of the flat array's rows `x[offsets[i]:offsets[i + 1]]`.
        by: Reduces each of these groups. See `group_by`.
        device, out, timeout: As for `sort`.
    """


class Reduction(Protocol):
    def __call__(
        self,
        x: Input,
        *,
        axis: Axes = None,
        keepdims: bool = False,
        dtype: DTypeLike | None = None,
        initial: Any = None,
        skip_nan: bool = False,
        wrap: bool = False,
        offsets: Input | None = None,
        by: By | None = None,
        device: str | None = None,
        out: Output | None = None,
        timeout: float | None = None,
    ) -> Any: ...


def list_axes(axis: Any, rank: int) -> list[int]:
    axes = [check_axis(given, rank) for given in (axis if isinstance(axis, tuple) else (axis,))]
    if len(set(axes)) < len(axes):
        raise ArgumentError(f"axis is {axis}, which names one twice")
    return sorted(axes)


def merge_axes(x: NumPyArray, axes: list[int]) -> tuple[NumPyArray, int]:
    """The array with those axes made one, in C order, and that axis. Neighbours need no copy."""
    first = axes[0] if axes else 0
    x = np.moveaxis(x, axes, range(first, first + len(axes)))
    before, after = x.shape[:first], x.shape[first + len(axes) :]
    return x.reshape(*before, math.prod(x.shape[first : first + len(axes)]), *after), first


def _reduce_array(
    given: Input,
    name: str,
    axis: Any,
    keepdims: bool,
    job: tuple[Any, ...],
    out: Output | None = None,
    dtype: Any = None,
    initial: Any = None,
    skip_nan: bool = False,
    wrap: bool = False,
) -> Any:
    """`given` is a NumPy array or a resident one. `job` is the offsets, device and timeout."""
    # NumPy may copy it to merge axes, so a resident one must come back from its device.
    x: Any = given
    if isinstance(given, Array):
        x = as_array(given) if isinstance(axis, tuple) else as_operand(given)
    x, dtype = settle_dtypes(name, given, x, dtype, initial, out)
    own = _core.REDUCTIONS[name], dtype, initial, skip_nan, wrap
    if job[0] is not None and (keepdims or isinstance(axis, tuple)):
        raise ArgumentError("offsets and `by` give a result for each row, with no axis or keepdims")
    if not keepdims and not isinstance(axis, tuple):
        return _core.reduce(x, axis, *job, out, *own)
    kept_shape = (1,) * x.ndim
    if axis is not None and (x.ndim or isinstance(axis, tuple)):
        axes = list_axes(axis, x.ndim)
        if name.startswith("arg") and isinstance(axis, tuple):
            raise DTypeError(f"axis is {axis}, but {name} takes one axis or None")
        kept_shape = tuple(1 if at in axes else size for at, size in enumerate(x.shape))
        x, axis = merge_axes(x, axes)
    if not keepdims:
        return _core.reduce(x, axis, *job, out, *own)
    whole = read_gpu_out(out, kept_shape) if out is not None and isinstance(x, GpuArray) else out
    if isinstance(whole, Array | GpuArray) and whole.shape == kept_shape:
        flat = whole.reshape(() if axis is None else x.shape[:axis] + x.shape[axis + 1 :])
        _core.reduce(x, axis, *job, flat, *own)
        return out
    result = np.reshape(_core.reduce(x, axis, *job, None, *own), kept_shape)
    return result if out is None else deliver(result, out)


def _reduce_library_column(
    column: LibraryColumn, name: str, axis: Any, keepdims: bool, job: Any, *own: Any
) -> Any:
    dtype, initial, skip_nan, wrap = own
    is_whole = axis is None and job[0] is None and not keepdims and math.prod(column.shape) > 0
    has_options = dtype is not None or initial is not None or wrap is not False
    if name in ("min", "max") and is_whole and not has_options and not column.is_numeric:
        return extreme_of_all(column, name, skip_nan, *job[1:])
    fold = functools.partial(_reduce_array, axis=axis, keepdims=keepdims, job=job)
    return fold_library_column(fold, column, name, job[1:], *own, offsets=job[0])


@general_path
def reduce_in_general(
    given: Input | Column | LibraryColumn,
    name: str,
    axis: Any,
    keepdims: Any,
    job: Any,
    out: Any,
    *own: Any,
) -> Any:
    """`own` is `dtype`, `initial`, `skip_nan` and `wrap`."""
    keepdims = as_flag(keepdims, "keepdims")
    source: Any = given
    # The extension reads numbers in either byte order, so those in a file need not be copied.
    if type(given) in (np.ndarray, np.memmap) and source.dtype.kind in "biuf":
        return _reduce_array(np.asarray(source), name, axis, keepdims, job, out, *own)
    opened = open_column(given)
    if opened is not None and (out is None or not opened.is_numeric):
        result = _reduce_library_column(opened, name, axis, keepdims, job, *own)
        return result if out is None else deliver(np.asarray(result), out)
    x = as_operand_or_column(opened or given, detach=name in DISCRETE)
    source = given if isinstance(given, Array) else x
    column = column_to_fold(name, source, x)
    if column is None:
        return _reduce_array(source, name, axis, keepdims, job, out, *own)
    fold = functools.partial(_reduce_array, axis=axis, keepdims=keepdims, job=job)
    return deliver_column(fold_column(fold, column, name, *own), out)


def _reduction(name: str, summary: str) -> Reduction:
    number = _core.REDUCTIONS[name]
    run = _core.reduce

    def reduction(
        x: Input,
        *,
        axis: Axes = None,
        keepdims: bool = False,
        dtype: DTypeLike | None = None,
        initial: Any = None,
        skip_nan: bool = False,
        wrap: bool = False,
        offsets: Input | None = None,
        by: By | None = None,
        device: str | None = None,
        out: Output | None = None,
        timeout: float | None = None,
    ) -> Any:
        if by is not None:
            offsets = rows_by(by, offsets, device, timeout)
        if (
            type(x) is np.ndarray
            and dtype is None
            and out is None
            and keepdims is False
            and type(axis) is not tuple
        ):
            try:
                return run(
                    x, axis, offsets, device, timeout, None, number, None, initial, skip_nan, wrap
                )
            except DTypeError:
                # Looking for durations and strings first would slow every small call.
                if x.dtype.kind not in "m" + STRING_KINDS:
                    raise
        job = offsets, device, timeout
        return reduce_in_general(x, name, axis, keepdims, job, out, dtype, initial, skip_nan, wrap)

    reduction.__name__ = reduction.__qualname__ = name
    reduction.__module__ = "akd"
    reduction.__doc__ = summary + _ARGUMENTS
    return reduction


sum = _reduction(
    "sum",
    "Adds up `x`. Floats are added in float64, in a fixed order, and integers exactly.",
)
prod = _reduction(
    "prod",
    "Multiplies `x` together. No partial product of floats overflows, and integers are exact.",
)
mean = _reduction("mean", "Returns the mean of `x`: float64 for integers, and NaN for no elements.")
min = _reduction("min", "Returns the smallest of `x`, with -0.0 below +0.0.")
max = _reduction("max", "Returns the largest of `x`, with +0.0 above -0.0.")
argmin = _reduction("argmin", "Returns the index of the first NaN, or else of the first smallest.")
argmax = _reduction("argmax", "Returns the index of the first NaN, or else of the first largest.")
any = _reduction("any", "Returns whether any element is not zero.")
all = _reduction("all", "Returns whether no element is zero.")
count_nonzero = _reduction("count_nonzero", "Counts the elements that are not zero.")
