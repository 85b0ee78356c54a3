"""Tensors as the extension takes them, and new tensors for its results.

A small call has two microseconds to spare, so this uses a few of PyTorch's private functions.
"""

import functools
from typing import Any

import torch
from torch import Tensor

from akd._core import use_tensors, view_dlpack
from akd._gpu_libraries import find_gpu_array

_C: Any = torch._C
_PLAIN_TYPES = (Tensor, torch.nn.Parameter)
to_dlpack = _C._to_dlpack
_dispatch_keys = _C._dispatch_keys

NEW_TENSOR = _C._dynamo.guards._empty_strided_cpu
"""As an `out` of the extension's, it makes a CPU tensor, in a third of `torch.empty`'s time."""

use_tensors(
    NEW_TENSOR,
    {"bool": torch.bool, "bf16": torch.bfloat16}
    | {f"f{bits}": getattr(torch, f"float{bits}") for bits in (16, 32, 64)}
    | {f"i{bits}": getattr(torch, f"int{bits}") for bits in (8, 16, 32, 64)}
    | {f"u{bits}": getattr(torch, f"uint{bits}") for bits in (8, 16, 32, 64)},
)


def _key_set(*names: str) -> int:
    sets = [_C.DispatchKeySet(getattr(_C.DispatchKey, name)) for name in names]
    return int(functools.reduce(_C.DispatchKeySet.__or__, sets).raw_repr())


# A tensor that was made in inference mode has no autograd keys. ROCm's tensors have CUDA's keys.
_PLAIN_KEYS = frozenset(
    _key_set(backend, f"Autocast{backend}", *autograd)
    for backend in ("CPU", "CUDA")
    for autograd in ((), ("ADInplaceOrView", f"Autograd{backend}"))
)


def is_plain(tensor: object) -> bool:
    """Whether it is just its memory: not a subclass, a wrapper, sparse or lazily negated."""
    return type(tensor) in _PLAIN_TYPES and _dispatch_keys(tensor).raw_repr() in _PLAIN_KEYS


def as_operand(tensor: Tensor) -> Any:
    """An array on the tensor's memory, for one call of the extension.

    Unlike `Tensor.numpy`, it takes bfloat16, and leaves the tensor resizable.
    """
    return find_gpu_array(tensor, True) if tensor.is_cuda else view_dlpack(to_dlpack(tensor))


def from_gpu(results: Any, is_scalar: bool) -> Any:
    """The tensors of a job's result or results. To akd, a scalar input was a row of one element."""
    if isinstance(results, tuple):
        return tuple(from_gpu(each, is_scalar) for each in results)
    tensor = results.native()
    return tensor.squeeze_(0) if is_scalar else tensor
