"""Exact nearest neighbours."""

import time
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from akd import _core
from akd._arrays import as_ids, as_operand, as_packed
from akd._dtypes import first_rounded, is_float, is_same_dtype
from akd._errors import ArgumentError, DTypeError
from akd._gpu_arrays import GpuArray, general_path
from akd._inputs import describe
from akd._options import as_integer, as_pair, check_choice
from akd._outputs import deliver
from akd._resident import Array
from akd._types import Input, NumPyArray, Pair

# In the order of akd_metric.
_METRICS = ("ip", "cosine", "l2")
# What libakd takes in one job.
_MOST_MATRICES = 5


def _as_vectors(given: Input, name: str, packed: bool, beside: object) -> NumPyArray:
    array = as_operand(given, name, packed=packed)
    # Python's own numbers have no width to keep, so they are float32 except beside float64.
    is_list = isinstance(given, list | tuple)
    if is_float(array.dtype) and (array.itemsize <= 4 or not is_list):
        return array
    if array.dtype in (np.int8, np.uint8):
        return array
    if not is_list or array.dtype.kind not in "iuf":
        raise DTypeError(f"{name} is {describe(given)}, but must be floats, int8 or uint8")
    beside_dtype = getattr(beside, "dtype", None)
    is_wide = isinstance(beside_dtype, np.dtype) and beside_dtype == np.float64
    with np.errstate(over="ignore"):
        vectors = array.astype(np.float64 if is_wide else np.float32)
    if first_rounded(array, vectors) is not None or (np.isinf(vectors) > np.isinf(array)).any():
        raise ArgumentError(f"{name} has a number that {vectors.dtype} cannot hold")
    return vectors


def _rank(given: Any) -> int:
    if isinstance(given, list | tuple):
        return 1 + (_rank(given[0]) if given else 0)
    return len(getattr(given, "shape", ()))


def _as_matrices(base: Any, queries: object) -> list[NumPyArray]:
    if not isinstance(base, list | tuple) or _rank(base) < 3:
        return [_as_vectors(base, "base", False, queries)]
    matrices = [_as_vectors(each, f"base[{at}]", False, queries) for at, each in enumerate(base)]
    first = matrices[0]
    for at, matrix in enumerate(matrices):
        if matrix.ndim != 2 or matrix.shape[1:] != first.shape[1:]:
            raise ArgumentError(
                f"base[0] has the shape {first.shape} and base[{at}] {matrix.shape}, "
                "but each must be (n, d), with the same d"
            )
        if not is_same_dtype(matrix.dtype, first.dtype):
            raise DTypeError(
                f"base[0] is {describe(base[0])} and base[{at}] {describe(base[at])}, "
                "but all must have one dtype"
            )
    return [each if each.flags.aligned else each.copy() for each in matrices if len(each)] or [
        first
    ]


def _count_vectors(matrices: list[NumPyArray], queries: NumPyArray) -> int:
    first = matrices[0]
    if first.ndim != 2 or queries.shape[-1:] != first.shape[1:]:
        raise ArgumentError(
            f"base has the shape {first.shape} and queries {queries.shape}, "
            "but they must be (n, d) and (..., d)"
        )
    return sum(map(len, matrices))


def _as_mask(given: Input) -> NumPyArray:
    mask = as_packed(given, "mask")
    if mask.dtype != np.bool_ and mask.size:
        raise DTypeError(f"mask is {describe(given)}, but must be booleans with no nulls")
    return mask


def _one_for_each(array: NumPyArray, name: str, count: int) -> NumPyArray:
    if array.shape != (count,):
        raise ArgumentError(f"{name} has the shape {array.shape}, but base has {count} rows")
    return array


def _search_in_turn(
    matrices: list[NumPyArray],
    queries: NumPyArray,
    k: int,
    metric: str,
    mask: NumPyArray | None,
    device: str | None,
    timeout: float | None,
) -> tuple[NumPyArray, NumPyArray]:
    """For more matrices than one job takes: the best of several jobs' results."""
    found, first_index, began = [], 0, time.monotonic()
    for at in range(0, len(matrices), _MOST_MATRICES):
        first, *more = some = matrices[at : at + _MOST_MATRICES]
        end = first_index + sum(map(len, some))
        scores, indices = _core.nearest(
            first, 1, None, device, timeout, None, None,
            queries, min(k, end - first_index) if mask is None else k, _METRICS.index(metric),
            None, None if mask is None else mask[first_index:end], tuple(more),
        )  # fmt: skip
        found.append((scores, np.where(indices < 0, -1, indices + first_index)))
        first_index, now = end, time.monotonic()
        timeout, began = timeout and max(timeout - (now - began), 1e-9), now
    scores, indices = (np.concatenate(parts, -1) for parts in zip(*found, strict=True))
    best = np.lexsort((scores if metric == "l2" else -scores, indices < 0))[..., :k]
    return np.take_along_axis(scores, best, -1), np.take_along_axis(indices, best, -1)


def _look_up(ids: NumPyArray | None, indices: NumPyArray) -> NumPyArray:
    if ids is not None and len(ids):
        np.copyto(indices, ids[indices], where=indices >= 0)
    return indices


@general_path
def nearest(
    base: Input | Sequence[Input],
    queries: Input,
    k: int,
    metric: Literal["ip", "cosine", "l2"] = "ip",
    mask: Input | None = None,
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
        base: One vector in each row, of floats, int8 or uint8. Or a list of such matrices, of one
            dtype and width, which are indexed as if they were joined.
        queries: A vector or an array of them, of any of those dtypes. The results have `k` in
            place of its last axis.
        metric: The largest inner product or cosine, or the smallest squared distance. A zero
            vector's cosine is 0.
        mask: A bool for each row of `base`: those that may be chosen. With fewer than `k`, the
            results are padded with NaN and index -1.
        ids: An integer for each row of `base`, to return in place of its index.
        device, out, timeout: As for `topk`.

    >>> nearest([[0, 0], [3, 4], [1, 1]], [3, 3], 2, "l2")
    (array([1., 8.], dtype=float32), array([1, 2]))
    >>> nearest([[0, 0], [3, 4], [1, 1]], [3, 3], 2, "l2", mask=[True, False, False])
    (array([18., nan], dtype=float32), array([ 0, -1]))
    """
    check_choice(metric, "metric", _METRICS)
    matrices = [base] if type(base) is np.ndarray else _as_matrices(base, queries)
    first = matrices[0]
    if type(queries) is not np.ndarray:
        queries = _as_vectors(queries, "queries", True, first)
    k = k if type(k) is int else as_integer(k, "k")
    count = _count_vectors(matrices, queries)
    if mask is not None:
        mask = _one_for_each(_as_mask(mask), "mask", count)
    if k < 0 or (k > count and mask is None):
        raise ArgumentError(f"k is {k}, but must be from 0 to the {count} vectors")
    if ids is not None:
        ids = _one_for_each(as_ids(ids), "ids", count)
    scores_out, indices_out = as_pair(out)
    if len(matrices) > _MOST_MATRICES:
        if isinstance(first, GpuArray):
            raise ArgumentError(
                f"base is {len(matrices)} matrices, but at most {_MOST_MATRICES} may be in a "
                "GPU's memory"
            )
        scores, indices = _search_in_turn(matrices, queries, k, metric, mask, device, timeout)
        return deliver(scores, scores_out), deliver(_look_up(ids, indices), indices_out)
    # Looked up here, ids are not sent with each query, and do not keep it out of a batch.
    sent_ids = ids if isinstance(indices_out, Array) or isinstance(first, GpuArray) else None
    scores, indices = _core.nearest(
        first, 1, None, device, timeout, scores_out, indices_out,
        queries, k, _METRICS.index(metric), sent_ids, mask, tuple(matrices[1:]),
    )  # fmt: skip
    return scores, _look_up(ids if sent_ids is None else None, indices)
