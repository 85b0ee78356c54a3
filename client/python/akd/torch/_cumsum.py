"""Running sums."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from akd import _core
from akd._dtypes import BFLOAT16_BITS
from akd.torch._operators import Derivatives, Layout, check_dim, copy_out, define

_SUM = _core.REDUCTIONS["sum"]
_INT64 = np.dtype(np.int64)
_HALVES = (torch.float16, torch.bfloat16)


def _describe(input: Tensor, dim: int) -> Layout:
    check_dim(input, dim)
    dtype = input.dtype
    return input.shape, (dtype if dtype.is_floating_point else torch.int64,)


def _run(outs: Sequence[Any], x: Any, options: tuple[int]) -> Any:
    dtype = x.dtype
    wrap = dtype.kind != "f" and dtype is not BFLOAT16_BITS
    return _core.scan(
        x, options[0], None, None, None, outs[0],
        _SUM, _INT64 if wrap else dtype, None, False, wrap, False,
    )  # fmt: skip


def _save_dim(ctx: Any, inputs: tuple[Tensor, int], output: Tensor) -> None:
    ctx.dim = inputs[1]


def _sum_backwards(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
    return _cumsum(None, gradient.flip(ctx.dim), (ctx.dim,)).flip(ctx.dim), None


def _sum_tangent(ctx: Any, tangent: Tensor, _: None) -> Any:
    return _cumsum(None, tangent, (ctx.dim,))


_cumsum = define(
    "cumsum(Tensor input, int dim) -> Tensor",
    _describe,
    _run,
    Derivatives(_save_dim, _sum_backwards, _sum_tangent),
)


def _convert_and_sum(input: Tensor, dim: int, dtype: torch.dtype, out: Tensor | None) -> Any:
    if out is not None and out.dtype != dtype:
        raise RuntimeError(f"out is {out.dtype}, but dtype is {dtype}")
    if dtype == torch.bool:
        raise RuntimeError("dtype is torch.bool, which cannot hold a sum")
    x = input if input.dtype is dtype else input.to(dtype)
    if dtype.is_floating_point or dtype == torch.int64:
        return _cumsum(out, x, (dim,))
    if dtype.is_complex:
        sums = torch.complex(_cumsum(None, x.real, (dim,)), _cumsum(None, x.imag, (dim,)))
    else:
        sums = _cumsum(None, x, (dim,)).to(dtype)
    return sums if out is None else copy_out(out, sums)


def cumsum(
    input: Tensor,
    dim: int | None = None,
    *,
    dtype: torch.dtype | None = None,
    out: Tensor | None = None,
    axis: int | None = None,
) -> Tensor:
    """As `torch.cumsum`. Floats are summed in float64, in the same order on every device."""
    if dim is None and (dim := axis) is None:
        raise TypeError("cumsum needs dim")
    own = input.dtype
    if dtype is None:
        if out is not None:
            dtype = out.dtype
        elif own.is_complex:
            dtype = own
        elif input.is_cuda and own in _HALVES and torch.is_autocast_enabled("cuda"):
            dtype = torch.float32
    sums: Tensor = (
        _cumsum(None, input, (dim,)) if dtype is None else _convert_and_sum(input, dim, dtype, out)
    )
    return sums
