"""PyTorch and CUB on the device that akd is using. Each is timed until it has finished."""

import functools
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from akd_bench import native, peers
from akd_bench.inputs import Array
from akd_bench.problem import Problem
from akd_bench.race import Contender, Failure

COPIES = 10


@dataclass(frozen=True)
class Device:
    id: str
    name: str
    emulated: bool
    memory_bytes: int


class Rivals:
    def __init__(self, device: Device, wanted: Collection[str]) -> None:
        driver, _, number = device.id.partition(":")
        self.number = int(number or 0)
        self.cub = native.cub() if "cub" in wanted and driver == "cuda" else None
        is_comparable = device.emulated or driver in ("cuda", "hip")
        self.torch: Any = peers.torch() if "torch" in wanted and is_comparable else None
        # PyTorch calls AMD's cards "cuda" too. Its CPU stands in for an emulated GPU.
        self.place = "cpu" if device.emulated else f"cuda:{self.number}"
        if self.torch and not device.emulated:
            built_for = "hip" if self.torch.version.hip else "cuda"
            if driver != built_for or self.number >= self.torch.cuda.device_count():
                self.torch = None

    def release(self) -> None:
        """Raises if a peer has wrecked the context that both use, which takes a new process."""
        if self.cub:
            self.cub.bench_cub_unload()
        if self.torch and self.place != "cpu":
            self._finish()
            self.torch.cuda.empty_cache()

    def _finish(self) -> None:
        if self.place != "cpu":
            self.torch.cuda.synchronize(self.place)

    def copy_bandwidth(self, size: int) -> float | None:
        """Bytes read and written in a second, by a copy within the device's memory."""
        if self.cub and (seconds := self.cub.bench_cub_copy(self.number, size, COPIES)) > 0:
            return float(2 * size * COPIES / seconds)
        if not self.torch:
            return None
        source = self.torch.ones(size // 4, device=self.place)
        target = source.clone()
        self._finish()
        start = time.perf_counter()
        for _ in range(COPIES):
            target.copy_(source)
        self._finish()
        return 2 * size * COPIES / (time.perf_counter() - start)

    def _torch_call(self, problem: Problem) -> Callable[[Any], tuple[Any, Any]]:
        """The function gives the values and the indices that the job wants."""
        torch, case = self.torch, problem.case
        if case.operation == "sort":
            return lambda x: (torch.sort(x).values, None)
        if case.operation == "argsort":
            return lambda x: (None, torch.argsort(x, stable=True))
        if case.operation == "topk":
            return lambda x: tuple(torch.topk(x, case.kept))
        if case.operation == "scan":
            return lambda x: (torch.cumsum(x, -1), None)
        reduction = {"sum": torch.sum, "max": torch.amax}[case.operation]
        return lambda x: (reduction(x, dim=-1), None)

    def pytorch(self, problem: Problem, with_copies: bool) -> Contender | None:
        if not self.torch:
            return None
        call, answer = self._torch_call(problem), [None, None]
        host = self.torch.from_numpy(problem.input if problem.case.rows == 1 else problem.matrix)
        # On first use, so that the race sees a failure as this peer's.
        resident = functools.cache(lambda: host.to(self.place))

        def run() -> None:
            answer[:] = call(host.to(self.place) if with_copies else resident())
            if with_copies:
                answer[:] = _on_host(answer)
            self._finish()

        def is_right() -> bool:
            values, indices = (x if x is None else x.numpy().reshape(-1) for x in _on_host(answer))
            return problem.is_answer(values, indices, peer=True)

        return Contender("torch", run, is_right)

    def cub_call(self, problem: Problem) -> Contender | None:
        values, indices = problem.outputs(problem.session.private, index_size=4)
        cub, job = self.cub, problem.job(values, indices)
        if not cub or not cub.bench_cub_load(self.number, job):
            return None

        def is_right() -> bool:
            _check(cub.bench_cub_fetch(job))
            if problem.case.k and values is not None and indices is not None:
                order: Array = np.argsort(values)[::-1]  # its top k are in no order
                return problem.is_answer(values[order], indices[order], peer=True)
            return problem.is_answer(values, indices, peer=True)

        return Contender("cub", lambda: _check(cub.bench_cub_run()), is_right)


def _on_host(tensors: list[Any]) -> list[Any]:
    return [tensor if tensor is None else tensor.cpu() for tensor in tensors]


def _check(error: bytes | None) -> None:
    if error:
        raise Failure(error.decode(errors="replace"))
