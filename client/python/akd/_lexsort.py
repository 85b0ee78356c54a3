"""The stable sort by several keys."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from akd import _core
from akd._arrays import as_array, as_operand_or_column, keys_of
from akd._dtypes import is_element_type, widen_bfloat16
from akd._errors import ArgumentError
from akd._inputs import read
from akd._options import as_directions, as_index_dtype
from akd._outputs import deliver
from akd._resident import Array
from akd._search import take
from akd._tensors import untraced
from akd._types import Input, NumPyArray, Output

_KEYS_IN_ONE_JOB = 8


def _reversed(key: NumPyArray) -> NumPyArray:
    """A key with the opposite order and the same ties, whose NaN and NaT stay as they are."""
    key = widen_bfloat16(key)
    if not is_element_type(key.dtype):
        return key
    if key.dtype.kind in "mM":
        return np.asarray(-key.view("m8[ns]"))
    return np.asarray(~key if key.dtype.kind in "biu" else -key)


def _as_key(given: Any, is_reversed: bool, stays_resident: bool) -> NumPyArray:
    if isinstance(given, Array) and (is_reversed or given.ndim > 1 or not stays_resident):
        given = as_array(given)
    key = keys_of(as_operand_or_column(given, "a key", packed=True, detach=True))
    return _reversed(key) if is_reversed else key


def _in_several_jobs(keys: list[NumPyArray], out: Output | None, own: Any, *rows: Any) -> Any:
    """Each job sorts the order so far by more significant keys."""
    axis, _, device, timeout = rows
    if len({key.shape for key in keys}) > 1:
        shapes = sorted({key.shape for key in keys})
        raise ArgumentError(f"lexsort needs keys of one shape, but has {shapes}")

    def gather(array: NumPyArray, places: NumPyArray) -> Any:
        if places.ndim > 1:
            return np.take_along_axis(array, places.astype(np.intp, copy=False), axis)
        return take(array, places, device=device, timeout=timeout)

    order = None
    for start in range(0, len(keys), _KEYS_IN_ONE_JOB):
        group = keys[start : start + _KEYS_IN_ONE_JOB]
        group = group if order is None else [gather(key, order) for key in group]
        moves = _core.lexsort(group[0], *rows, None, tuple(group), *own)
        order = moves if order is None else gather(order, moves)
    assert order is not None
    return deliver(order, out)


@untraced
def _lexsort_in_general(
    given: Any, descending: Any, nan_first: bool, dtype: Any, out: Output | None, *rows: Any
) -> Any:
    if not isinstance(given, list | tuple):
        given = np.atleast_1d(keys_of(read(given, "keys", detach=True)))
    if not len(given):
        raise ArgumentError("lexsort needs one key or more")
    # A job has one direction, so a key that is to go the other way is turned round.
    directions = as_directions(descending, len(given))
    is_one_job = len(given) <= _KEYS_IN_ONE_JOB
    keys = [
        _as_key(key, direction != directions[-1], is_one_job)
        for key, direction in zip(given, directions, strict=True)
    ]
    own = directions[-1], nan_first, dtype
    if is_one_job and (out is None or keys[0].ndim <= 1 or rows[1] is not None):
        return _core.lexsort(keys[0], *rows, out, tuple(keys), *own)
    return _in_several_jobs(keys, out, own, *rows)


def lexsort(
    keys: Sequence[Input] | Input,
    *,
    axis: int = -1,
    descending: bool | Sequence[bool] = False,
    nan_first: bool = False,
    index_dtype: DTypeLike | None = None,
    offsets: Input | None = None,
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
    is_listed = type(keys) is tuple or type(keys) is list
    listed: Any = keys
    if is_listed and type(descending) is bool and out is None:
        for key in listed:
            if type(key) is not np.ndarray:
                break
        else:
            if 0 < len(listed) <= _KEYS_IN_ONE_JOB:
                return _core.lexsort(
                    listed[0], axis, offsets, device, timeout, None,
                    tuple(listed), descending, nan_first, dtype,
                )  # fmt: skip
    order: NumPyArray = _lexsort_in_general(
        keys, descending, nan_first, dtype, out, axis, offsets, device, timeout
    )
    return order
