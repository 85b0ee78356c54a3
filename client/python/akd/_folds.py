"""What reductions and scans share: the result's dtype, and columns with nulls."""

import decimal
from collections.abc import Callable
from typing import Any

import numpy as np

from akd import _core
from akd._arrays import as_array, as_offsets
from akd._arrow import Kind, order_rows
from akd._column import NULLABLE_INT64, Column, as_column, as_result, with_nulls
from akd._dtypes import BFLOAT16_BITS, is_float, widen_bfloat16
from akd._errors import ArgumentError, DTypeError, OverflowError
from akd._library_column import LibraryColumn
from akd._options import as_dtype, as_flag, as_initial, check_result_dtype, check_wrap, dtype_of_out
from akd._queries import joint_keys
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
    if column.holds_integers and op not in ("prod", "all"):
        return column.data
    neutral = np.array(int(op in ("prod", "all"))).astype(column.data.dtype)
    return np.where(column.missing, neutral, column.data)


def _fold_extremes(fold: Fold, keys: NumPyArray, column: Column, op: str, **options: Any) -> Any:
    """`column` gives only the type that the keys stand for."""
    if (initial := options["initial"]) is not None:
        first = as_initial(initial, column.data.dtype, column.zone)
        options["initial"] = as_column(first).keys()
    if op.startswith("arg"):
        return fold(keys, op, **options)
    if column.holds_integers and options["dtype"] is not None:
        raise DTypeError(f"dtype does not go with the {op} of {column.label}")
    return column.restored(fold(keys, op, **options))


def _fold_exactly(fold: Fold, column: Column, op: str, skip_nan: bool, **options: Any) -> Any:
    """A sum or product of integers: that of those that are there, or null if one is not."""
    result = np.asarray(fold(without_nulls(column, op), op, **options))
    if as_flag(skip_nan, "skip_nan"):
        return result
    is_null = np.asarray(fold(column.missing, "max", initial=False))
    return with_nulls(result, is_null, label=f"the {op} of {column.label}")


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


def _fold_numbers(fold: Fold, column: Column, op: str, **options: Any) -> NumPyArray | Column:
    if op in EXTREMES:
        return _as_values(_fold_extremes(fold, column.keys(), column, op, **options))
    dtype = options["dtype"]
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
    return _as_values(result)


def _as_values(result: Any) -> NumPyArray | Column:
    return result if isinstance(result, Column) else np.asarray(result)


def _name_options(own: tuple[Any, ...]) -> dict[str, Any]:
    return dict(zip(("dtype", "initial", "skip_nan", "wrap"), own, strict=True))


def fold_column(fold: Fold, column: Column, op: str, *own: Any) -> NumPyArray:
    """`own` is `dtype`, `initial`, `skip_nan` and `wrap`."""
    return as_result(_fold_numbers(fold, column, op, **_name_options(own)))


# ---- Columns whose results go back to their own library ----


def _fold_by_order(fold: Fold, column: LibraryColumn, op: str, job: Any, **options: Any) -> Any:
    """An extreme of any column: it is found among the ranks of the distinct values."""
    if options["dtype"] is not None:
        raise DTypeError(f"dtype does not go with the {op} of {column.label}")
    initial = options.pop("initial")
    if initial is None:
        keys = column.keys(*job).reshape(-1)
    else:
        keys = np.append(*joint_keys(column, initial, "initial", "left", *job))
    distinct, firsts, ranks = _core.unique(
        keys, None, None, *job, None, True, True, False, None, None
    )
    places = np.where(distinct == distinct, np.arange(len(distinct)), np.nan)[ranks]
    length = len(column.data)
    first = None if initial is None else places[length]
    found = fold(places[:length].reshape(column.shape), op, initial=first, **options)
    if op.startswith("arg"):
        return found
    # An exclusive scan starts with an infinity.
    positions = np.append(firsts, -1)[np.where(np.isfinite(found), found, -1).astype(np.int64)]
    if np.ndim(positions) == 0 and positions == length:
        return initial
    if initial is not None and np.any(positions == length):
        raise ArgumentError(f"initial is a row's {op}, but is not a value of {column.label}")
    return column.rows(np.asarray(positions), keeps_labels=False)


def extreme_of_all(column: LibraryColumn, op: str, skip_nan: bool, *job: Any) -> Any:
    """The min or max of a column that is not empty, with no sort."""
    key = column.key(op == "max", not as_flag(skip_nan, "skip_nan"))
    return column.rows(order_rows([key], 1, np.empty(1, np.int64), *job).reshape(()))


def _fold_plainly(fold: Fold, values: NumPyArray | Column, op: str, **options: Any) -> Any:
    if isinstance(values, Column):
        return _fold_numbers(fold, values, op, **options)
    if (durations := column_to_fold(op, values, values)) is not None:
        return _fold_numbers(fold, durations, op, **options)
    return np.asarray(fold(values, op, **options))


def _fold_decimals(fold: Fold, column: LibraryColumn, op: str, **options: Any) -> Any:
    """A sum is exact, unless `dtype` asks for floats, and a mean is a float."""
    initial, dtype = options["initial"], options["dtype"]
    if op == "prod" or (dtype is not None and as_dtype(dtype, "dtype").kind != "f"):
        raise DTypeError(f"{op} does not take {column.label}, or not with dtype={dtype}")
    if op in TRUTHS:
        floats = column.floats()
        return fold(without_nulls(Column(floats, np.isnan(floats)), op), op, **options)
    if op == "mean" or dtype is not None:
        options["initial"] = float(initial) if isinstance(initial, decimal.Decimal) else initial
        return column.wrap(np.asarray(fold(column.floats(), op, **options)))
    if initial is not None:
        exact = decimal.Context(decimal.MAX_PREC)
        scaled = exact.scaleb(exact.create_decimal(str(initial)), column.data.scale)
        if not scaled.is_finite() or scaled != scaled.to_integral_value():
            raise ArgumentError(f"initial is {initial!r}, which {column.label} cannot hold")
        options["initial"] = int(scaled)
    return column.wrap_decimals(_fold_plainly(fold, column.unscaled(), op, **options))


def _has_empty_integers(column: LibraryColumn, offsets: Any) -> bool:
    """Whether it is of integers and has an empty row, whose extreme will be a null."""
    if column.data.dtype.kind not in "biu":
        return False
    return not np.diff(
        [0, len(column.data)] if offsets is None else as_offsets(offsets, None)
    ).all()


def fold_library_column(
    fold: Fold, column: LibraryColumn, op: str, job: Any, *own: Any, offsets: Any = None
) -> Any:
    """`job` is the device and the timeout, and `own` is as for `fold_column`. `offsets` are a
    reduction's."""
    options = _name_options(own)
    if op in EXTREMES and not column.is_numeric:
        return _fold_by_order(fold, column, op, job, **options)
    if column.kind is Kind.DECIMAL:
        return _fold_decimals(fold, column, op, **options)
    if column.kind not in (Kind.NUMBER, Kind.TIME):
        raise DTypeError(f"{op} does not take {column.label}")
    data = column.data
    if op in EXTREMES and (column.has_null_integers or _has_empty_integers(column, offsets)):
        try:
            keys = data.values(column.name, NULLABLE_INT64)
        except OverflowError:
            return _fold_by_order(fold, column, op, job, **options)
        like = Column(np.empty(0, data.dtype), np.empty(0, bool), label=column.label)
        result = _as_values(_fold_extremes(fold, keys, like, op, **options))
    elif column.has_null_integers and op == "mean":
        result = np.asarray(fold(column.floats(), op, **options))
    elif data.dtype.kind == "f" and op not in TRUTHS:
        result = np.asarray(fold(data.values(column.name, data.dtype), op, **options))
    else:
        result = _fold_plainly(fold, column.read(by_value=True), op, **options)
    return as_result(result)[()] if op in DISCRETE else column.wrap(result)


def select_by_order(
    select: Callable[[NumPyArray], Any], column: LibraryColumn, job: Any, offsets: Any
) -> Any:
    """`select` picks elements of an array by their order alone, as a minimum does."""
    return fold_library_column(
        lambda keys, *_, **__: select(keys),
        column,
        "min",
        job,
        None,
        None,
        False,
        False,
        offsets=offsets,
    )
