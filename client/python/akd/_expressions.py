"""Element-wise expressions, and reductions of them."""

import functools
import re
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from akd import _core
from akd._arrays import as_array, as_convertible, as_operand_or_column, as_packed
from akd._column import Column, as_result, with_nulls
from akd._dtypes import BFLOAT16_BITS, is_element_type, is_float, widen_bfloat16
from akd._errors import ArgumentError, DTypeError, OverflowError
from akd._folds import DISCRETE
from akd._gpu_arrays import general_path
from akd._inputs import describe
from akd._options import as_dtype, as_shape, check_choice
from akd._outputs import deliver_column
from akd._reductions import reduce_in_general
from akd._resident import Array
from akd._types import Input, NumPyArray, Output

# akd.h's roles.
_ARRAY, _SCALAR, _WEAK = range(3)

_IN_ANY_ORDER = ("min", "max", "any", "all", "count_nonzero")

# What other functions, akd's or NumPy's, take an array for.
_ARRAY_OPTIONS = ("axis", "offsets", "where", "mask", "weights", "by", "ids", "initial", "output")

_Variable = tuple[str, NumPyArray, int]


def _variable(name: str, value: Input) -> _Variable:
    if type(value) is float:
        return name, np.array(value), _WEAK
    if type(value) is int:
        if not -(2**63) <= value < 2**64:
            raise OverflowError(f"{name} is {value}, which has more than 64 bits")
        return name, np.array(value, np.int64 if value < 2**63 else np.uint64), _WEAK
    array = as_packed(value, name)
    return (name, array, _ARRAY) if array.ndim else (name, as_array(value, name).copy(), _SCALAR)


@functools.lru_cache(64)
def _read(expression: str) -> tuple[bytes, frozenset[str]]:
    """The text, and the words in it that could be variables."""
    return expression.encode(errors="replace"), frozenset(re.findall(r"\w+\b(?!\s*\()", expression))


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


def _prepare(
    expression: str, given: dict[str, Input], shape: Any
) -> tuple[NumPyArray, bytes, list[_Variable]]:
    """An array of the result's shape, the text, and the variables."""
    if not isinstance(expression, str) or "\0" in expression:
        raise ArgumentError(f"the expression is {expression!r}, but must be text with no NUL")
    text, words = _read(expression)
    first_name, first = "shape", None if shape is None else np.broadcast_to(False, as_shape(shape))
    variables = []
    for name, value in given.items():
        # Any keyword could be a variable, so a misspelt or unknown option would pass for one.
        if name not in words and (name in _ARRAY_OPTIONS or not getattr(value, "ndim", 0)):
            raise ArgumentError(f"{name} is neither an option nor used in the expression")
        _, array, role = variable = _variable(name, value)
        variables.append(variable)
        if role == _ARRAY and first is None:
            first_name, first = name, array
        elif role == _ARRAY and first is not None and array.shape != first.shape:
            raise ArgumentError(
                f"{name} has the shape {array.shape}, but {first_name} has {first.shape}"
            )
    return np.empty((), bool) if first is None else first, text, variables


def _transposed(expression: str, given: dict[str, Input]) -> dict[str, Input] | None:
    """The same elements with no copy, if all arrays are in Fortran order and `i` is not used."""
    turned: dict[str, NumPyArray] = {}
    for name, value in given.items():
        if type(value) is np.ndarray and value.flags.fnc:
            turned[name] = value.T
        elif type(value) not in (int, float):
            return None
    shapes = {array.shape for array in turned.values()}
    is_sound = len(shapes) == 1 and isinstance(expression, str) and "i" not in _read(expression)[1]
    return {**given, **turned} if is_sound else None


@general_path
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
        variables: Arrays of one shape, and scalars.
        shape: The result's, where no variable is an array.
        dtype: A type to cast the result to.
        device, out, timeout: As for `sort`.

    >>> map("where(x > 1, a * x, i)", x=[1, 2, 3], a=10)
    array([ 0, 20, 30])
    """
    if columns := _read_variables(variables, False):
        options: dict[str, Any] = {"shape": shape, "device": device, "timeout": timeout}
        numbers = as_result(_map_columns(expression, variables, columns, **options))
        if dtype is not None and not is_float(as_dtype(dtype, "dtype")) and np.isnan(numbers).any():
            raise DTypeError(f"dtype is {dtype}, which cannot hold the result's nulls")
        return deliver_column(np.asarray(map("x", x=numbers, dtype=dtype, **options)), out)
    turned = _transposed(expression, variables) if shape is None and out is None else None
    like, text, listed = _prepare(expression, turned or variables, shape)
    if dtype is not None:
        dtype = as_dtype(dtype, "dtype")
        if dtype.kind in "mM" or not is_element_type(dtype):
            raise DTypeError(f"dtype is {dtype}, but an expression gives numbers or bools")
    result = _core.map(like, -1, None, device, timeout, out, text, listed, dtype)
    if turned:
        return result.T
    return result if like.ndim or out is not None else result[0]


@general_path
def mapreduce(
    expression: str,
    op: str,
    /,
    *,
    shape: int | tuple[int, ...] | None = None,
    dtype: DTypeLike | None = None,
    initial: Any = None,
    skip_nan: bool = False,
    wrap: bool = False,
    device: str | None = None,
    out: Output | None = None,
    timeout: float | None = None,
    **variables: Input,
) -> Any:
    """Reduces `map(expression, ...)` to one value, with the same bits, and never stores the map.

    Args:
        op: The name of a reduction, such as "sum" or "argmax". Its options are here too.

    >>> int(mapreduce("x * y", "sum", x=[1, 2], y=[3, 4]))
    11
    """
    check_choice(op, "op", _core.REDUCTIONS)
    if columns := _read_variables(variables, op in DISCRETE):
        mapped = _map_columns(
            expression, variables, columns, shape=shape, device=device, timeout=timeout
        )
        job = None, device, timeout
        return reduce_in_general(mapped, op, None, False, job, out, dtype, initial, skip_nan, wrap)
    turned = _transposed(expression, variables) if shape is None and op in _IN_ANY_ORDER else None
    like, text, listed = _prepare(expression, turned or variables, shape)
    dtype = None if dtype is None else as_dtype(dtype, "dtype")
    result = _core.mapreduce(
        like,
        None,
        None,
        device,
        timeout,
        out,
        _core.REDUCTIONS[op],
        dtype,
        initial,
        skip_nan,
        wrap,
        text,
        listed,
    )
    return result[()] if out is None else result
