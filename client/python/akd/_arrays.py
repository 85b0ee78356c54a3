"""Inputs in the forms that the extension reads."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from akd._arrow import Key
from akd._column import Column
from akd._dtypes import BFLOAT16_BITS
from akd._errors import ArgumentError, DTypeError
from akd._gpu_arrays import GpuArray, Header
from akd._inputs import describe, is_frame, open_column, read, read_on_gpu, read_only
from akd._options import as_integer
from akd._resident import Array
from akd._tensors import untraced
from akd._types import NumPyArray

_INT64 = np.dtype(np.int64)

# The dimensions that akd.h has room for.
MAX_RANK = 8


def as_array(given: object, name: str = "the input", **allowed: bool) -> NumPyArray:
    """A plain array in the machine's byte order, with no copy where there need be none.

    A column's nulls become NaN or NaT. `allowed` is passed on to `read`.
    """
    if type(given) is np.ndarray and given.dtype.isnative:
        return given
    column = open_column(given, name, strings=False)
    if column is not None and not allowed.get("any_dtype"):
        return read_only(column.numbers())
    values = read(column or given, name, **allowed)
    return values.numbers() if isinstance(values, Column) else values


def as_convertible(given: object, name: str = "the input", *, detach: bool = False) -> NumPyArray:
    """As `as_array`, for what will be reshaped or converted: an array on a GPU stays there."""
    on_gpu: Any = read_on_gpu(given, name, detach=detach)
    return as_array(given, name, detach=detach) if on_gpu is None else on_gpu


def as_operand_or_column(
    given: object, name: str = "the input", *, packed: bool = False, **allowed: bool
) -> NumPyArray | Column:
    """As `read`, for what only a job will read: a resident array is left on its device, and
    one that is in a GPU's memory becomes a `GpuArray`.

    `packed` says that the caller will copy one that is not contiguous.
    """
    if type(given) is np.ndarray and given.dtype.isnative:
        return given
    if isinstance(given, Array):
        host = given._host
        if host.flags.c_contiguous or not (packed or host.ndim > MAX_RANK):
            return host
    on_gpu: Any = read_on_gpu(given, name, detach=allowed.get("detach", False))
    return read(given, name, **allowed) if on_gpu is None else on_gpu


def as_operand(given: object, name: str = "the input", **options: bool) -> NumPyArray:
    """The same, with a column's nulls as NaN or NaT."""
    if (column := open_column(given, name, strings=False)) is not None:
        return as_array(column, name, any_dtype=options.get("any_dtype", False))
    values = as_operand_or_column(given, name, **options)
    return values.numbers() if isinstance(values, Column) else values


def keys_of(operand: NumPyArray | Column) -> NumPyArray:
    return operand.keys() if isinstance(operand, Column) else operand


def as_key(given: object, name: str) -> Key:
    """Any column or vector on the host, to order by."""
    if (column := open_column(given, name)) is not None:
        key, shape = column.key(), column.shape
    elif isinstance(given, str):
        raise DTypeError(f"{name} is {given!r}, but must be a column, such as table[{given!r}]")
    elif is_frame(given):
        raise DTypeError(f"{name} is a table: give each of its columns as a key")
    else:
        vector = keys_of(read(given, name, detach=True))
        key, shape = Key("", (vector,)), vector.shape
    if len(shape) != 1:
        raise ArgumentError(f"{name} has the shape {shape}, but must have one dimension")
    return key


def as_packed(given: object, name: str, **allowed: bool) -> NumPyArray:
    """As `as_operand`, and contiguous and aligned."""
    array: Any = given
    if type(given) is not np.ndarray:
        array = as_operand(given, name, packed=True, **allowed)
    elif not given.dtype.isnative and not given.dtype.names:
        return given.astype(given.dtype.newbyteorder("="), "C")
    flags = array.flags
    packed: NumPyArray = array if flags.c_contiguous and flags.aligned else array.copy()
    return packed


def check_integers(values: NumPyArray | Column, given: object, name: str) -> NumPyArray:
    """`values` was read from `given`. An empty list has no type, and will do."""
    if isinstance(values, Column):
        raise DTypeError(f"{name} must be plain integers with no nulls, not {describe(given)}")
    if values.dtype.kind in "iu" and values.dtype is not BFLOAT16_BITS:
        return values
    if values.size:
        raise DTypeError(f"{name} must be integers, not {describe(given)}")
    return values.astype(np.int64)


def as_int64(given: object, name: str) -> NumPyArray:
    """Contiguous and aligned."""
    if type(given) is np.ndarray and given.dtype is _INT64:
        return as_packed(given, name)
    array = check_integers(read(given, name, any_dtype=True), given, name)
    if array.dtype == np.uint64 and array.size and array.max() >= 2**63:
        raise ArgumentError(f"{name} holds {array.max()}, which int64 cannot")
    return as_packed(array.astype(np.int64, "C", copy=False), name)


def as_ids(given: object) -> NumPyArray:
    """As `as_int64`, but an array on a GPU stays there."""
    on_gpu: Any = read_on_gpu(given, "ids")
    if on_gpu is None:
        return as_int64(given, "ids")
    return as_packed(check_integers(on_gpu, given, "ids").astype(np.int64, copy=False), "ids")


@dataclass(frozen=True, slots=True)
class LabelledRows:
    """Rows that are groups. It goes where `offsets` does."""

    offsets: NumPyArray
    labels: Any


@untraced
def read_rows(given: object, axis: object, x: NumPyArray) -> tuple[NumPyArray, NumPyArray | None]:
    """For the extension: the offsets, and the labels if the rows are groups."""
    if not isinstance(given, LabelledRows):
        return as_offsets(given, axis), None
    labels = given.labels
    if x.ndim != 1 or x.size != labels.size:
        raise ArgumentError(
            f"the input has the shape {x.shape}, but `by` has {labels.size} rows, and goes with "
            "one column of that length"
        )
    if isinstance(labels, GpuArray) != isinstance(x, Header):
        raise ArgumentError("the input and the keys of `by` must both be on a GPU, or neither")
    return as_offsets(given, axis), labels.header if isinstance(labels, GpuArray) else labels


@untraced
def as_offsets(given: object, axis: object) -> NumPyArray:
    if isinstance(given, LabelledRows):
        if axis is not None and as_integer(axis, "axis") not in (0, -1):
            raise ArgumentError(f"rows are given by axis={axis} or by `by`, not both")
        return given.offsets
    if axis is not None and as_integer(axis, "axis") != -1:
        raise ArgumentError(f"rows are given by axis={axis} or by offsets, not both")
    offsets = as_int64(given, "offsets")
    if offsets.ndim != 1 or not offsets.size:
        raise ArgumentError(f"offsets has the shape {offsets.shape}, but must list at least one")
    return offsets
