"""The jobs that are timed on a GPU, in a process of their own that may crash or hang."""

import multiprocessing
import sys
import time
import traceback
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from multiprocessing.connection import Connection
from typing import Any

import numpy as np

from akd_bench.cases import REDUCTIONS, Case
from akd_bench.figures import Measure, Row, recording
from akd_bench.gpu.rivals import Device, Rivals
from akd_bench.inputs import DTYPES
from akd_bench.problem import Problem
from akd_bench.race import Contender, race
from akd_bench.session import Session

HUNG_SECONDS = 70
"""Past the time after which akd's own first call gives up."""
COPY_BYTES = 2**30
ROOM_FACTOR = 10
"""A job's input fits this many times in a device that has room for it and its peers."""
FALLBACKS = (("cub", "torch"), ("torch",), ("cub",), ())
"""The peers to go on with, after each crash or hang."""


@dataclass(frozen=True)
class Trial:
    job: str
    case: Case
    cub_target: float | None = None
    torch_target: float | None = None
    end_to_end: bool = False


@dataclass
class Timing:
    row: Row
    kernels: list[tuple[str, int, float]] = field(default_factory=list)
    """Each one's name, launches and seconds."""
    copy_seconds: float | None = None
    """For the device to copy the job's input, at its copy bandwidth."""
    copy_bandwidth: float | None = None


def _sorts(size: int, name: str) -> list[Trial]:
    return [
        Trial("sort, 32-bit", Case("sort", "f32" if name == "normal" else "i32", name, size), 1.2),
        Trial("sort, 64-bit", Case("sort", "i64", name, size), 2),
        Trial("argsort, 32-bit", Case("argsort", "f32", name, size), 1.4),
    ]


def _topk(size: int, *ks: int, name: str = "uniform") -> list[Trial]:
    return [Trial("top-k, one row", Case("topk", "f32", name, size, k=k), 2, 5) for k in ks]


def _rows(operation: str, rows: int, length: int, k: int = 0) -> Trial:
    case = Case(operation, "f32", "normal", rows * length, "rows", length, k)
    return Trial("top-k, rows" if k else "sort, rows", case, 2, 5 if k else 2)


RADIK_KS = (16, 64, 256, 1024, 4096)
# One of each kind comes first, in case time runs out.
TRIALS = (
    *_sorts(2**26, "uniform"),
    *_topk(2**27, 256),
    *(Trial("reduce", Case(name, size=2**27), 0.95) for name in ("sum", "max")),
    Trial("scan", Case("scan", "f32", "normal", 2**26), 0.9),
    *(_rows("sort", 2**24 // length, length) for length in (32, 1024, 2**14)),
    _rows("topk", 64, 50257, 50),
    _rows("topk", 64, 9295, 2048),
    _rows("topk", 2**14, 1024, 16),
    *(
        Trial(f"{case.operation}, end to end", case, torch_target=2, end_to_end=True)
        for case in (
            Case("sort", size=2**26),
            Case("topk", size=2**26, k=256),
            Case("sum", size=2**26),
        )
    ),
    *_sorts(2**20, "uniform"),
    *_sorts(2**24, "normal"),
    *_sorts(2**24, "zipf"),
    *(trial for name in ("sorted", "few-distinct") for trial in _topk(2**25, 256, name=name)),
    Trial("reduce", Case("sum", size=2**22), 0.95),
    *(trial for power in range(21, 30, 2) for trial in _topk(2**power, *RADIK_KS)),
)


def trials_for(device: Device, operations: Sequence[str], largest: int) -> list[Trial]:
    """Those that fit the device. One that is over `largest` is cut down to it."""
    fitting: dict[tuple[str, Case], Trial] = {}
    for trial in TRIALS:
        case = replace(trial.case, size=min(trial.case.size, largest))
        has_room = case.size * DTYPES[case.type].itemsize * ROOM_FACTOR <= device.memory_bytes
        if (
            has_room
            and ("reduce" if case.operation in REDUCTIONS else case.operation) in operations
        ):
            fitting.setdefault((trial.job, case), replace(trial, case=case))
    return list(fitting.values())


def _race(trial: Trial, problem: Problem, device: str, rivals: Rivals, timing: Timing) -> None:
    row = timing.row
    with problem.session.resident(device) as resident:
        contenders: list[Contender | None]
        if trial.end_to_end:
            akd = problem.akd(device, index_size=4)
            contenders = [akd, problem.akd(device, "akd on ordinary arrays", np.copy, 4)]
        else:
            akd = problem.akd(device, place=resident, index_size=4)
            contenders = [akd, rivals.cub_call(problem)]
        contenders.append(rivals.pytorch(problem, with_copies=trial.end_to_end))
        # akd has a context of its own, and no timed run should pay for the switch.
        finishers = race([replace(one, before=one.run) for one in contenders if one], row.notes)
        problem.wants_cost = True
        akd.run()
    kernels = problem.cost.kernels[: problem.cost.kernel_count]
    timing.kernels = [(one.name.decode(), one.launches, one.us / 1e6) for one in kernels]
    row.seconds = {one.name: one.seconds for one in finishers}
    for name, target in (("cub", trial.cub_target), ("torch", trial.torch_target)):
        if name in row.seconds:
            row.figures[Measure(f"of {name}", target=target)] = (
                row.seconds[name] / row.seconds["akd"]
            )
    if kernels:
        row.seconds["akd's kernels"] = sum(seconds for _, _, seconds in timing.kernels)


def _time_trials(
    socket: str, device: Device, trials: list[Trial], wanted: Sequence[str]
) -> Iterator[Timing]:
    rivals = Rivals(device, wanted)
    largest = max(trial.case.size for trial in trials)
    bandwidth = rivals.copy_bandwidth(min(COPY_BYTES, 4 * largest, device.memory_bytes // 8))
    with Session(socket) as session:
        for trial in trials:
            with recording(trial.job, trial.case) as row:
                timing = Timing(row, copy_bandwidth=bandwidth)
                problem = Problem(trial.case, session, seed=1)
                timing.copy_seconds = bandwidth and 2 * problem.input.nbytes / bandwidth
                _race(trial, problem, device.id, rivals, timing)
            yield timing
            rivals.release()


def _serve(results: Connection, *arguments: Any) -> None:
    try:
        for timing in _time_trials(*arguments):
            results.send(timing)
    except Exception:  # for the report, since nobody may be watching the terminal
        results.send(traceback.format_exc())
        sys.exit(1)


def time_device(
    socket: str, device: Device, trials: Sequence[Trial], deadline: float
) -> Iterator[Timing | str]:
    """Gives each timing as it comes, and a sentence for whatever else happens."""
    spawn, left, breakdowns = multiprocessing.get_context("spawn"), list(trials), 0
    while left and time.monotonic() < deadline:
        wanted = FALLBACKS[min(breakdowns, len(FALLBACKS) - 1)]
        results, sender = spawn.Pipe(duplex=False)
        process = spawn.Process(target=_serve, args=(sender, socket, device, left, wanted))
        process.start()
        sender.close()
        try:
            while left and results.poll(max(0, min(HUNG_SECONDS, deadline - time.monotonic()))):
                yield (result := results.recv())
                if isinstance(result, Timing):
                    left.pop(0)
        except EOFError:
            process.join(1)
        finally:
            ending = "hung" if process.is_alive() else f"ended with status {process.exitcode}"
            process.kill()
            process.join(1)
        if not left or time.monotonic() >= deadline:
            break
        breakdowns += 1
        if wanted:
            yield f"With {' and '.join(wanted)}, the timing process {ending} at {left[0].case}."
        else:
            trial = left.pop(0)
            yield Timing(Row(trial.job, str(trial.case), error=f"the timing process {ending}"))
    if left:
        yield f"Time ran out with {len(left)} jobs left, from {left[0].case}."
