"""Jobs on arrays that are on the card already, in this process and on its own streams.

`python -m akd_bench.gpu.stream_tests NAME DEVICE LARGEST` runs one, with arrays of at most LARGEST
elements. It prints what passed, or why it was not run, or raises.
"""

import ctypes
import functools
import statistics
import sys
import time
from collections.abc import Callable
from ctypes import byref, c_char_p, c_int64, c_size_t, c_void_p
from typing import Any

import akd

from akd_bench import native, peers
from akd_bench.race import Failure
from akd_bench.report import show_seconds

SUITE_CASES, SUITE_LENGTH = 300, 70_000
VOCABULARY, BATCH, K = 128_256, 64, 50
LONG_ROW = 2**24
ROUNDS, CALLS = 7, 10


class StreamOptions(ctypes.Structure):
    _fields_ = (("size", c_size_t), ("device", c_char_p), ("stream_and_allocator", c_void_p * 4))


class SelfTestArguments(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("device", c_char_p),
        *((name, c_int64) for name in ("seed", "cases", "max_length")),
        ("only_and_callbacks", c_void_p * 4),
    )


def device_pointers(device: str, largest: int) -> str:
    """The seeded suite, through a stream client of libakd's."""
    library, client, passed = native.library(), c_void_p(), c_int64()
    options = StreamOptions(ctypes.sizeof(StreamOptions), device.encode())
    cases, length = min(SUITE_CASES, largest), min(SUITE_LENGTH, largest)
    arguments = SelfTestArguments(ctypes.sizeof(SelfTestArguments), None, 0, cases, length)
    if library.akd_connect_stream(byref(options), byref(client)):
        if "could not make a context" in native.last_error():
            return f"not run, since the card admits one process: {native.last_error()}"
        raise Failure(native.last_error())
    if library.akd_selftest(client, byref(arguments), byref(passed)):
        raise Failure(native.last_error())
    library.akd_close(client)
    return f"all {passed.value} cases passed"


def require_order(torch: Any, what: str, x: Any, values: Any, indices: Any) -> None:
    """They must begin the stable, descending order of each row."""
    right, k = torch.sort(x, descending=True, stable=True), values.shape[-1]
    if not (values.device == x.device and torch.equal(values, right.values[..., :k])):
        raise Failure(f"the values of {what} are not PyTorch's")
    if not torch.equal(indices, right.indices[..., :k]):
        raise Failure(f"the indices of {what} are not PyTorch's")


def check_tensors(torch: Any, logits: Any) -> None:
    """On a side stream, with no wait between PyTorch's work and akd's."""
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        for dtype in torch.bfloat16, torch.float16, torch.float32, torch.int64:
            whole = (logits * 100).to(dtype)
            for name, x in ("rows", whole), ("a view", whole[1:, 3::2]), ("columns", whole.T[:9]):
                what = f"{name} of {dtype}"
                require_order(torch, f"top-k of {what}", x, *akd.topk(x, min(K, x.shape[-1])))
                in_order = akd.sort(x, descending=True), akd.argsort(x, descending=True)
                require_order(torch, f"a sort of {what}", x, *in_order)
    torch.cuda.synchronize()


def check_fault(torch: Any) -> None:
    large = torch.full((4,), 2**62, device="cuda")
    akd.sum(large)
    try:
        akd.synchronize(large)
    except akd.OverflowError:
        return
    raise Failure("a sum that overflowed was not reported")


def capture(torch: Any, call: Callable[[], Any]) -> tuple[Any, Any]:
    """Gives the graph, and the results that its replays write."""
    call()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        results = call()
    return graph, results


def check_graph(torch: Any, logits: Any) -> None:
    x = logits.clone()
    graph, (best, *in_order) = capture(
        torch,
        lambda: (akd.topk(x, K), akd.sort(x, descending=True), akd.argsort(x, descending=True)),
    )
    for _ in range(3):
        x.normal_()
        graph.replay()
        require_order(torch, "a replayed top-k", x, *best)
        require_order(torch, "a replayed sort", x, *in_order)


def check_sampler(torch: Any, logits: Any) -> str:
    """A replayed graph must draw the CPU's tokens at each step."""
    seeds, step = torch.arange(BATCH, device="cuda"), torch.tensor(0, device="cuda")
    sample = functools.partial(akd.sample, top_k=K, top_p=0.9)
    graph, tokens = capture(torch, lambda: sample(logits, seed=seeds, step=step))
    for number in range(3):
        step.fill_(number)
        graph.replay()
        if tokens.tolist() != sample(logits.cpu(), seed=seeds.cpu(), step=number).tolist():
            raise Failure(f"the tokens of step {number} are not the CPU's")
    seconds = show_seconds(median_seconds(torch, graph.replay))
    return f"sample of the same rows: akd {seconds} in a graph"


def median_seconds(torch: Any, call: Callable[[], object]) -> float:
    rounds = []
    for _ in range(1 + ROUNDS):
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(CALLS):
            call()
        torch.cuda.synchronize()
        rounds.append((time.perf_counter() - start) / CALLS)
    return statistics.median(rounds[1:])


def race(torch: Any, name: str, x: Any, *arguments: int) -> str:
    """PyTorch's sort also gives the indices, which akd's does not."""
    times = []
    for library in akd, torch:
        call = functools.partial(getattr(library, name), x, *arguments)
        called, replayed = call, capture(torch, call)[0].replay
        seconds = [show_seconds(median_seconds(torch, each)) for each in (called, replayed)]
        times.append(f"{library.__name__} {seconds[0]} ({seconds[1]} in a graph)")
    return f"{name} of {' x '.join(map(str, x.shape))} {x.dtype}: {', '.join(times)}"


def pytorch_tensors(device: str, largest: int) -> str:
    driver, _, number = device.partition(":")
    if not (torch := peers.torch()):
        return "not run, since PyTorch is not installed"
    try:
        torch.cuda.set_device(int(number))
        torch.manual_seed(6)
        logits = torch.randn(BATCH, max(2 * K, min(VOCABULARY, largest // BATCH)), device="cuda")
    except (AssertionError, AttributeError, RuntimeError) as error:
        return f"not run, since PyTorch cannot use the card: {str(error).splitlines()[0]}"
    if driver != ("hip" if torch.version.hip else "cuda"):
        return f"not run, since PyTorch is not built for {driver}"
    check_tensors(torch, logits)
    check_fault(torch)
    check_graph(torch, logits)
    row = torch.randn(max(K, min(LONG_ROW, largest)), device="cuda")
    inputs = logits.bfloat16(), row
    times = [race(torch, "topk", x, K) for x in inputs] + [race(torch, "sort", x) for x in inputs]
    times.insert(1, check_sampler(torch, inputs[0]))
    return "; ".join(["tensors, views, a fault, graphs and the sampler are right", *times])


TESTS: dict[str, Callable[[str, int], str]] = {"stream": device_pointers, "torch": pytorch_tensors}
"""By the name that --operation gives them."""


def main(name: str, device: str, largest: str) -> None:
    if device.startswith(("cuda", "hip")):
        print(TESTS[name](device, int(largest)))
    else:
        print("not run, since only CUDA and HIP have streams")


if __name__ == "__main__":
    main(*sys.argv[1:])
