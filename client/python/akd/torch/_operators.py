"""Registers an operator with `torch.library`, and picks the way to it for each call.

| The call                                   | Its way                                          |
|--------------------------------------------|--------------------------------------------------|
| eager, on plain tensors                    | straight to the kernel                           |
| the same, where a gradient is needed       | an `autograd.Function` around the kernel         |
| compiled, traced, or on any other tensor   | `torch.ops.akd`, through PyTorch's dispatcher    |
| under `torch.func`, or in forward mode     | an `autograd.Function` around `torch.ops.akd`    |

The dispatcher takes several microseconds to reach Python, which is more than a small job takes.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, is_grad_enabled
from torch.autograd import forward_ad
from torch.compiler import is_dynamo_compiling

from akd._core import view_dlpack
from akd._errors import ArgumentError, DTypeError
from akd.torch._memory import NEW_TENSOR, as_operand, from_gpu, is_plain, to_dlpack

Layout = tuple[tuple[int, ...], tuple[torch.dtype, ...]]
"""The shape that all of an operator's results have, and the dtype of each."""
Out = Tensor | Sequence[Tensor] | None

_C: Any = torch._C
_has_function_mode = _C._is_torch_function_mode_enabled
_count_dispatch_modes = _C._len_torch_dispatch_stack
_has_transform = _C._are_functorch_transforms_active
_is_tracing = _C._is_tracing

_NEW_ON_CPU, _NEW_ON_GPU = (NEW_TENSOR, NEW_TENSOR), (None, None)
_LIBRARY = torch.library.Library("akd", "DEF")  # type: ignore[no-untyped-call]


@dataclass(frozen=True)
class Derivatives:
    """The methods of an `autograd.Function`."""

    setup_context: Callable[[Any, Any, Any], None]
    backward: Callable[..., Any]
    jvp: Callable[..., Any]


def is_eager() -> bool:
    """Whether nothing in PyTorch needs to see this thread's operators."""
    return not (
        is_dynamo_compiling()
        or _has_function_mode()
        or _count_dispatch_modes()
        or _has_transform()
        or _is_tracing()
        or forward_ad._current_level >= 0
    )


def check_dim(input: Tensor, dim: int) -> int:
    """Gives it counted from the front. A scalar is a row of one element."""
    rank = input.ndim or 1
    if not -rank <= dim < rank:
        raise IndexError(f"dim is {dim}, but must be from {-rank} to {rank - 1}")
    return dim % rank


def copy_out(out: Tensor, result: Tensor) -> Tensor:
    if out.dtype != result.dtype or out.device != result.device:
        raise RuntimeError(
            f"out is {out.dtype} on {out.device}, "
            f"but the result is {result.dtype} on {result.device}"
        )
    if (out.requires_grad or result.requires_grad) and is_grad_enabled():
        raise RuntimeError("an argument requires a gradient, which out would lose")
    if out.shape != result.shape:
        out.resize_(result.shape)
    return out.copy_(result)


def _eager_function(name: str, kernel: Callable[..., Any], derivatives: Derivatives) -> Any:
    setup_context = derivatives.setup_context

    def forward(context: Any, *arguments: Any) -> Any:
        results = kernel(arguments[0], arguments[1:])
        setup_context(context, arguments, results)
        return results

    methods = {"forward": staticmethod(forward), "backward": staticmethod(derivatives.backward)}
    function: Any = type(f"Akd{name.title()}", (torch.autograd.Function,), methods)
    # `Function.apply` adds only what `torch.func` needs, and half a microsecond.
    return super(torch.autograd.Function, function).apply


def _transformable_function(name: str, operator: Any, derivatives: Derivatives) -> Any:
    """`torch.library` has no forward mode, and its gradients do not serve `torch.func`."""
    methods = {"forward": lambda *arguments: operator(*arguments), **vars(derivatives)}
    members = {key: staticmethod(method) for key, method in methods.items()}
    function: Any = type(
        f"Akd{name.title()}", (torch.autograd.Function,), {**members, "generate_vmap_rule": True}
    )
    return function.apply


def register(
    schema: str,
    kernel: Callable[..., Any],
    fake: Callable[..., Any],
    backward: Callable[..., Any] | None = None,
) -> Any:
    """Adds an operator to `torch.ops.akd`. Its results are new, contiguous tensors."""
    name = _LIBRARY.define(schema, tags=(torch.Tag.pt2_compliant_tag,))  # type: ignore[no-untyped-call]
    operator = getattr(torch.ops.akd, name).default
    torch.library.register_kernel(operator, ("cpu", "cuda"), kernel, lib=_LIBRARY)
    torch.library.register_fake(operator, fake, lib=_LIBRARY)
    if backward:
        torch.library.register_autograd(operator, backward, lib=_LIBRARY)
    return operator


def _batch_rows(operator: Any) -> Callable[..., Any]:
    """The rule for `torch.vmap`, for an operator whose arguments start with `input` and `dim`."""

    def rule(_: Any, batch_dims: Any, input: Tensor, dim: int, *options: Any) -> Any:
        batch = input.movedim(batch_dims[0], 0)
        if batch.ndim > 1:
            return operator(batch, check_dim(batch[0], dim) + 1, *options), 0
        results = operator(batch[:, None], 1, *options)
        return (results[:, 0] if isinstance(results, Tensor) else [r[:, 0] for r in results]), 0

    return rule


def _make_kernel(describe: Callable[..., Layout], job: Callable[..., Any]) -> Callable[..., Any]:
    """The extension checks the arguments and makes the results, so it needs no layout."""

    def kernel(input: Tensor, options: Any) -> Any:
        try:
            if input.is_cuda:
                return from_gpu(job(_NEW_ON_GPU, as_operand(input), options), not input.ndim)
            return job(_NEW_ON_CPU, view_dlpack(to_dlpack(input)), options)
        except (ArgumentError, DTypeError) as error:
            refusal = error
        # Where PyTorch too would refuse it, this raises the type of error that PyTorch does.
        describe(input, *options)
        raise refusal

    return kernel


def _make_fake(describe: Callable[..., Layout]) -> Callable[..., Any]:
    def fake(input: Tensor, *options: Any) -> Any:
        shape, dtypes = describe(input, *options)
        results = [input.new_empty(shape, dtype=dtype) for dtype in dtypes]
        return tuple(results) if len(results) > 1 else results[0]

    return fake


def _can_write(outs: Sequence[Tensor], layout: Layout, input: Tensor) -> bool:
    """Whether a job can write its results straight to them."""
    shape, dtypes = layout
    if len(outs) != len(dtypes):
        raise TypeError(f"out has {len(outs)} tensors, but there are {len(dtypes)} results")
    for at, out in enumerate(outs):
        fits = is_plain(out) and out.dtype is dtypes[at] and out.shape == shape
        if not fits or out.requires_grad or out.is_cuda != input.is_cuda or not out.is_contiguous():
            return False
    return bool(shape)


def define(
    schema: str,
    describe: Callable[..., Layout],
    job: Callable[[Sequence[Any], Any, Any], Any],
    derivatives: Derivatives | None = None,
) -> Callable[..., Any]:
    """Registers an operator, and gives a function of `out`, its input, and its other arguments.

    Args:
        schema: As `torch.library` takes it. Only its first two arguments may be tensors.
        describe: Checks the arguments, which may be fake tensors, and gives the results' layout.
        job: Calls the extension, given its `out`s, its input, and a tuple of the other arguments.
        derivatives: None if the results are indices.
    """
    name, parameters = schema.split(")")[0].split("(")
    is_unary = parameters.count("Tensor") == 1
    kernel = _make_kernel(describe, job)
    operator = transformable = register(
        schema, lambda input, *options: kernel(input, options), _make_fake(describe)
    )
    if is_unary:
        torch.library.register_vmap(operator, _batch_rows(operator), lib=_LIBRARY)
    if derivatives:
        torch.library.register_autograd(
            operator, derivatives.backward, setup_context=derivatives.setup_context, lib=_LIBRARY
        )
        with_gradient = _eager_function(name, kernel, derivatives)
        transformable = _transformable_function(name, operator, derivatives)

    def dispatch(input: Tensor, options: Any) -> Any:
        if not isinstance(input, Tensor):
            raise TypeError(f"{name} takes a tensor, not a {type(input).__name__}")
        if not is_dynamo_compiling() and (_has_transform() or forward_ad._current_level >= 0):
            return transformable(input, *options)
        return operator(input, *options)

    def write(out: Any, is_direct: bool, input: Tensor, options: Any) -> Any:
        outs = (out,) if isinstance(out, Tensor) else out
        if is_direct and _can_write(outs, describe(input, *options), input):
            job(list(map(as_operand, outs)), as_operand(input), options)
            _C._increment_version(outs)
        elif isinstance(results := call(None, input, options), Tensor):
            copy_out(outs[0], results)
        else:
            for each, result in zip(outs, results, strict=True):
                copy_out(each, result)
        return out

    def call(out: Out, input: Tensor, options: tuple[Any, ...]) -> Any:
        is_direct = is_eager() and is_plain(input) and (is_unary or is_plain(options[0]))
        needs_gradient = (
            is_direct
            and derivatives
            and (input.requires_grad or (not is_unary and options[0].requires_grad))
            and is_grad_enabled()
        )
        if out is not None:
            return write(out, is_direct and not needs_gradient, input, options)
        if needs_gradient:
            return with_gradient(input, *options)
        return kernel(input, options) if is_direct else dispatch(input, options)

    return call
