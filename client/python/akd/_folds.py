"""What reductions and scans share: the result's dtype, and columns with nulls."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from akd._arrays import as_array
from akd._column import Column, as_column, as_result, with_nulls
from akd._dtypes import BFLOAT16_BITS, is_float, widen_bfloat16
from akd._errors import ArgumentError, DTypeError, OverflowError
from akd._options import as_dtype, as_flag, as_initial, check_result_dtype, check_wrap, dtype_of_out
from akd._resident import Array
from akd._types import Input, NumPyArray

EXTREMES = ("min", "max", "argmin", "argmax")
TRUTHS = ("any", "all", "count_nonzero")
# These give no result that could have a gradient.
DISCRETE = ("argmin", "argmax", *TRUTHS)

# Reduces or scans an array's rows. It takes the array, the operation's name and its options.
Fold = Callable[..., Any]


def settle_dtypes(
    op: str, given: Input, x: NumPyArray, dtype: Any, initial: Any, out: object
) -> tuple[NumPyArray, Any]:
    """libakd gives a float result any float type, and likewise integers. Else the input is cast.

    `x` is `given` as an operand.
    """

    def on_host() -> NumPyArray:
        return as_array(given) if isinstance(given, Array) else x

    if dtype is not None:
        dtype = as_dtype(dtype, "dtype")
        check_result_dtype(op, x.dtype, dtype)
    if x.dtype is BFLOAT16_BITS and initial is not None and op not in ("sum", "prod"):
        # It would be rounded to bfloat16, though the result is float32.
        return widen_bfloat16(on_host()), dtype
    if op not in ("sum", "prod", "mean") or x.dtype.kind in "mM":
        return x, dtype
    gives_float = op == "mean" or is_float(x.dtype)
    if dtype is None and (held := dtype_of_out(out)) is not None:
        fits = is_float(held) or (not gives_float and held.kind in "iu")
        dtype = as_dtype(held, "out") if fits else None
    if dtype is None:
        return x, None
    if is_float(dtype) and not gives_float and x.dtype.kind in "biu":
        return on_host().astype(np.float64), dtype
    if dtype.kind in "iu" and op != "mean" and is_float(x.dtype):
        floats = widen_bfloat16(on_host())
        with np.errstate(invalid="ignore"):
            whole = floats.astype(dtype)
        if not np.array_equal(whole, np.trunc(floats)):
            raise ArgumentError(f"the input holds NaN, or numbers that dtype={dtype} cannot")
        return whole, dtype
    return x, dtype


def column_to_fold(op: str, given: Input, x: NumPyArray | Column) -> Column | None:
    """The input as a column, if it has nulls or a sum that libakd does not know."""
    if isinstance(x, Column):
        return x
    if x.dtype.kind != "m" or op not in ("sum", "mean"):
        return None
    durations = as_array(given) if isinstance(given, Array) else x
    return Column(durations, np.isnat(durations))


def without_nulls(column: Column, op: str) -> NumPyArray:
    """With a value that changes nothing in place of each null, for a sum, product or truth."""
    neutral = np.array(int(op in ("prod", "all"))).astype(column.data.dtype)
    return np.where(column.missing, neutral, column.data)


def _fold_extremes(fold: Fold, column: Column, op: str, **options: Any) -> Any:
    keys, initial = column.keys(), options["initial"]
    if initial is not None and column.categories is not None:
        options["initial"] = column.keys_of_categories(np.asarray(initial), "initial")
    elif initial is not None:
        first = as_initial(initial, column.data.dtype, column.zone)
        options["initial"] = as_column(first).keys()
    if op.startswith("arg"):
        return fold(keys, op, **options)
    if keys is not column.data and options["dtype"] is not None:
        raise DTypeError(f"dtype does not go with the {op} of {column.label}")
    return column.restore(fold(keys, op, **options))


def _fold_exactly(fold: Fold, column: Column, op: str, skip_nan: bool, **options: Any) -> Any:
    """A sum or product of integers: that of those that are there, or null if one is not."""
    result = np.asarray(fold(without_nulls(column, op), op, **options))
    if as_flag(skip_nan, "skip_nan"):
        return result
    is_null = np.asarray(fold(column.missing, "max", initial=False))
    return as_result(with_nulls(result, is_null, label=f"the {op} of {column.label}"))


def _fold_durations(fold: Fold, column: Column, op: str, **options: Any) -> Any:
    """A sum or mean of durations, from exact sums of their ticks."""
    dtype, missing = column.data.dtype, np.isnat(column.data)
    if options["dtype"] is not None:
        check_result_dtype(op, dtype, as_dtype(options["dtype"], "dtype"))
    first = None if options["initial"] is None else as_initial(options["initial"], dtype)
    first_is_nat = first is not None and bool(np.isnat(first))
    first_ticks = None if first is None or first_is_nat else first.view(np.int64)
    ticks = np.where(missing, 0, column.data.view(np.int64))
    wrap = check_wrap(op, options["wrap"])
    result = np.asarray(fold(ticks, "sum", initial=first_ticks, wrap=wrap)).view(dtype)
    if np.isnat(result).any() and not wrap:
        raise OverflowError(f"the sum does not fit {dtype}")
    if op == "mean":
        count = fold(~missing, "count_nonzero", initial=None if first_ticks is None else True)
        with np.errstate(invalid="ignore", divide="ignore"):
            result = result / count
    if as_flag(options["skip_nan"], "skip_nan"):
        return result
    return np.where(fold(missing, "max", initial=first_is_nat), np.array("NaT", dtype), result)


def fold_column(
    fold: Fold, column: Column, op: str, dtype: Any, initial: Any, skip_nan: bool, wrap: bool
) -> NumPyArray:
    options = {"dtype": dtype, "initial": initial, "skip_nan": skip_nan, "wrap": wrap}
    if op in EXTREMES:
        return np.asarray(_fold_extremes(fold, column, op, **options))
    if column.categories is not None:
        column = replace(as_column(column.by_value()), label=column.label)
    kind = column.data.dtype.kind
    if kind not in "biufmM" or (kind == "M" and op not in TRUTHS):
        raise DTypeError(f"{op} does not take {column.label}")
    if op in TRUTHS:
        result = fold(without_nulls(column, op), op, **options)
    elif kind == "m" and op != "prod":
        result = _fold_durations(fold, column, op, **options)
    elif kind in "biu" and op != "mean" and (dtype is None or as_dtype(dtype, "dtype").kind != "f"):
        result = _fold_exactly(fold, column, op, **options)
    else:
        result = fold(column.numbers(), op, **options)
    return np.asarray(result)
