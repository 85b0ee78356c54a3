"""Groups of equal keys, for the `by` of other functions."""

import functools
from typing import Any, TypeAlias

import numpy as np

import akd
from akd import _core
from akd._arrays import LabelledRows, as_key, as_operand_or_column, keys_of
from akd._arrow import combine_keys
from akd._errors import ArgumentError, DTypeError
from akd._gpu_arrays import GpuArray
from akd._inputs import open_column, read_on_gpu
from akd._library_column import LibraryColumn
from akd._resident import Array
from akd._tensors import untraced
from akd._types import Input, NumPyArray


class Groups:
    """What `group_by` gives. The groups ascend by their keys, with NaN and null last."""

    def __init__(self, rows: LabelledRows, keys: list[Any]) -> None:
        self._rows = rows
        self.keys: Any = keys[0] if len(keys) == 1 else tuple(keys)
        """Each group's key. For several keys it is a tuple, with an array for each."""

    @functools.cached_property
    def counts(self) -> NumPyArray:
        """How many elements each group has."""
        return np.diff(self._rows.offsets)

    @property
    def offsets(self) -> NumPyArray:
        """Where each group starts in a sort `by` these groups, and where the last one ends."""
        return self._rows.offsets

    @property
    def labels(self) -> Any:
        """Each element's group, from 0. `take(results, labels)` gives each its group's result."""
        labels = self._rows.labels
        return labels.native() if isinstance(labels, GpuArray) else labels

    def __len__(self) -> int:
        return len(self._rows.offsets) - 1

    def __repr__(self) -> str:
        return f"<akd.Groups: {len(self)} groups of {self._rows.labels.size} elements>"


# Groups, or a key or a tuple of keys to make them from.
By: TypeAlias = Groups | Input


def _label_dtype(groups: int) -> np.dtype[Any]:
    return np.min_scalar_type(max(groups - 1, 0))


def _group_keys(keys: Any, device: Any, timeout: Any) -> tuple[LabelledRows, Any]:
    """The groups of one array of numbers, and each one's first index."""
    if isinstance(keys, GpuArray):
        _, firsts, inverse, counts = akd.unique(keys.native(), True, True, True, device=device)
        offsets = np.cumsum([0, *counts.tolist()], dtype=np.int64)
        labels = keys_of(as_operand_or_column(inverse)).astype(_label_dtype(len(counts)))
    else:
        firsts, offsets, labels = _core.group_by(keys, None, None, device, timeout, None)
        labels.flags.writeable = False
        labels = labels.view(_label_dtype(len(firsts)))
    offsets.flags.writeable = False
    return LabelledRows(offsets, labels), firsts


def _check_length(number: int, length: int, first: int) -> None:
    if length != first:
        raise ArgumentError(f"key {number} has {length} rows, but key 0 has {first}")


def _read_keys(given: tuple[Any, ...]) -> list[Any]:
    """For keys that stay on their devices."""
    keys = [keys_of(as_operand_or_column(each, "a key", detach=True)) for each in given]
    for at, each in enumerate(keys):
        if each.ndim != 1:
            raise ArgumentError(f"key {at} has the shape {each.shape}, but must have one dimension")
        _check_length(at, len(each), len(keys[0]))
    return keys


def _is_plain(key: Any) -> bool:
    return type(key) is np.ndarray and key.ndim == 1 and key.dtype.kind in "biufmM"


def _find_groups(given: tuple[Any, ...], *job: Any) -> tuple[LabelledRows, Any]:
    if not given:
        raise DTypeError("group_by needs one key or more")
    if len(given) == 1 and _is_plain(given[0]):
        return _group_keys(given[0], *job)
    if not any(
        isinstance(each, Array) or read_on_gpu(each, "a key", detach=True) is not None
        for each in given
    ):
        keys = [as_key(each, f"key {at}") for at, each in enumerate(given)]
        for at, each in enumerate(keys):
            _check_length(at, each.length, keys[0].length)
        return _group_keys(combine_keys(keys, *job), *job)
    first, *others = _read_keys(given)
    rows, firsts = _group_keys(first, *job)
    for key in others:
        minor, _ = _group_keys(key, *job)
        pair = (
            each.native() if isinstance(each, GpuArray) else each
            for each in (rows.labels, minor.labels)
        )
        joined = akd.map(
            "u64(a) * count + b", count=len(minor.offsets) - 1, **dict(zip("ab", pair, strict=True))
        )
        rows, firsts = _group_keys(as_operand_or_column(joined), *job)
    return rows, firsts


def _is_vector(given: Any) -> bool:
    return hasattr(given, "__len__") and not np.isscalar(given) and getattr(given, "ndim", 1) > 0


def _list_keys(given: Any) -> tuple[Any, ...]:
    """From one key, or from a tuple or list of them."""
    is_several = isinstance(given, tuple | list) and len(given) > 0 and _is_vector(given[0])
    return tuple(given) if is_several else (given,)


def _keys_at(key: Any, firsts: Any) -> Any:
    if isinstance(key, LibraryColumn):
        return key.rows(firsts, keeps_labels=False)
    return akd.take(key, firsts)


@untraced
def group_by(*keys: Input, device: str | None = None, timeout: float | None = None) -> Groups:
    """Groups the rows that are equal in every key. Give the result to other functions as `by`.

    Args:
        keys: Vectors of one length, or a list of arrays or columns. The first is foremost in the
            groups' order.
        device, timeout: As for `sort`.

    >>> groups = group_by([7, 5, 7])
    >>> groups.keys, groups.counts, akd.sum([1, 2, 4], by=groups)
    (array([5, 7]), array([1, 2]), array([2, 5]))
    """
    # A list of lists may be of rows, so it is not taken for one of keys.
    if len(keys) == 1 and not isinstance(_list_keys(keys[0])[0], list | tuple):
        keys = _list_keys(keys[0])
    opened = tuple(open_column(key, f"key {at}") or key for at, key in enumerate(keys))
    rows, firsts = _find_groups(opened, device, timeout)
    return Groups(rows, [_keys_at(key, firsts) for key in opened])


@untraced
def rows_by(by: By, offsets: object, device: str | None, timeout: float | None) -> Any:
    """What stands in place of `offsets` in a call that was given `by`."""
    if offsets is not None:
        raise ArgumentError("rows are given by `offsets` or by `by`, not both")
    if isinstance(by, Groups):
        return by._rows
    if isinstance(by, str):
        raise DTypeError(
            f"by is {by!r}, but must be groups or a column, such as table[{by!r}]: a table's "
            "columns to sort by are named in `order`"
        )
    return _find_groups(_list_keys(by), device, timeout)[0]
