"""take_along_axis."""

from typing import Any

import numpy as np

from akd import _core
from akd._arrays import as_convertible, as_operand_or_column, check_integers
from akd._column import Column
from akd._dtypes import is_element_type
from akd._errors import ArgumentError
from akd._gpu_arrays import general_path
from akd._inputs import open_column
from akd._options import check_axis
from akd._resident import Array
from akd._search import take
from akd._types import Input, NumPyArray, Output


def _broadcast(x: NumPyArray, indices: NumPyArray, axis: int) -> tuple[NumPyArray, NumPyArray]:
    """Both with one shape, but for the axis."""
    shape = list(x.shape)
    for at, (own, listed) in enumerate(zip(x.shape, indices.shape, strict=True)):
        if at != axis and own != listed and 1 not in (own, listed):
            raise ArgumentError(
                f"the input has the shape {x.shape} and indices has {indices.shape}, which do not "
                f"broadcast outside axis {axis}"
            )
        shape[at] = listed if own == 1 and at != axis else own
    taken = (*shape[:axis], indices.shape[axis], *shape[axis + 1 :])
    return (
        x if x.shape == tuple(shape) else np.broadcast_to(x, shape),
        indices if indices.shape == taken else np.broadcast_to(indices, taken),
    )


@general_path
def _take_along_in_general(given: Input, indices: Input, axis: Any, out: Any, **job: Any) -> Any:
    listed = as_operand_or_column(indices, "indices", packed=True, any_dtype=True)
    places = check_integers(listed, indices, "indices")
    column: Any = open_column(given, strings=False)
    x = column or as_operand_or_column(given, any_dtype=True)
    shape = x.data.shape if isinstance(x, Column) else x.shape
    if places.ndim != (rank := 1 if axis is None else len(shape)):
        raise ArgumentError(f"indices has {places.ndim} dimension(s), but must have {rank}")
    if axis is None or len(shape) == 1:
        return take(column or given, indices, axis=axis, out=out, **job)
    if isinstance(x, Column) or not is_element_type(x.dtype):
        flat = np.arange(np.prod(shape, dtype=int)).reshape(shape)
        return take(given, take_along_axis(flat, indices, axis, **job), out=out, **job)
    axis = check_axis(axis, rank)
    rows, own = _broadcast(x, places, axis)
    # What is broadcast may be copied on the host, so a resident array must come back first.
    if (rows is not x and isinstance(given, Array)) or (
        own is not places and isinstance(indices, Array)
    ):
        rows, own = _broadcast(as_convertible(given), as_convertible(indices, "indices"), axis)
    return _core.take_along(rows, axis, None, job["device"], job["timeout"], out, own)


def take_along_axis(
    x: Input,
    indices: Input,
    axis: int | None = -1,
    *,
    device: str | None = None,
    out: Output | None = None,
    timeout: float | None = None,
) -> Any:
    """As `take`, but each row along the axis has indices of its own, as `argsort` gives them.

    Args:
        indices: Has as many dimensions as `x`. The two broadcast, but for the axis.
        axis: None takes from the flat array.
        device, out, timeout: As for `sort`.

    >>> take_along_axis([[10, 30, 20], [60, 40, 50]], [[1], [0]])
    array([[30],
           [60]])
    """
    if type(x) is np.ndarray and type(indices) is np.ndarray and type(axis) is int:
        shape, listed = x.shape, indices.shape
        is_alike = len(shape) == len(listed) > 0 and (
            shape[:axis] == listed[:axis] and shape[axis:][1:] == listed[axis:][1:]
        )
        if is_alike and indices.dtype.kind == "i" and is_element_type(x.dtype):
            return _core.take_along(x, axis, None, device, timeout, out, indices)
    return _take_along_in_general(x, indices, axis, out, device=device, timeout=timeout)
