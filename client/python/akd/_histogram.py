"""Histograms."""

import datetime
import decimal
from typing import Any

import numpy as np

from akd import _core
from akd._arrays import as_operand
from akd._column import Column
from akd._dtypes import is_float, widen_bfloat16
from akd._errors import ArgumentError, DTypeError
from akd._gpu_arrays import general_path
from akd._inputs import describe, open_column, read
from akd._options import as_integer, as_pair, as_real, dtype_of_out
from akd._ordering import sort
from akd._outputs import deliver
from akd._search import searchsorted
from akd._types import Input, NumPyArray, Pair

_MOST_BINS = 2**30
# float64 holds every integer below this.
_EXACT_INTEGERS = 2**53
# Edges of these types stay as they are.
_OBJECTS = (datetime.date, datetime.timedelta, decimal.Decimal)


def _read_range(given: Any) -> NumPyArray | None:
    if given is None:
        return None
    if not isinstance(given, tuple | list | np.ndarray) or np.shape(given) != (2,):
        raise DTypeError(f"range is {given!r}, but must be a pair of numbers")
    return np.array([as_real(end, "an end of range") for end in given])


def _count_in_even_bins(x: NumPyArray, bins: int, ends: Any, outs: Pair, *job: Any) -> Any:
    if not 1 <= bins <= _MOST_BINS:
        raise ArgumentError(f"bins is {bins}, but must be from 1 to 2**30")
    # The job gives float64, which holds the edges of any narrower float exactly.
    is_direct = outs[1] is not None and dtype_of_out(outs[1]) == np.float64
    counts, edges = _core.histogram(
        x, None, None, *job, outs[0], outs[1] if is_direct else None, bins, None, _read_range(ends)
    )
    if is_direct:
        return counts, edges
    if is_float(x.dtype) and x.itemsize < 8:
        edges = edges.astype(np.float16 if x.dtype.char == "e" else np.float32)
    return counts, deliver(edges, outs[1])


def _as_numbers(x: Input) -> NumPyArray:
    column = open_column(x, strings=False)
    return as_operand(x, detach=True) if column is None else column.rounded()


def _count_by_sorting(x: Input, bins: Any, edges: NumPyArray, **job: Any) -> Any:
    """For times, decimals and large integers, which float64 would round. `bins` may have a zone."""
    if (wrong := np.flatnonzero(~(edges[1:] >= edges[:-1]))).size:
        raise ArgumentError(f"edge {wrong[0] + 1} is NaT, or below the one before it")
    ordered = sort(x, axis=None, **job)
    starts, ends = (searchsorted(ordered, bins, side, **job) for side in ("left", "right"))
    return np.diff(starts[:-1], append=ends[-1])


def _count_between_edges(x: Input, bins: Any, outs: Pair, device: Any, timeout: Any) -> Any:
    are_objects = isinstance(bins, list | tuple) and any(isinstance(at, _OBJECTS) for at in bins)
    listed = np.array(bins, object) if are_objects else read(bins, "bins")
    edges = listed.numbers() if isinstance(listed, Column) else widen_bfloat16(listed)
    if edges.ndim != 1 or edges.size < 2:
        raise ArgumentError(f"bins has the shape {edges.shape}, but must list two edges or more")
    kind = edges.dtype.kind
    if kind in "mMO" or (
        kind in "iu" and max(-int(edges.min()), int(edges.max())) >= _EXACT_INTEGERS
    ):
        counts = deliver(
            _count_by_sorting(
                x, bins if are_objects else listed, edges, device=device, timeout=timeout
            ),
            outs[0],
        )
    elif kind in "biuf":
        own = None, edges.size - 1, edges.astype(np.float64, copy=False), None
        counts = _core.histogram(_as_numbers(x), None, None, device, timeout, outs[0], *own)
    else:
        raise DTypeError(f"bins must be numbers or times, not {describe(bins)}")
    return counts, deliver(edges, outs[1])


@general_path
def _histogram_in_general(x: Input, bins: Any, ends: Any, outs: Pair, *job: Any) -> Any:
    if isinstance(bins, str) or not hasattr(bins, "__len__") or getattr(bins, "ndim", 1) == 0:
        numbers = _as_numbers(x)
        if numbers.dtype.kind in "mM":
            raise DTypeError(f"bins must list the edges for times, and the input is {describe(x)}")
        return _count_in_even_bins(numbers, as_integer(bins, "bins"), ends, outs, *job)
    if ends is not None:
        raise ArgumentError("range is for a number of bins, not for a list of edges")
    return _count_between_edges(x, bins, outs, *job)


def histogram(
    x: Input,
    bins: int | Input = 10,
    range: tuple[float, float] | None = None,
    *,
    device: str | None = None,
    out: Pair | None = None,
    timeout: float | None = None,
) -> tuple[NumPyArray, NumPyArray]:
    """Returns how many elements of `x` lie in each bin, and the bins' edges.

    A bin holds its lower edge, and the last holds its upper edge too. NaN is not counted.

    Args:
        bins: A number of bins of one width, or a list of edges that do not fall.
        range: The first and last edge of such bins. By default, the least and greatest of `x`.
        out: A pair of arrays, one for each result.
        device, timeout: As for `sort`.

    >>> histogram([1, 2, 2, 4], bins=3)
    (array([1, 2, 1]), array([1., 2., 3., 4.]))
    """
    if type(x) is np.ndarray and type(bins) is int and out is None and x.dtype.kind not in "mM":
        counts, edges = _count_in_even_bins(x, bins, range, (None, None), device, timeout)
    else:
        counts, edges = _histogram_in_general(x, bins, range, as_pair(out), device, timeout)
    return counts, edges
