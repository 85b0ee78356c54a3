"""Sort, argsort and top-k. NaN is the highest value, as in PyTorch, and ties keep their order."""

import ctypes
import operator
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, int64, return_types

from akd import _core
from akd.torch._memory import is_plain
from akd.torch._operators import Derivatives, Layout, Out, check_dim, define, is_eager

_INTEGERS = (int, torch.SymInt)
# One thread clears this much in about the time that PyTorch takes to wake the others.
_MOST_BYTES_TO_CLEAR_ALONE = 2**21


def _describe_argsort(input: Tensor, dim: int, descending: bool) -> Layout:
    check_dim(input, dim)
    return input.shape, (int64,)


def _describe_sort(input: Tensor, dim: int, descending: bool) -> Layout:
    check_dim(input, dim)
    return input.shape, (input.dtype, int64)


def _describe_topk(input: Tensor, dim: int, k: int, largest: bool, sorted: bool) -> Layout:
    shape, dim = list(input.shape), check_dim(input, dim)
    length = shape[dim] if shape else 1
    if (fits := (k >= 0) & (k <= length)) is not True:
        # While a graph is traced, `fits` may be a symbol.
        torch._check(fits, lambda: f"k is {k}, but must be from 0 to {length}")
    if shape or k == 0:
        shape[dim : dim + 1] = [k]
    return tuple(shape), (input.dtype, int64)


def _run_argsort(outs: Sequence[Any], x: Any, options: tuple[int, bool]) -> Any:
    dim, descending = options
    return _core.argsort(x, dim, None, None, None, outs[0], descending, descending, None)


def _run_topk(outs: Sequence[Any], x: Any, options: tuple[int, int, bool, bool]) -> Any:
    dim, k, largest, sorted = options
    return _core.topk(
        x, dim, None, None, None, outs[0], outs[1], k, largest, largest, sorted, False, None, None
    )


def _run_sort(outs: Sequence[Any], x: Any, options: tuple[int, bool]) -> Any:
    """The top-k of a whole row is its sort, with both values and indices from one job."""
    dim, descending = options
    # The extension refuses a `dim` that is out of range.
    length = x.shape[dim % x.ndim] if x.ndim else 1
    return _run_topk(outs, x, (dim, length, descending, True))


def _save_indices(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
    ctx.places = inputs[0].shape, inputs[1], len(inputs)
    ctx.set_materialize_grads(False)
    ctx.save_for_backward(output[1])
    ctx.save_for_forward(output[1])


def _scatter_on_cpu(gradient: Tensor, shape: torch.Size, dim: int, indices: Tensor) -> Tensor:
    """Autograd cannot follow this, so it is for a gradient that needs none of its own."""
    result = gradient.new_empty(size=shape)
    # A sort's indices leave nothing to clear.
    if indices.shape != shape:
        if result.nbytes <= _MOST_BYTES_TO_CLEAR_ALONE:
            ctypes.memset(result.data_ptr(), 0, result.nbytes)
        else:
            result.zero_()
    if result.itemsize > 2:
        return result.scatter_(dim, indices, gradient)
    # PyTorch would convert the whole of a 16-bit result to float32 and back.
    result.view(torch.int16).scatter_(dim, indices, gradient.view(torch.int16))
    return result


def _scatter_gradient(ctx: Any, gradient: Tensor | None, _: None) -> tuple[Tensor | None, ...]:
    (shape, dim, count), (indices,) = ctx.places, ctx.saved_tensors
    if gradient is None:
        return tuple([None] * count)
    if not (is_eager() and is_plain(gradient) and is_plain(indices)):
        result = gradient.new_zeros(shape).scatter(dim, indices, gradient)
    elif gradient.is_cuda or gradient.requires_grad:
        result = gradient.new_zeros(shape).scatter_(dim, indices, gradient)
    else:
        result = _scatter_on_cpu(gradient, shape, dim, indices)
    return (result, *[None] * (count - 1))


def _gather_tangent(ctx: Any, tangent: Tensor, *_: None) -> tuple[Tensor, None]:
    return tangent.gather(ctx.places[1], ctx.saved_tensors[0]), None


_SELECTION = Derivatives(_save_indices, _scatter_gradient, _gather_tangent)

_argsort = define(
    "argsort(Tensor input, int dim, bool descending) -> Tensor", _describe_argsort, _run_argsort
)
_sort = define(
    "sort(Tensor input, int dim, bool descending) -> (Tensor, Tensor)",
    _describe_sort,
    _run_sort,
    _SELECTION,
)
_topk = define(
    "topk(Tensor input, int dim, SymInt k, bool largest, bool sorted) -> (Tensor, Tensor)",
    _describe_topk,
    _run_topk,
    _SELECTION,
)


def sort(
    input: Tensor,
    dim: int = -1,
    descending: bool = False,
    *,
    stable: bool | None = False,
    out: Out = None,
    axis: int | None = None,
) -> return_types.sort:
    """As `torch.sort`. It is always stable."""
    return return_types.sort(_sort(out, input, (dim if axis is None else axis, descending)))


def argsort(
    input: Tensor,
    dim: int = -1,
    descending: bool = False,
    *,
    stable: bool = False,
    out: Tensor | None = None,
    axis: int | None = None,
) -> Tensor:
    """As `torch.argsort`. It is always stable."""
    indices: Tensor = _argsort(out, input, (dim if axis is None else axis, descending))
    return indices


def topk(
    input: Tensor,
    k: int,
    dim: int = -1,
    largest: bool = True,
    sorted: bool = True,
    *,
    out: Out = None,
    axis: int | None = None,
) -> return_types.topk:
    """As `torch.topk`. Ties go to the lowest index, and unsorted results are in input order."""
    if not isinstance(k, _INTEGERS):
        k = operator.index(k)
    return return_types.topk(_topk(out, input, (dim if axis is None else axis, k, largest, sorted)))
