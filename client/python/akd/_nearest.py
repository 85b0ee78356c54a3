"""Exact nearest neighbours."""

from typing import Literal

import numpy as np

from akd import _core
from akd._arrays import as_ids, as_operand
from akd._dtypes import first_rounded, is_float
from akd._errors import ArgumentError, DTypeError
from akd._gpu_arrays import GpuArray, general_path
from akd._inputs import describe
from akd._options import as_integer, as_pair, check_choice
from akd._resident import Array
from akd._types import Input, NumPyArray, Pair

# In the order of akd_metric.
_METRICS = ("ip", "cosine", "l2")


def _as_vectors(given: Input, name: str, packed: bool) -> NumPyArray:
    array = as_operand(given, name, packed=packed)
    if is_float(array.dtype) and array.itemsize <= 4:
        return array
    # Python's own numbers have no width to keep.
    if not isinstance(given, list | tuple) or array.dtype.kind not in "iuf":
        raise DTypeError(f"{name} is {describe(given)}, but must be float32, float16 or bfloat16")
    with np.errstate(over="ignore"):
        vectors = array.astype(np.float32)
    if first_rounded(array, vectors) is not None or (np.isinf(vectors) > np.isinf(array)).any():
        raise ArgumentError(f"{name} has a number that float32 cannot hold")
    return vectors


def _check_shapes(base: NumPyArray, queries: NumPyArray, k: int) -> None:
    if base.ndim != 2 or queries.shape[-1:] != base.shape[1:]:
        raise ArgumentError(
            f"base has the shape {base.shape} and queries {queries.shape}, "
            "but they must be (n, d) and (..., d)"
        )
    if not 0 <= k <= len(base):
        raise ArgumentError(f"k is {k}, but must be from 0 to the {len(base)} vectors")


@general_path
def nearest(
    base: Input,
    queries: Input,
    k: int,
    metric: Literal["ip", "cosine", "l2"] = "ip",
    *,
    ids: Input | None = None,
    device: str | None = None,
    out: Pair | None = None,
    timeout: float | None = None,
) -> tuple[NumPyArray, NumPyArray]:
    """Returns the scores and indices of each query's `k` best rows of `base`, best first.

    The search is exact. Scores are float32, ties go to the lowest index, and NaN goes last. A
    `base` from `get` is searched several times as fast, and for many processes in one scan.

    Args:
        base: One vector in each row, of float32, float16 or bfloat16.
        queries: A vector or an array of them, of any of those dtypes. The results have `k` in
            place of its last axis.
        metric: The largest inner product or cosine, or the smallest squared distance. A zero
            vector's cosine is 0.
        ids: An integer for each row of `base`, to return in place of its index.
        device, out, timeout: As for `topk`.

    >>> nearest([[0, 0], [3, 4], [1, 1]], [3, 3], 2, "l2")
    (array([1., 8.], dtype=float32), array([1, 2]))
    """
    check_choice(metric, "metric", _METRICS)
    if type(base) is not np.ndarray:
        base = _as_vectors(base, "base", packed=False)
    if type(queries) is not np.ndarray:
        queries = _as_vectors(queries, "queries", packed=True)
    k = k if type(k) is int else as_integer(k, "k")
    _check_shapes(base, queries, k)
    scores_out, indices_out = as_pair(out)
    if ids is not None:
        ids = as_ids(ids)
        if ids.shape != base.shape[:1]:
            raise ArgumentError(f"ids has the shape {ids.shape}, but base has {len(base)} rows")
    # Looked up here, ids are not sent with each query, and do not keep it out of a batch.
    sent_ids = ids if isinstance(indices_out, Array) or isinstance(base, GpuArray) else None
    scores, indices = _core.nearest(
        base, 1, None, device, timeout, scores_out, indices_out,
        queries, k, _METRICS.index(metric), sent_ids,
    )  # fmt: skip
    if ids is not None and sent_ids is None:
        indices[...] = ids[indices]
    return scores, indices
