"""Element-wise expressions, and reductions of them."""

import math
import re
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from akd import _core
from akd._arrays import MAX_RANK, as_array, as_convertible, as_operand, as_operand_or_column
from akd._column import Column, as_result, with_nulls
from akd._dtypes import BFLOAT16_BITS, is_element_type, is_float, widen_bfloat16
from akd._errors import ArgumentError, DTypeError
from akd._folds import DISCRETE
from akd._gpu_arrays import general_path
from akd._groups import By, rows_by
from akd._inputs import describe
from akd._options import as_dtype, as_flag, as_shape, check_choice
from akd._outputs import deliver_column
from akd._reductions import Axes, list_axes, reduce_in_general
from akd._resident import Array
from akd._types import Input, NumPyArray, Output

# A variable that no expression can name, which gives the map a shape and nothing else.
_SHAPE = "(shape)"

_Shape = tuple[int, ...]


def _as_text(expression: object) -> str:
    if not isinstance(expression, str) or "\0" in expression:
        raise ArgumentError(f"the expression is {expression!r}, but must be text with no NUL")
    return expression.encode(errors="replace").decode()


def _read_variables(given: dict[str, Any], detach: bool) -> dict[str, Column]:
    """Makes each variable a number or an array, in place. Returns those that have nulls."""
    columns = {}
    for name, value in given.items():
        if type(value) in (np.ndarray, int, float):
            continue
        x = as_operand_or_column(value, name, detach=detach)
        if (x.data if isinstance(x, Column) else x).dtype.kind in "mM":
            raise DTypeError(f"{name} is {describe(value)}, but must hold numbers or bools")
        if isinstance(x, Column):
            if x.data.dtype.kind == "b":
                raise DTypeError(f"{x.label} has nulls, which an expression would take for true")
            # Integers that this rounds are not used: see _map_columns.
            floats = np.where(x.missing, np.nan, x.data) if x.holds_integers else x.numbers()
            columns[name], given[name] = x, floats
        elif x.dtype is BFLOAT16_BITS:
            # The result is float32, and so is each step.
            given[name] = widen_bfloat16(as_convertible(value, name, detach=True))
        elif not isinstance(value, Array):
            given[name] = x
    return columns


def _map_columns(
    expression: str, variables: dict[str, Any], columns: dict[str, Column], **options: Any
) -> NumPyArray | Column:
    """A null is NaN, in floats. Where there is none, integers are worked on as integers."""
    result = np.asarray(map(expression, **options, **variables))
    has_null = np.zeros(result.shape, bool)
    for column in columns.values():
        has_null |= column.missing
    missing = has_null & np.isnan(result)
    integers = {
        name: column.data if column.data.itemsize == 8 else column.data.astype(np.int64)
        for name, column in columns.items()
        if column.holds_integers
    }
    if integers:
        exact = np.asarray(map(expression, **options, **{**variables, **integers}))
        filled = np.where(has_null & ~missing, result, 0)
        if exact.dtype.kind in "iu" and (abs(filled) >= 2**53).any():
            raise ArgumentError("beside a null, the expression gives more than float64 holds")
        result = np.where(has_null, filled.astype(exact.dtype), exact)
    labels = " and ".join(column.label for column in columns.values())
    return with_nulls(result, missing, label=f"the result for {labels}")


def _arrays_of(variables: dict[str, Any]) -> dict[str, NumPyArray]:
    """Those that are not scalars."""
    return {name: value for name, value in variables.items() if getattr(value, "ndim", 0)}


def _broadcast(variables: dict[str, Any], shape: _Shape | None) -> _Shape:
    """Makes each array a view of one shape, in place: the one given, or else their own."""
    arrays = _arrays_of(variables)
    found: _Shape = shape or ()
    for name, array in arrays.items():
        rank = max(array.ndim, len(found))
        own, others = ((1,) * (rank - len(each)) + each for each in (array.shape, found))
        both = tuple(other if size == 1 else size for size, other in zip(own, others, strict=True))
        if shape is not None and both != shape:
            raise ArgumentError(f"{name} has the shape {array.shape}, but shape is {shape}")
        if any(other not in (1, size) for size, other in zip(both, others, strict=True)):
            raise ArgumentError(
                f"{name} has the shape {array.shape}, which cannot be broadcast with {found}"
            )
        found = both
    for name, array in arrays.items():
        variables[name] = array if array.shape == found else np.broadcast_to(array, found)
    if found and not arrays:
        variables[_SHAPE] = np.broadcast_to(False, found)
    return found


def _prepare(variables: dict[str, Any], shape: Any) -> bool:
    """Makes each variable what the extension reads, in place. Returns whether one is too deep."""
    for name, value in variables.items():
        if isinstance(value, Array):
            variables[name] = as_operand(value) if value.ndim else as_array(value)
    if shape is not None:
        _broadcast(variables, as_shape(shape))
    return any(array.ndim > MAX_RANK for array in _arrays_of(variables).values())


def _reshape(variables: dict[str, Any], shape: _Shape) -> None:
    """For more axes than libakd has room for. An array that is not contiguous may be copied."""
    variables.update({name: x.reshape(shape) for name, x in _arrays_of(variables).items()})


def _index_before_moving(shape: _Shape, order: list[int]) -> str:
    """`i` in a map of that shape, as an expression of `i` once its axes are in that order."""
    terms = (
        f"i // {math.prod(shape[each] for each in order[place + 1 :])} % {shape[axis]}"
        f" * {math.prod(shape[axis + 1 :])}"
        for place, axis in enumerate(order)
    )
    return f"({' + '.join(terms)})"


def _join_axes(
    expression: str, variables: dict[str, Any], shape: _Shape, axes: list[int]
) -> tuple[str, int]:
    """Makes those axes neighbours in each array. Returns the text for that, and the first."""
    first = axes[0] if axes else 0
    others = [axis for axis in range(len(shape)) if axis not in axes]
    order = others[:first] + axes + others[first:]
    if order == sorted(order):
        return expression, first
    for name, array in _arrays_of(variables).items():
        variables[name] = np.moveaxis(array, axes, range(first, first + len(axes)))
    if "i" not in variables:
        expression = re.sub(r"\bi\b", _index_before_moving(shape, order), expression)
    return expression, first


@general_path
def _map_in_general(
    expression: str, variables: dict[str, Any], shape: Any, dtype: Any, job: Any, out: Any
) -> Any:
    """`job` is the device and the timeout."""
    text = _as_text(expression)
    if columns := _read_variables(variables, False):
        options: dict[str, Any] = {"shape": shape, "device": job[0], "timeout": job[1]}
        numbers = as_result(_map_columns(expression, variables, columns, **options))
        if dtype is not None and not is_float(as_dtype(dtype, "dtype")) and np.isnan(numbers).any():
            raise DTypeError(f"dtype is {dtype}, which cannot hold the result's nulls")
        return deliver_column(np.asarray(map("x", x=numbers, dtype=dtype, **options)), out)
    deep_shape = _broadcast(variables, None) if _prepare(variables, shape) else None
    if deep_shape:
        _reshape(variables, (math.prod(deep_shape),))
    if dtype is not None:
        dtype = as_dtype(dtype, "dtype")
        if dtype.kind in "mM" or not is_element_type(dtype):
            raise DTypeError(f"dtype is {dtype}, but an expression gives numbers or bools")
    listed = list(variables.items())
    return _core.map(None, -1, None, *job, out, dtype, text, listed, deep_shape)


def map(
    expression: str,
    /,
    *,
    shape: int | tuple[int, ...] | None = None,
    dtype: DTypeLike | None = None,
    device: str | None = None,
    out: Output | None = None,
    timeout: float | None = None,
    **variables: Input,
) -> Any:
    """Computes an expression for each element, in one pass and with NumPy's type rules.

    It has Python's operators, `where`, casts such as `float32(x)`, and NumPy's usual functions. `i`
    is the element's index in the flat array.

    Args:
        variables: Scalars, and arrays, which are broadcast as in NumPy, and never copied to do so.
        shape: The result's, if it is more than the arrays broadcast to.
        dtype: A type to cast the result to.
        device, out, timeout: As for `sort`.

    >>> map("where(x > 1, a * x, i)", x=[1, 2, 3], a=10)
    array([ 0, 20, 30])
    >>> map("10 * x + y", x=[[1], [2]], y=[3, 4, 5])
    array([[13, 14, 15],
           [23, 24, 25]])
    """
    if shape is None and dtype is None:
        result = _core.map(None, -1, None, device, timeout, out, None, expression, variables, None)
        if result is not NotImplemented:
            return result
    return _map_in_general(expression, variables, shape, dtype, (device, timeout), out)


@general_path
def _mapreduce_in_general(
    expression: str,
    op: str,
    variables: dict[str, Any],
    shape: Any,
    axis: Any,
    keepdims: Any,
    by: By | None,
    job: Any,
    out: Any,
    dtype: Any,
    *own: Any,
) -> Any:
    """`job` is the offsets, device and timeout. `own` is `initial`, `skip_nan` and `wrap`."""
    if (columns := _read_variables(variables, op in DISCRETE)) or by is not None:
        options: dict[str, Any] = {"shape": shape, "device": job[1], "timeout": job[2]}
        job = job if by is None else (rows_by(by, *job), *job[1:])
        mapped = (
            _map_columns(expression, variables, columns, **options)
            if columns
            else map(expression, **options, **variables)
        )
        return reduce_in_general(mapped, op, axis, keepdims, job, out, dtype, *own)
    text = _as_text(expression)
    is_deep = _prepare(variables, shape)
    if isinstance(axis, tuple) and op.startswith("arg"):
        raise DTypeError(f"axis is {axis}, but {op} takes one axis or None")
    if job[0] is not None and (isinstance(axis, tuple) or (is_deep and axis is not None)):
        raise ArgumentError("offsets give a result for each row, with no axis or keepdims")
    further_axes, result_shape = 0, None
    if is_deep or isinstance(axis, tuple):
        whole = _broadcast(variables, None)
        axes = list(range(len(whole))) if axis is None else list_axes(axis, len(whole))
        kept = [1 if at in axes else size for at, size in enumerate(whole)]
        dropped = [size for at, size in enumerate(whole) if at not in axes]
        if job[0] is None:
            result_shape = tuple(kept if as_flag(keepdims, "keepdims") else dropped)
        text, first = _join_axes(text, variables, whole, axes)
        further_axes = len(axes) - 1
        if is_deep or not axes:
            length = math.prod(whole[at] for at in axes)
            _reshape(variables, (math.prod(dropped[:first]), length, math.prod(dropped[first:])))
            first, further_axes = 1, 0
        axis, further_axes = (first, further_axes) if whole and axis is not None else (None, 0)
    dtype = None if dtype is None else as_dtype(dtype, "dtype")
    last = keepdims, further_axes, text, list(variables.items()), result_shape
    return _core.mapreduce(None, axis, *job, out, _core.REDUCTIONS[op], dtype, *own, *last)


def mapreduce(
    expression: str,
    op: str,
    /,
    *,
    axis: Axes = None,
    keepdims: bool = False,
    shape: int | tuple[int, ...] | None = None,
    dtype: DTypeLike | None = None,
    initial: Any = None,
    skip_nan: bool = False,
    wrap: bool = False,
    offsets: Input | None = None,
    by: By | None = None,
    device: str | None = None,
    out: Output | None = None,
    timeout: float | None = None,
    **variables: Input,
) -> Any:
    """Reduces `map(expression, ...)`, with the same bits, and never stores the map.

    Args:
        op: The name of a reduction, such as "sum" or "argmax".
        axis, keepdims, dtype, initial, skip_nan, wrap, offsets: As for that reduction.
        by: Likewise, but then the map is stored first.

    >>> int(mapreduce("x * y", "sum", x=[1, 2], y=[3, 4]))
    11
    >>> mapreduce("(x - y)**2", "sum", axis=1, x=[[0, 0], [3, 4]], y=[0, 1])
    array([ 1, 18])
    """
    check_choice(op, "op", _core.REDUCTIONS)
    if shape is None and dtype is None and by is None and type(axis) is not tuple:
        number = _core.REDUCTIONS[op]
        result = _core.mapreduce(
            None, axis, offsets, device, timeout, out, number, None, initial, skip_nan, wrap,
            keepdims, 0, expression, variables, None,
        )  # fmt: skip
        if result is not NotImplemented:
            return result
    own = dtype, initial, skip_nan, wrap
    job = offsets, device, timeout
    return _mapreduce_in_general(
        expression, op, variables, shape, axis, keepdims, by, job, out, *own
    )
