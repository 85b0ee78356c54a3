"""Sampling tokens from logits."""

from typing import Any

import torch
from torch import Tensor

import akd
from akd.torch._memory import NEW_TENSOR, is_plain
from akd.torch._operators import copy_out, is_eager, register

_DTYPES = (torch.float32, torch.int64, torch.float32, torch.float32, torch.int64, torch.int64)
"""Of the options, in their order."""
_SEEDS = 2**62


def _check(logits: Tensor) -> None:
    if logits.ndim == 0 or not logits.is_floating_point():
        raise RuntimeError(
            f"logits is {logits.dtype} in {logits.ndim} dimensions, but must be rows of floats"
        )


def _fake(logits: Tensor, *options: Any) -> Tensor:
    _check(logits)
    return logits.new_empty(logits.shape[:-1], dtype=torch.int64)


def _kernel(logits: Tensor, *options: Any) -> Tensor:
    _check(logits)
    tokens: Tensor = akd.sample(logits, *options, out=None if logits.is_cuda else NEW_TENSOR)
    return tokens


_operator = register(
    "sample(Tensor logits, Tensor temperature, Tensor? top_k, Tensor? top_p, Tensor? min_p, "
    "Tensor seed, Tensor step) -> Tensor",
    _kernel,
    _fake,
)


def _as_tensor(option: Any, dtype: torch.dtype, device: torch.device) -> Any:
    """A graph then serves every value of the option."""
    if option is None or isinstance(option, Tensor):
        return option
    if isinstance(option, list | tuple):
        return torch.tensor(option, device=device)
    if dtype == torch.int64 and option >= 2**63:
        option -= 2**64
    return torch.zeros((), dtype=dtype, device=device) + option


def sample(
    logits: Tensor,
    temperature: Tensor | float = 1.0,
    top_k: Tensor | int | None = None,
    top_p: Tensor | float | None = None,
    min_p: Tensor | float | None = None,
    seed: Tensor | int | None = None,
    step: Tensor | int = 0,
    *,
    generator: torch.Generator | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """As `akd.sample`: draws an index from each row of the last dimension, as int64.

    With no `seed`, it draws one from `generator`, or from the default generator of the logits'
    device. So `torch.manual_seed` repeats its tokens, and a graph draws afresh at each run.
    """
    if seed is None:
        source: Any = {} if generator is None else {"generator": generator}
        seed = torch.randint(_SEEDS, (), device=logits.device, **source)
    elif generator is not None:
        raise RuntimeError("give seed or generator, not both")
    options = temperature, top_k, top_p, min_p, seed, step
    if is_eager() and all(is_plain(x) for x in (logits, *options) if isinstance(x, Tensor)):
        tokens = _kernel(logits, *options)
    else:
        tensors = [_as_tensor(*pair, logits.device) for pair in zip(options, _DTYPES, strict=True)]
        tokens = _operator(logits, *tensors)
    return tokens if out is None else copy_out(out, tokens)
