"""Distinct values."""

from typing import Any

import torch
from torch import Tensor

import akd
from akd.torch._memory import is_plain
from akd.torch._operators import is_eager, register

_Results = tuple[Tensor, Tensor, Tensor]


def _part_nans(input: Tensor, values: Tensor, inverse: Tensor, counts: Tensor) -> _Results:
    """akd has one NaN, which is last. To PyTorch, each is a value of its own."""
    is_nan = input.isnan()
    nans, first = input[is_nan], len(values) - 1
    if inverse.numel():
        inverse[is_nan] = torch.arange(first, first + len(nans), device=input.device)
    if counts.numel():
        counts = torch.cat([counts[:first], counts.new_ones(len(nans))])
    return torch.cat([values[:first], nans]), inverse, counts


def _kernel(input: Tensor, return_inverse: bool, return_counts: bool) -> _Results:
    """A result that is not wanted is empty."""
    found = akd.unique(input, False, return_inverse, return_counts)
    results = map(torch.as_tensor, found if return_inverse or return_counts else [found])
    values = next(results).to(input.dtype)
    inverse = next(results) if return_inverse else input.new_empty(0, dtype=torch.int64)
    counts = next(results) if return_counts else input.new_empty(0, dtype=torch.int64)
    if values.is_floating_point() and len(values) and values[-1].isnan():
        return _part_nans(input, values, inverse, counts)
    return values, inverse, counts


def _fake(input: Tensor, return_inverse: bool, return_counts: bool) -> _Results:
    count = torch.library.get_ctx().new_dynamic_size()
    return (
        input.new_empty(count),
        input.new_empty(input.shape if return_inverse else 0, dtype=torch.int64),
        input.new_empty(count if return_counts else 0, dtype=torch.int64),
    )


def _refuse_gradient(*_: Any) -> None:
    raise NotImplementedError("unique has no derivative")


_operator = register(
    "unique(Tensor input, bool return_inverse, bool return_counts) -> (Tensor, Tensor, Tensor)",
    _kernel,
    _fake,
    _refuse_gradient,
)


def unique(
    input: Tensor,
    sorted: bool = True,
    return_inverse: bool = False,
    return_counts: bool = False,
    dim: int | None = None,
) -> Any:
    """As `torch.unique`. The values are always sorted, with NaN last.

    akd finds distinct elements, so distinct slices along a `dim` go to PyTorch's own kernel.
    """
    if dim is not None:
        return torch.unique(input, sorted, return_inverse, return_counts, dim)
    run = _kernel if is_eager() and is_plain(input) and not input.requires_grad else _operator
    values, inverse, counts = run(input, return_inverse, return_counts)
    if return_inverse:
        return (values, inverse, counts) if return_counts else (values, inverse)
    return (values, counts) if return_counts else values
