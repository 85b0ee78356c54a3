"""Sort, top-k and reduce over the ranks of an mpi4py communicator.

The ranks' arrays, in rank order, make one flat array, and each result has the bits that `akd`
gives for that array. Every rank makes the same call. If it fails on one, it raises on all.
"""

import builtins
import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

try:
    from mpi4py import MPI
except ModuleNotFoundError as missing:
    raise ModuleNotFoundError("akd.mpi needs mpi4py: pip install mpi4py") from missing

from akd import _core
from akd._arrays import as_array, as_int64
from akd._column import Column
from akd._dtypes import widen_bfloat16
from akd._errors import ArgumentError, DTypeError, Error, raise_error
from akd._folds import DISCRETE, TRUTHS, without_nulls
from akd._inputs import read
from akd._mpi_library import ReduceArgs, SortArgs, TopkArgs, library
from akd._options import (
    as_dtype,
    as_flag,
    as_initial,
    as_integer,
    as_pair,
    as_real,
    check_choice,
    check_device,
    check_result_dtype,
    check_wrap,
)
from akd._outputs import check_out
from akd._tensors import untraced
from akd._types import Input, NumPyArray

__all__ = ["reduce", "sort", "sort_by_key", "topk"]


def _code_of(error: Exception) -> str:
    if isinstance(error, Error):
        return error.code
    kinds = {TypeError: "BAD_TYPE", builtins.MemoryError: "NO_MEMORY"}
    return next((code for kind, code in kinds.items() if isinstance(error, kind)), "BAD_ARGUMENT")


@contextmanager
def _together(comm: MPI.Intracomm) -> Iterator[list[str]]:
    """Raises on every rank if the block does on any, or if they list different terms."""
    if not isinstance(comm, MPI.Intracomm) or comm == MPI.COMM_NULL:
        raise DTypeError(f"comm is {comm!r}, but must be a communicator such as MPI.COMM_WORLD")
    terms: list[str] = []
    failure = None
    try:
        yield terms
    except Exception as error:
        failure = (_code_of(error), f"rank {comm.rank}: {error}")
    failures, requests = zip(*comm.allgather((failure, " ".join(terms))), strict=True)
    for failure in filter(None, failures):
        raise_error(*failure)
    for rank, request in enumerate(requests):
        if request != requests[0]:
            raise ArgumentError(
                f"the ranks disagree: rank 0 asks for {requests[0]}, but rank {rank} for {request}"
            )


def _packed(array: NumPyArray) -> NumPyArray:
    return np.require(widen_bfloat16(array), requirements=["C", "A"])


def _job(x: NumPyArray, device: str | None, timeout: float | None) -> dict[str, Any]:
    """The fields that all jobs have. They point at `x`, which the caller must keep."""
    if timeout is not None and not as_real(timeout, "timeout") > 0:
        raise ArgumentError(f"timeout is {timeout!r}, but must be seconds above 0")
    name = check_device(device) or ""
    return {"input": library().vector(x), "device": name.encode() or None, "timeout": timeout or 0}


def _set_flags(args: object, **flags: object) -> None:
    for name, flag in flags.items():
        setattr(args, name, as_flag(flag, name))


def _to_reduce(x: Input, op: str, skip_nan: bool) -> tuple[NumPyArray, str | None]:
    """The elements, and their time zone. Nulls that do not count leave integers exact."""
    values = read(x, "the input", detach=op in DISCRETE)
    if not isinstance(values, Column):
        return values, None
    is_exact = values.holds_integers and skip_nan and op in ("sum", "prod")
    if is_exact or op in TRUTHS:
        return without_nulls(values, op), values.zone
    return values.numbers(), values.zone


def _as_values(given: Input, keys: NumPyArray) -> NumPyArray:
    values = _packed(as_array(given, "values", any_dtype=True))
    if values.dtype.hasobject:
        raise DTypeError("values holds Python's objects, which cannot go to another rank")
    if values.shape[: keys.ndim] != keys.shape or not math.prod(values.shape[keys.ndim :]):
        raise ArgumentError(f"values has the shape {values.shape}, but keys has {keys.shape}")
    return values.reshape(keys.size, *values.shape[keys.ndim :])


def _open_out(out: object, count: int, dtype: np.dtype[Any], *item: int) -> NumPyArray:
    if out is None:
        return np.empty((count, *item), dtype)
    array = check_out(out, (count, *item), dtype)
    if array.dtype != dtype or not array.flags.c_contiguous:
        raise DTypeError(f"out must be contiguous and have the dtype {dtype}")
    return array


@untraced
def sort(
    x: Input,
    comm: MPI.Intracomm = MPI.COMM_WORLD,
    *,
    descending: bool = False,
    nan_first: bool = False,
    weight: float = 1,
    device: str | None = None,
    out: NumPyArray | None = None,
    timeout: float | None = None,
) -> NumPyArray:
    """Returns this rank's share of the sorted array.

    Args:
        weight: Ranks get shares in proportion to their weights, to within one element.
        out: Has the share's length. It may be `x`, which saves memory.
        device, timeout: For each of this rank's jobs, as for `akd.sort`.
    """
    with _together(comm) as terms:
        keys = _packed(as_array(x))
        terms += ["a sort of", str(keys.dtype)]
        args = SortArgs(**_job(keys, device, timeout), weight=as_real(weight, "weight"))
        _set_flags(args, descending=descending, nan_first=nan_first)
    args.capacity = library().share(comm, keys.size, args.weight)
    with _together(comm):
        result = _open_out(out, args.capacity, keys.dtype)
    args.sorted_keys = result.ctypes.data
    library().run("sort", comm, args)
    return result


@untraced
def sort_by_key(
    keys: Input,
    values: Input,
    comm: MPI.Intracomm = MPI.COMM_WORLD,
    *,
    descending: bool = False,
    nan_first: bool = False,
    weight: float = 1,
    device: str | None = None,
    out: tuple[NumPyArray | None, NumPyArray | None] = (None, None),
    timeout: float | None = None,
) -> tuple[NumPyArray, NumPyArray]:
    """Returns this rank's share of the stably sorted keys, and their values. See `sort`.

    `values` has the shape of `keys`, or further dimensions, which travel with each key.
    """
    with _together(comm) as terms:
        keys = _packed(as_array(keys, "keys"))
        values = _as_values(values, keys)
        item = values.shape[1:]
        terms += ["a sort of", str(keys.dtype), "with", str(np.dtype((values.dtype, item)))]
        args = SortArgs(
            **_job(keys, device, timeout),
            weight=as_real(weight, "weight"),
            values=values.ctypes.data,
        )
        _set_flags(args, descending=descending, nan_first=nan_first)
        args.value_size = values.itemsize * math.prod(item)
    args.capacity = library().share(comm, keys.size, args.weight)
    with _together(comm):
        keys_out, values_out = as_pair(out)
        sorted_keys = _open_out(keys_out, args.capacity, keys.dtype)
        sorted_values = _open_out(values_out, args.capacity, values.dtype, *item)
    args.sorted_keys, args.sorted_values = sorted_keys.ctypes.data, sorted_values.ctypes.data
    library().run("sort", comm, args)
    return sorted_keys, sorted_values


@untraced
def topk(
    x: Input,
    k: int,
    comm: MPI.Intracomm = MPI.COMM_WORLD,
    *,
    largest: bool = True,
    sorted: bool = True,
    reverse: bool = False,
    nan_first: bool = False,
    ids: Input | None = None,
    device: str | None = None,
    timeout: float | None = None,
) -> tuple[NumPyArray, NumPyArray]:
    """Returns, on every rank, the best `k` and their indices in the whole array. See `akd.topk`."""
    with _together(comm) as terms:
        x = _packed(as_array(x))
        terms += ["a top-k of", str(x.dtype)]
        if not 0 <= as_integer(k, "k") <= 2**40:
            raise ArgumentError(f"k is {k}, but must be from 0 to 2^40")
        values, indices = np.empty(k, x.dtype), np.empty(k, np.int64)
        args = TopkArgs(**_job(x, device, timeout), k=k)
        args.smallest = not as_flag(largest, "largest")
        args.unsorted = not as_flag(sorted, "sorted")
        _set_flags(args, reverse=reverse, nan_first=nan_first)
        args.values, args.indices = values.ctypes.data, indices.ctypes.data
        if ids is not None:
            ids = as_int64(ids, "ids")
            if ids.shape != x.shape:
                raise ArgumentError(f"ids has the shape {ids.shape}, but the input has {x.shape}")
            args.ids = ids.ctypes.data
    library().run("topk", comm, args)
    return values, indices


@untraced
def reduce(
    x: Input,
    op: str,
    comm: MPI.Intracomm = MPI.COMM_WORLD,
    *,
    dtype: DTypeLike | None = None,
    initial: Any = None,
    skip_nan: bool = False,
    wrap: bool = False,
    device: str | None = None,
    timeout: float | None = None,
) -> Any:
    """Returns, on every rank, a reduction of the whole array.

    Args:
        op: The name of one of `akd`'s reductions, such as "sum" or "argmax".
        dtype: Another float type for a float result, or integer type for an integer.
        initial: The same on every rank. It counts once.
    """
    with _together(comm) as terms:
        check_choice(op, "op", _core.REDUCTIONS)
        skip_nan = as_flag(skip_nan, "skip_nan")
        x, zone = _to_reduce(x, op, skip_nan)
        x = _packed(x)
        terms += ["a reduction of", str(x.dtype)]
        args = ReduceArgs(**_job(x, device, timeout), skip_nan=skip_nan, wrap=check_wrap(op, wrap))
        args.reduction = _core.REDUCTIONS[op]
        usual = library().result_dtype(args.reduction, x.dtype)
        result = np.empty((), usual if dtype is None else as_dtype(dtype, "dtype"))
        check_result_dtype(op, x.dtype, result.dtype)
        args.result_type, args.output = library().type_of(result.dtype), result.ctypes.data
        if initial is not None:
            initial = as_initial(initial, result.dtype if op in ("sum", "prod") else x.dtype, zone)
            args.initial = initial.ctypes.data
    library().run("reduce", comm, args)
    return result[()]
