"""Medians. As in PyTorch, the lower of the two in the middle is the median."""

from collections.abc import Sequence
from typing import Any, overload

import torch
from torch import Tensor, return_types

from akd import _core
from akd._quantile import HALF, LOWER
from akd.torch._operators import Derivatives, Layout, Out, check_dim, copy_out, define
from akd.torch._ordering import topk


def _describe(input: Tensor, dim: int) -> Layout:
    dim = check_dim(input, dim)
    return (*input.shape[:dim], *input.shape[dim + 1 :]), (input.dtype,)


def _run(outs: Sequence[Any], x: Any, options: tuple[int]) -> Any:
    return _core.quantile(x, options[0], None, None, None, outs[0], HALF, LOWER, False)


def _is_median(input: Tensor, dim: int, medians: Tensor) -> Tensor:
    """A row that has a NaN has that as its median."""
    is_equal = input == medians.unsqueeze(dim)
    return is_equal | input.isnan() if input.is_floating_point() else is_equal


def _save(ctx: Any, inputs: tuple[Tensor, int], output: Tensor) -> None:
    input, ctx.dim = inputs
    ctx.save_for_backward(input, output)
    ctx.save_for_forward(input, output)


def _shares(ctx: Any) -> Tensor:
    """The elements that equal the median share its derivative evenly."""
    input, medians = ctx.saved_tensors
    is_median = _is_median(input, ctx.dim, medians)
    counts = is_median.sum(ctx.dim, keepdim=True)
    return is_median * counts.double().reciprocal().to(input.dtype)


def _backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
    shares = _shares(ctx)
    return torch.where(shares > 0, gradient.unsqueeze(ctx.dim) * shares, 0), None


def _jvp(ctx: Any, tangent: Tensor, _: None) -> Tensor:
    shares = _shares(ctx)
    return torch.where(shares > 0, tangent * shares, 0).sum(ctx.dim)


_median = define(
    "median(Tensor input, int dim) -> Tensor", _describe, _run, Derivatives(_save, _backward, _jvp)
)


@overload
def median(input: Tensor) -> Tensor: ...
@overload
def median(
    input: Tensor,
    dim: int | None = None,
    keepdim: bool = False,
    *,
    out: Out = None,
    axis: int | None = None,
) -> return_types.median: ...
def median(
    input: Tensor,
    dim: int | None = None,
    keepdim: bool = False,
    *,
    out: Out = None,
    axis: int | None = None,
) -> Any:
    """As `torch.median`. With `dim`, it also gives the first index at which each median occurs."""
    if dim is None and (dim := axis) is None:
        if keepdim or out is not None:
            raise TypeError("keepdim and out need dim")
        return _median(None, input.flatten(), (0,))
    dim = check_dim(input, dim)
    rows = input if input.ndim else input[None]
    if rows.shape[dim] == 0:
        raise IndexError(f"dim {dim} is empty, and so has no median")
    plain = rows.detach()
    indices = topk(_is_median(plain, dim, _median(None, plain, (dim,))), 1, dim).indices
    results = rows.gather(dim, indices), indices
    if not (keepdim and input.ndim):
        results = results[0].squeeze(dim), indices.squeeze(dim)
    if out is None:
        return return_types.median(results)
    if len(out) != 2:
        raise TypeError(f"out has {len(out)} tensors, but there are 2 results")
    return return_types.median((copy_out(out[0], results[0]), copy_out(out[1], results[1])))
