"""Tensors, which come by DLPack, and what PyTorch asks of a library that reads its own."""

import functools
import sys
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import numpy as np

import akd
from akd._dtypes import BFLOAT16_BITS
from akd._errors import DTypeError
from akd._types import NumPyArray, SupportsDLPack

# DLPack's device types for memory that the CPU reads: plain, and pinned by CUDA or ROCm.
_HOST_DEVICES = (1, 3, 11)

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")


def untraced(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    """Has `torch.compile` break its graph at the function, and run it as it is.

    It would otherwise trace the function's NumPy calls, and put PyTorch's in their place. This
    costs a tenth of a microsecond, so a function that only calls the extension goes without.
    """
    modules = sys.modules

    @functools.cache
    def disabled() -> Any:
        # The public name came with PyTorch 2.1.
        return getattr(modules["torch"], "compiler", modules["torch._dynamo"]).disable(function)

    @functools.wraps(function)
    def call(*arguments: _Parameters.args, **options: _Parameters.kwargs) -> _Result:
        if "torch._dynamo" not in modules:
            return function(*arguments, **options)
        result: _Result = disabled()(*arguments, **options)
        return result

    return call


class _Relabelled:
    """A tensor whose bfloat16 elements NumPy takes for uint16."""

    def __init__(self, tensor: SupportsDLPack) -> None:
        self.tensor = tensor
        self.is_bfloat16 = False

    def __dlpack__(self, **options: Any) -> Any:
        capsule = self.tensor.__dlpack__(**options)
        self.is_bfloat16 = akd._core.disguise_bfloat16(capsule)
        return capsule

    def __dlpack_device__(self) -> Any:
        return self.tensor.__dlpack_device__()


def read_dlpack(tensor: SupportsDLPack) -> NumPyArray:
    if tensor.__dlpack_device__()[0] not in _HOST_DEVICES:
        raise DTypeError("it is in a GPU's memory: copy it to the host first, as with .cpu()")
    relabelled = _Relabelled(tensor)
    array: NumPyArray = np.from_dlpack(relabelled)
    return array.view(BFLOAT16_BITS) if relabelled.is_bfloat16 else array


def check_pytorch(tensor: Any, detach: bool) -> None:
    """`detach` says that no result of the call could have a gradient."""
    torch = sys.modules["torch"]
    if tensor.is_nested or tensor.layout != torch.strided:
        raise DTypeError("it is nested or sparse, and akd reads only dense tensors")
    if type(tensor).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__:
        raise DTypeError("it has operations of its own, which akd would pass by")
    if not detach and (
        (tensor.requires_grad and torch.is_grad_enabled())
        or torch.autograd.forward_ad.unpack_dual(tensor).tangent is not None
    ):
        raise DTypeError(
            "it requires a gradient, which akd's result would lose: use akd.torch, which "
            "keeps gradients, or pass .detach()"
        )


def read_pytorch(tensor: Any, detach: bool) -> NumPyArray:
    check_pytorch(tensor, detach)
    # DLPack has no place for a lazy sign or conjugate.
    return read_dlpack(tensor.detach().resolve_conj().resolve_neg())
