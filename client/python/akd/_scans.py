"""Running sums, products, minima and maxima."""

import functools
from typing import Any, Literal, Protocol

import numpy as np
from numpy.typing import DTypeLike

from akd import _core
from akd._arrays import as_offsets, as_operand, as_operand_or_column
from akd._column import Column
from akd._errors import ArgumentError, DTypeError
from akd._folds import column_to_fold, fold_column, fold_library_column, settle_dtypes
from akd._gpu_arrays import GpuArray, general_path
from akd._groups import By, rows_by
from akd._inputs import STRING_KINDS, open_column
from akd._options import as_flag, check_axis, check_choice
from akd._outputs import check_out, deliver, deliver_column
from akd._resident import Array
from akd._types import Input, NumPyArray, Output

_OPERATORS = {name: _core.REDUCTIONS[name] for name in ("sum", "prod", "min", "max")}


def _scan_array(
    given: Input,
    op: str,
    rows: tuple[Any, ...],
    exclusive: bool,
    out: Output | None = None,
    like: Output | None = None,
    dtype: Any = None,
    initial: Any = None,
    skip_nan: bool = False,
    wrap: bool = False,
) -> NumPyArray:
    """`rows` is the axis, offsets, device and timeout. The result is to end up in `like`."""
    x = given if type(given) is np.ndarray else as_operand(given)
    x, dtype = settle_dtypes(op, given, x, dtype, initial, like)
    return _core.scan(x, *rows, out, _OPERATORS[op], dtype, initial, skip_nan, wrap, exclusive)


def _is_same_view(x: object, out: object) -> bool:
    x = x.data if isinstance(x, Column) else x
    if not isinstance(x, np.ndarray) or not isinstance(out, np.ndarray):
        return False
    return (x.ctypes.data, x.shape, x.strides) == (out.ctypes.data, out.shape, out.strides)


@general_path
def _scan_in_general(
    given: Any, op: str, rows: Any, exclusive: bool, out: Any, like: Any, *own: Any
) -> Any:
    """`own` is `dtype`, `initial`, `skip_nan` and `wrap`."""
    check_choice(op, "op", _OPERATORS)
    opened = open_column(given)
    if opened is not None and (like is None or not opened.is_numeric):
        scanner = functools.partial(_scan_array, rows=rows, exclusive=exclusive)
        result = opened.with_same_labels(fold_library_column(scanner, opened, op, rows[2:], *own))
        return result if out is None else deliver(np.asarray(result), out)
    x = as_operand_or_column(opened or given)
    axis, offsets, _, _ = rows
    if offsets is not None and (_is_same_view(given, out) or _is_same_view(x, out)):
        # What lies outside the rows is kept. libakd cannot see to that where it is given a copy.
        first, last = as_offsets(offsets, axis)[[0, -1]]
        if (first, last) != (0, out.size):
            result = _scan_in_general(x, op, rows, exclusive, None, like, *own)
            check_out(out, result.shape, out.dtype)
            deliver_column(result[first:last], out[first:last])
            return out
    source: Any = given if isinstance(given, Array) else x
    column = column_to_fold(op, source, x)
    if column is None:
        return _scan_array(source, op, rows, exclusive, out, like, *own)
    fold = functools.partial(_scan_array, rows=rows, exclusive=exclusive)
    return deliver_column(fold_column(fold, column, op, *own), out)


def scan(
    x: Input,
    op: Literal["sum", "prod", "min", "max"],
    *,
    axis: int | None = -1,
    exclusive: bool = False,
    initial: Any = None,
    dtype: DTypeLike | None = None,
    skip_nan: bool = False,
    wrap: bool = False,
    offsets: Input | None = None,
    by: By | None = None,
    device: str | None = None,
    out: Output | None = None,
    timeout: float | None = None,
) -> NumPyArray:
    """Returns each row's running sum, product, minimum or maximum.

    Args:
        axis: None scans the flat array.
        exclusive: Each result leaves its own element out, so the first is `initial`. By default
            that is 0, 1, or the value that any element beats.
        offsets: As for `sort`. What lies outside the rows becomes 0, unless `out` is `x`.
        by: Scans each of these groups. The results are in the input's order.

    The other arguments are those of `sum`.

    >>> scan([3, 1, 2], "sum", exclusive=True)
    array([0, 3, 4])
    """
    if by is not None:
        offsets = rows_by(by, offsets, device, timeout)
    if type(x) is np.ndarray and dtype is None and out is None and type(op) is str:
        try:
            return _core.scan(
                x, axis, offsets, device, timeout, None,
                _OPERATORS[op], None, initial, skip_nan, wrap, exclusive,
            )  # fmt: skip
        except (DTypeError, KeyError):
            # Looking for durations or strings, or at `op`, first would slow every small call.
            if x.dtype.kind not in "m" + STRING_KINDS and op in _OPERATORS:
                raise
    rows = axis, offsets, device, timeout
    result: NumPyArray = _scan_in_general(
        x, op, rows, exclusive, out, out, dtype, initial, skip_nan, wrap
    )
    return result


def _prepend_on_gpu(first: int, rest: Any, axis: int) -> GpuArray:
    axis, shape = check_axis(axis, rest.ndim), list(rest.shape)
    shape[axis] += 1
    whole: GpuArray = rest.new(tuple(shape), rest.dtype)
    before = (slice(None),) * axis
    whole[(*before, slice(1))].assign(first)
    whole[(*before, slice(1, None))].assign(rest)
    return whole


def _scan_after_initial(x: NumPyArray, op: str, rows: Any, **options: Any) -> NumPyArray:
    return _prepend(_scan_array(x, op, rows, False, **options), op, rows[0])


def _prepend(result: NumPyArray, op: str, axis: int | None) -> NumPyArray:
    first = np.array(int(op == "prod")).astype(result.dtype)
    return np.insert(result, 0, first, check_axis(axis or 0, result.ndim))


@general_path
def _cumulate_in_general(
    given: Input, op: str, rows: Any, include_initial: bool, out: Any, *own: Any
) -> Any:
    axis, offsets = rows[:2]
    opened = open_column(given, strings=False)
    x: Any = opened or as_operand_or_column(given)
    rank = len(x.data.shape if isinstance(x, Column) else x.shape)
    if axis is None and rank > 1 and offsets is None:
        raise ArgumentError(f"the input has {rank} dimensions, so it needs an axis")
    source = given if isinstance(given, np.ndarray | Array) else x
    if not as_flag(include_initial, "include_initial"):
        return _scan_in_general(source, op, rows, False, out, out, *own)
    if offsets is not None:
        raise ArgumentError(
            "include_initial does not go with offsets or `by`: use scan(exclusive=True)"
        )
    if opened is not None and out is None:
        scanner = functools.partial(_scan_after_initial, rows=rows)
        return fold_library_column(scanner, opened, op, rows[2:], *own)
    result = _scan_in_general(source, op, rows, False, None, out, *own)
    if isinstance(x, GpuArray):
        return deliver(_prepend_on_gpu(int(op == "prod"), as_operand(result), axis or 0), out)
    return deliver_column(_prepend(np.asarray(result), op, axis), out)


class Cumulative(Protocol):
    def __call__(
        self,
        x: Input,
        *,
        axis: int | None = None,
        include_initial: bool = False,
        dtype: DTypeLike | None = None,
        skip_nan: bool = False,
        wrap: bool = False,
        offsets: Input | None = None,
        by: By | None = None,
        device: str | None = None,
        out: Output | None = None,
        timeout: float | None = None,
    ) -> NumPyArray: ...


def _cumulative(op: Literal["sum", "prod"]) -> Cumulative:
    def cumulative(
        x: Input,
        *,
        axis: int | None = None,
        include_initial: bool = False,
        dtype: DTypeLike | None = None,
        skip_nan: bool = False,
        wrap: bool = False,
        offsets: Input | None = None,
        by: By | None = None,
        device: str | None = None,
        out: Output | None = None,
        timeout: float | None = None,
    ) -> NumPyArray:
        if by is not None:
            offsets = rows_by(by, offsets, device, timeout)
        if type(x) is np.ndarray and include_initial is False and (axis is not None or x.ndim < 2):
            return scan(
                x, op, axis=axis, dtype=dtype, skip_nan=skip_nan, wrap=wrap, offsets=offsets,
                device=device, out=out, timeout=timeout,
            )  # fmt: skip
        rows = axis, offsets, device, timeout
        result: NumPyArray = _cumulate_in_general(
            x, op, rows, include_initial, out, dtype, None, skip_nan, wrap
        )
        return result

    cumulative.__name__ = cumulative.__qualname__ = f"cumulative_{op}"
    cumulative.__module__ = "akd"
    cumulative.__doc__ = (
        f'`scan(x, "{op}")`, as NumPy spells it. `include_initial` puts the empty {op} first.'
    )
    return cumulative


cumulative_sum = _cumulative("sum")
cumulative_prod = _cumulative("prod")
