"""Ranks."""

from typing import Any, Literal, get_args

import numpy as np

from akd import _core
from akd._arrays import as_operand_or_column, keys_of
from akd._gpu_arrays import general_path
from akd._groups import By, rows_by
from akd._inputs import open_column
from akd._options import check_choice
from akd._outputs import deliver
from akd._types import Input, NumPyArray, Output

# In the order of akd_rank_method.
Method = Literal["average", "min", "max", "dense", "ordinal"]
_METHODS = {name: number for number, name in enumerate(get_args(Method))}


@general_path
def _rank_in_general(given: Input, axis: Any, rows: Any, *arguments: Any) -> NumPyArray:
    if (column := open_column(given)) is None:
        keys = keys_of(as_operand_or_column(given, detach=True))
        return _core.rank(keys, axis, rows, *arguments)
    device, timeout, out, *own = arguments
    ranks = _core.rank(column.keys(device, timeout), axis, rows, device, timeout, None, *own)
    result: NumPyArray = deliver(
        ranks.astype(float, copy=False) if column.is_nullable else ranks, out
    )
    return result


def rank(
    x: Input,
    axis: int | None = -1,
    method: Method = "average",
    descending: bool = False,
    *,
    skip_nan: bool = False,
    offsets: Input | None = None,
    by: By | None = None,
    device: str | None = None,
    out: Output | None = None,
    timeout: float | None = None,
) -> NumPyArray:
    """Returns each element's place in its row's order, from 1, as SciPy's `rankdata` does.

    Ranks are float64 for "average", or if `x` could hold NaN or a null, and otherwise int64.

    Args:
        axis: None ranks the flat array.
        method: What equal elements get: the "average", "min" or "max" of their places; "dense",
            which leaves no gaps; or "ordinal", each its own, in the input's order.
        descending: The largest has rank 1.
        skip_nan: NaN alone gets the rank NaN. Otherwise the rest of its row does too.
        offsets: As for `sort`. What lies outside the rows gets 0.
        by: Ranks within each group. The ranks are in the input's order.
        device, out, timeout: As for `sort`.

    >>> rank([30, 10, 30, 20])
    array([3.5, 1. , 3.5, 2. ])
    """
    if type(method) is not str or method not in _METHODS:
        check_choice(method, "method", _METHODS)
    rows = offsets if by is None else rows_by(by, offsets, device, timeout)
    is_plain = type(x) is np.ndarray and x.dtype.kind in "biufmM"
    run: Any = _core.rank if is_plain else _rank_in_general
    ranks: NumPyArray = run(
        x, axis, rows, device, timeout, out, _METHODS[method], descending, skip_nan
    )
    return ranks
