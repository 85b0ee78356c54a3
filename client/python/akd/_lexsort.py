"""The stable sort by several keys."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from akd import _core
from akd._arrays import as_array, as_key, as_operand_or_column, keys_of
from akd._errors import ArgumentError
from akd._gpu_arrays import GpuArray, general_path
from akd._groups import By, rows_by
from akd._inputs import STRING_KINDS, open_column, read, read_on_gpu
from akd._library_column import LibraryColumn
from akd._options import as_directions, as_index_dtype
from akd._outputs import deliver
from akd._resident import Array
from akd._tables import argsort_keys
from akd._types import Input, NumPyArray, Output


def _as_numbers(given: Any, *job: Any) -> NumPyArray:
    if isinstance(given, LibraryColumn):
        return given.keys(*job)
    if isinstance(given, Array) and given.ndim > 1:
        given = as_array(given)
    return keys_of(as_operand_or_column(given, "a key", packed=True, detach=True))


@general_path
def _lexsort_in_general(
    given: Any, descending: Any, nan_first: bool, dtype: Any, out: Output | None, *rows: Any
) -> Any:
    if not isinstance(given, list | tuple):
        if isinstance(given, np.ndarray) and given.dtype.kind in STRING_KINDS:
            given = list(given) if given.ndim > 1 else [given]
        elif (on_gpu := read_on_gpu(given, "keys", detach=True)) is None:
            given = np.atleast_1d(keys_of(read(given, "keys", detach=True)))
        else:
            given = [on_gpu[at] for at in range(len(on_gpu))] if on_gpu.ndim else [on_gpu]
    if not len(given):
        raise ArgumentError("lexsort needs one key or more")
    opened = [open_column(each, "a key") or each for each in given]
    directions = as_directions(descending, len(opened))
    if any(isinstance(each, LibraryColumn) and len(each.shape) == 1 for each in opened):
        columns = [
            as_key(each, "a key")._replace(descending=falls, nan_first=nan_first)
            for each, falls in zip(opened, directions, strict=True)
        ]
        return argsort_keys(columns[::-1], None, dtype, out, *rows)
    keys = tuple(_as_numbers(each, *rows[2:]) for each in opened)
    own = keys, tuple(directions), nan_first, dtype
    if out is None or keys[0].ndim <= 1 or rows[1] is not None:
        return _core.lexsort(keys[0], *rows, out, *own)
    return deliver(_core.lexsort(keys[0], *rows, None, *own), out)


def lexsort(
    keys: Sequence[Input] | Input,
    *,
    axis: int = -1,
    descending: bool | Sequence[bool] = False,
    nan_first: bool = False,
    index_dtype: DTypeLike | None = None,
    offsets: Input | None = None,
    by: By | None = None,
    device: str | None = None,
    out: Output | None = None,
    timeout: float | None = None,
) -> NumPyArray:
    """Returns the indices that sort by several keys, stably. As in NumPy, the last key comes first.

    Args:
        keys: Of one shape, and any dtypes.
        descending: One direction for all the keys, or one for each.

    The other arguments are those of `argsort`.

    >>> lexsort(([2, 1, 0], [1, 0, 1]))
    array([1, 2, 0])
    >>> lexsort(([2, 1, 0], [1, 0, 1]), descending=[False, True])
    array([2, 0, 1])
    """
    dtype = None if index_dtype is None and out is None else as_index_dtype(index_dtype, out)
    if by is not None:
        rows = rows_by(by, offsets, device, timeout)
        labels = rows.labels.native() if isinstance(rows.labels, GpuArray) else rows.labels
        each: Any = keys
        descending, keys = [*as_directions(descending, len(each)), False], [*each, labels]
    is_listed = type(keys) is tuple or type(keys) is list
    listed: Any = keys
    if is_listed and type(descending) is bool and out is None:
        for key in listed:
            if type(key) is not np.ndarray or key.dtype.kind in STRING_KINDS:
                break
        else:
            if listed:
                return _core.lexsort(
                    listed[0], axis, offsets, device, timeout, None,
                    tuple(listed), descending, nan_first, dtype,
                )  # fmt: skip
    order: NumPyArray = _lexsort_in_general(
        keys, descending, nan_first, dtype, out, axis, offsets, device, timeout
    )
    return order
