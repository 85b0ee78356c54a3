"""akd.torch beside PyTorch's own functions, on CPU tensors, at equal threads."""

import importlib
import itertools
from collections.abc import Callable, Iterator
from typing import Any

from akd_bench import peers
from akd_bench.cases import Choices, show_size
from akd_bench.figures import Measure, Row, limit, recording
from akd_bench.race import Contender, Failure, race
from akd_bench.session import Session

SPEED = Measure("of PyTorch", target=3, holds_for_each=True)
UNTARGETED_SPEED = Measure("of PyTorch")
LAG = limit("behind PyTorch", "{:+.2f} µs", 2)
LARGE_FROM = 2**16
TIMED_ELEMENTS = 2**19
MOST_CALLS = 256

DTYPES = {"f32": "float32", "bf16": "bfloat16"}
SIZES = (2**4, 2**8, 2**12, 2**16, 2**18, 2**22)
ROW_LENGTH = 2**10
"""A large tensor is timed as one row, and as rows of this length."""

Call = Callable[[Any, Any], Any]
# Each takes a library and a tensor. Where ties could change indices, the values come first.
CALLS: dict[str, Call] = {
    "sort": lambda library, x: library.sort(x)[0],
    "topk": lambda library, x: library.topk(x, 10)[0],
    "argsort": lambda library, x: library.argsort(x, stable=True),
    "cumsum": lambda library, x: library.cumsum(x, -1),
    "quantile": lambda library, x: library.quantile(x, 0.9, -1),
    "searchsorted": lambda library, x: library.searchsorted(x, x),
}
TARGETED = ("sort", "topk")


def _calls(x: Any) -> int:
    return min(max(1, TIMED_ELEMENTS // int(x.numel())), MOST_CALLS)


def _contender(library: Any, call: Call, x: Any, is_backward: bool) -> Contender:
    torch, calls = peers.torch(), range(_calls(x))
    expected = call(torch, x)
    gradient = torch.ones_like(expected)
    answer: list[Any] = []

    def run() -> None:
        for _ in calls:
            result = call(library, x)
            by_x = torch.autograd.grad(result, x, gradient)[0] if is_backward else None
        answer[:] = result, by_x

    def is_right() -> bool:
        result, by_x = answer
        if is_backward and by_x.count_nonzero() != expected.numel():
            return False
        if call is not CALLS["cumsum"]:
            return bool(torch.allclose(result, expected, 1e-6))
        # PyTorch sums bf16 in f32, so its error is a share of the largest sum, not of each.
        error = torch.finfo(x.dtype).eps * expected.abs().max()
        return bool((result - expected).abs().max() <= error)

    is_peer = library is torch
    return Contender("torch" if is_peer else "akd", run, is_right, is_peer, answer.clear)


def _time(row: Row, name: str, x: Any, is_backward: bool) -> None:
    akd = importlib.import_module("akd")
    pair = [_contender(one, CALLS[name], x, is_backward) for one in (akd.torch, peers.torch())]
    try:
        row.seconds = {one.name: one.seconds / _calls(x) for one in race(pair, row.notes)}
    except akd.Error as error:
        raise Failure(f"akd failed: {error}") from error
    ours, theirs = row.seconds["akd"], row.seconds["torch"]
    if x.numel() < LARGE_FROM:
        row.figures[LAG] = (ours - theirs) * 1e6
    else:
        row.figures[SPEED if name in TARGETED else UNTARGETED_SPEED] = theirs / ours


def _jobs(name: str, size: int) -> Iterator[tuple[str, bool, bool]]:
    """Each one's title, whether its input requires a gradient, and whether that is computed."""
    if size < LARGE_FROM:
        yield f"{name}, below 2^16", False, False
        if name in (*TARGETED, "cumsum", "quantile"):
            yield f"{name}, below 2^16, requires_grad", True, False
    else:
        yield f"{name}, from 2^16", False, False
        if name in TARGETED:
            yield f"{name}, from 2^16, forward and backward", True, True


def functions(choices: Choices, session: Session) -> Iterator[Row]:
    if not (torch := peers.torch()):
        return
    torch.set_num_threads(importlib.import_module("akd").threads())
    random = torch.Generator().manual_seed(choices.seed)
    names = [name for name in CALLS if name in (choices.operations or CALLS)]
    types = [name for name in DTYPES if name in (choices.types or DTYPES)]
    for name, size, type_name in itertools.product(names, choices.sizes or SIZES, types):
        if name == "quantile" and type_name == "bf16":  # which PyTorch refuses
            continue
        x = torch.randn(size, generator=random).to(getattr(torch, DTYPES[type_name]))
        shapes = {"": x.sort().values if name == "searchsorted" else x}
        if size >= LARGE_FROM and size % ROW_LENGTH == 0 and name != "searchsorted":
            shapes[f" rows of {ROW_LENGTH}"] = x.view(-1, ROW_LENGTH)
        for (layout, tensor), (job, has_gradient, is_backward) in itertools.product(
            shapes.items(), _jobs(name, size)
        ):
            with recording(job, f"{type_name} {show_size(size)}{layout}") as row:
                _time(row, name, tensor.detach().requires_grad_(has_gradient), is_backward)
            yield row
