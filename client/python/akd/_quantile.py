"""Quantiles."""

from typing import Any, Literal, get_args

import numpy as np

from akd import _core
from akd._arrays import as_array, as_convertible, as_operand
from akd._errors import ArgumentError, DTypeError
from akd._gpu_arrays import GpuArray, general_path
from akd._inputs import describe
from akd._options import as_flag, check_choice
from akd._outputs import deliver, read_gpu_out
from akd._reductions import Axes, list_axes, merge_axes
from akd._types import Input, Output

# In the order of akd_quantile_method.
Method = Literal["linear", "lower", "higher", "nearest", "midpoint"]
METHODS = get_args(Method)


@general_path
def quantile(
    x: Input,
    q: Input | float,
    axis: Axes = None,
    *,
    method: Method = "linear",
    keepdims: bool = False,
    device: str | None = None,
    out: Output | None = None,
    timeout: float | None = None,
) -> Any:
    """Returns the exact quantiles `q`, each from 0 to 1. The result's first axes are those of `q`.

    A row that is empty or has a NaN gives NaN. Floats keep their dtype, and integers give float64
    where the method interpolates.

    Args:
        axis: An axis or a tuple of them. None takes the flat array.
        method: What a quantile between two elements is, as in NumPy.
        keepdims: Leaves those axes in the result, with a length of one.
        device, out, timeout: As for `sort`.

    >>> quantile([4, 1, 3, 2], [0.5, 1])
    array([2.5, 4. ])
    """
    check_choice(method, "method", METHODS)
    levels = as_array(q, "q")
    if levels.dtype.kind not in "iuf":
        raise DTypeError(f"q must be numbers, not {describe(q)}")
    if levels.ndim > 1:
        raise ArgumentError(f"q has the shape {levels.shape}, but must be a number or a vector")
    # NumPy may copy it to merge axes, so a resident one must come back from its device.
    array = as_convertible(x) if isinstance(axis, tuple) else as_operand(x)
    axes = range(array.ndim) if axis is None else list_axes(axis, array.ndim)
    kept = as_flag(keepdims, "keepdims")
    shape = [1 if at in axes else n for at, n in enumerate(array.shape) if kept or at not in axes]
    row_axis = None
    if axis is not None:
        array, row_axis = merge_axes(array, list(axes))
    own = levels.astype(np.float64).reshape(-1), METHODS.index(method)
    if isinstance(array, GpuArray) and out is not None and not (row_axis and levels.size > 1):
        # The job's own order of axes is then the result's, so it can write `out`.
        written = [1] if row_axis is None else list(array.shape)
        written[row_axis or 0] = levels.size
        whole = read_gpu_out(out, (*levels.shape, *shape))
        _core.quantile(array, row_axis, None, device, timeout, whole.reshape(written), *own)
        return out
    found = _core.quantile(array, row_axis, None, device, timeout, None, *own)
    if row_axis:
        found = np.moveaxis(found, row_axis, 0)
    return deliver(found.reshape((*levels.shape, *shape)), out)
