"""Searches of a sorted sequence."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from akd import _core
from akd.torch._memory import as_operand
from akd.torch._operators import Layout, define

_FLOATS = (float, np.floating, torch.SymFloat)
_INT32 = np.dtype(np.int32)


def _describe(sequence: Tensor, queries: Tensor, out_int32: bool, right: bool) -> Layout:
    if sequence.device != queries.device:
        raise RuntimeError(
            f"sorted_sequence is on {sequence.device}, but input is on {queries.device}"
        )
    return queries.shape, (torch.int32 if out_int32 else torch.int64,)


def _run(outs: Sequence[Any], sequence: Any, options: tuple[Tensor, bool, bool]) -> Any:
    queries, out_int32, right = options
    return _core.searchsorted(
        sequence, None, None, None, None, outs[0],
        as_operand(queries), right, _INT32 if out_int32 else None,
    )  # fmt: skip


_searchsorted = define(
    "searchsorted(Tensor sequence, Tensor queries, bool out_int32, bool right) -> Tensor",
    _describe,
    _run,
)


def searchsorted(
    sorted_sequence: Tensor,
    input: Tensor | float,
    *,
    out_int32: bool = False,
    right: bool = False,
    side: str | None = None,
    sorter: Tensor | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """As `torch.searchsorted`. NaN is the highest value, where `sort` puts it.

    akd searches one sequence at a time, so a batch of sequences goes to PyTorch's own kernel.
    """
    if side is not None:
        if side not in ("left", "right") or (right and side == "left"):
            raise RuntimeError(f"side is {side!r}, but must be 'right', or 'left' without right")
        right = side == "right"
    sequence = sorted_sequence
    if sequence.ndim != 1:
        return torch.searchsorted(
            sequence, input, out_int32=out_int32, right=right, sorter=sorter, out=out
        )
    if sorter is not None:
        if sorter.shape != sequence.shape or sorter.dtype != torch.int64:
            raise RuntimeError(f"sorter must be torch.int64, of the shape {list(sequence.shape)}")
        sequence = sequence.index_select(0, sorter)
    # akd would compare two types exactly, where PyTorch rounds both to a common one.
    dtype = sequence.dtype
    if not isinstance(input, Tensor):
        if isinstance(input, _FLOATS) and not dtype.is_floating_point:
            dtype = torch.get_default_dtype()
            sequence = sequence.to(dtype)
        exact = dtype if dtype.is_floating_point else torch.int64
        input = torch.scalar_tensor(input, dtype=exact, device=sequence.device)
    elif input.dtype is not dtype:
        # A 0-d tensor does not widen a sequence of floats, just as a number does not.
        if input.ndim or input.is_complex() or not dtype.is_floating_point:
            dtype = torch.promote_types(dtype, input.dtype)
        sequence, input = sequence.to(dtype), input.to(dtype)
    indices: Tensor = _searchsorted(out, sequence, (input, out_int32, right))
    return indices
