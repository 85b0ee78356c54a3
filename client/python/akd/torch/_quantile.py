"""Quantiles. They are selected with no sort; only a derivative sorts, to find their places."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from akd import _core
from akd._quantile import METHODS
from akd.torch._operators import Derivatives, Layout, check_dim, copy_out, define
from akd.torch._ordering import argsort


def _describe(rows: Tensor, q: Tensor, interpolation: str) -> Layout:
    return (*rows.shape[:-1], *q.shape), (rows.dtype,)


def _run(outs: Sequence[Any], rows: Any, options: tuple[Tensor, str]) -> Any:
    q, interpolation = options
    # A job's quantiles are read on the host, so this waits for a `q` that is on a GPU.
    levels: Any = q.tolist()
    for level in levels if q.ndim else (levels,):
        if not 0 <= level <= 1:
            raise RuntimeError(f"q has {level}, but each must be from 0 to 1")
    method = METHODS.index(interpolation)
    return _core.quantile(rows, -1, None, None, None, outs[0], np.array(levels), method, False)


def _save_inputs(ctx: Any, inputs: tuple[Tensor, Tensor, str], output: Tensor) -> None:
    rows, q, ctx.interpolation = inputs
    ctx.save_for_backward(rows, q)
    ctx.save_for_forward(rows, q)


def _neighbours(rows: Tensor, q: Tensor, interpolation: str) -> tuple[Tensor, Tensor, Tensor]:
    """The indices of the elements below and above each quantile, and the weight of the second."""
    last = rows.shape[-1] - 1
    ranks = q.to(rows.device, torch.float64) * last
    # The quantiles of a row with a NaN are its last element in order, which is one.
    ranks = torch.where(rows.isnan().any(-1, keepdim=True), last, ranks)
    if interpolation == "nearest":
        ranks = ranks.round()
    below, above = ranks.floor().long(), ranks.ceil().long()
    fixed = {"lower": 0.0, "higher": 1.0, "midpoint": 0.5}.get(interpolation)
    weights = ranks - below if fixed is None else torch.full_like(ranks, fixed)
    order = argsort(rows.detach())
    return order.gather(-1, below), order.gather(-1, above), weights.to(rows.dtype)


def _slopes(rows: Tensor, below: Tensor, above: Tensor) -> Tensor:
    """The derivative of each linear quantile by its `q`."""
    return (rows.gather(-1, above) - rows.gather(-1, below)) * (rows.shape[-1] - 1)


def _backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor | None, None]:
    rows, q = ctx.saved_tensors
    below, above, weights = _neighbours(rows, q, ctx.interpolation)
    gradient = gradient.reshape(below.shape)
    by_rows = torch.zeros_like(rows).scatter_add(-1, below, gradient * (1 - weights))
    by_rows = by_rows.scatter_add(-1, above, gradient * weights)
    if not ctx.needs_input_grad[1] or ctx.interpolation != "linear":
        return by_rows, None, None
    return by_rows, (gradient * _slopes(rows, below, above)).sum_to_size(q.shape).to(q), None


def _jvp(ctx: Any, of_rows: Tensor, of_q: Tensor, _: None) -> Tensor:
    rows, q = ctx.saved_tensors
    below, above, weights = _neighbours(rows, q, ctx.interpolation)
    tangent = torch.lerp(of_rows.gather(-1, below), of_rows.gather(-1, above), weights)
    if ctx.interpolation == "linear":
        moves = of_q.to(rows)
        tangent = tangent + torch.where(moves == 0, 0, _slopes(rows, below, above)) * moves
    return tangent if q.ndim else tangent[..., 0]


_quantile = define(
    "quantile(Tensor rows, Tensor q, str interpolation) -> Tensor",
    _describe,
    _run,
    Derivatives(_save_inputs, _backward, _jvp),
)


def _check(input: Tensor, q: Tensor, interpolation: str) -> None:
    if not input.is_floating_point():
        raise RuntimeError(f"the input is {input.dtype}, but must be floats")
    if input.numel() == 0:
        raise RuntimeError("the input is empty")
    if q.ndim > 1 or not q.is_floating_point():
        raise RuntimeError(f"q is {q.dtype} in {q.ndim} dimensions, but must be floats in 0 or 1")
    if interpolation not in METHODS:
        raise RuntimeError(f"interpolation is {interpolation!r}, but must be one of {METHODS}")


def quantile(
    input: Tensor,
    q: Tensor | float,
    dim: int | None = None,
    keepdim: bool = False,
    *,
    interpolation: str = "linear",
    out: Tensor | None = None,
    axis: int | None = None,
) -> Tensor:
    """As `torch.quantile`, for rows of any length and any type of float."""
    if not isinstance(q, Tensor):
        # PyTorch rounds it to the input's type, which decides between two neighbours.
        dtype = torch.float64 if input.dtype == torch.float64 else torch.float32
        q = torch.scalar_tensor(q, dtype=dtype, device="cpu")
    _check(input, q, interpolation)
    dim, rows = dim if axis is None else axis, input
    if dim is not None:
        dim = check_dim(input, dim)
    if dim is None or not input.ndim:
        rows = input.flatten()
    elif dim != input.ndim - 1:
        rows = input.movedim(dim, -1)
    found: Tensor = _quantile(None, rows, (q, interpolation))
    if q.ndim and rows.ndim > 1:
        found = found.movedim(-1, 0).contiguous()
    if keepdim:
        kept = [1 if dim in (None, at) else size for at, size in enumerate(input.shape)]
        found = found.reshape([*q.shape, *kept])
    return found if out is None else copy_out(out, found)
