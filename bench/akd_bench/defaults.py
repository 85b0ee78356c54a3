"""What a user gets with no settings and no daemon: ordinary arrays, new results, a new process."""

import importlib
import json
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from akd_bench import command_line, native, newcomer, real_inputs
from akd_bench.cases import Choices
from akd_bench.figures import Measure, Row, limit, recording
from akd_bench.race import Contender, Failure, race
from akd_bench.session import Session

SIZE = 10_000_000
PROCESSES = 5
JOBS = {
    "sort": ("f4", "i4", "f8", "i8"),
    "argsort": ("f4", "f8"),
    "top-100": ("f4", "f8"),
    "sum": ("f4", "f8"),
}
SORT_TARGETS = {4: 2.5, 8: 3.5}
"""By the bytes in an element."""
CORES = Measure("cores busy", "{:.1f}")
THEIR_PEAK = Measure("NumPy's peak")

CROWD_PER_CORE = 3
CROWD_SIZES = (2**18, 2**20, 2**23)
CROWD_TURNS = 6
CROWD_SECONDS = 0.7
CROWD_THROUGHPUT = Measure("of the sorts with one thread each", "{:.0%}", 0.95, holds_for_each=True)


def _no_daemon(folder: str) -> dict[str, str]:
    return {"AKD_SOCKET": "", "XDG_RUNTIME_DIR": folder}


def _new_process(library: str, job: str, file: Path, folder: str) -> Any:
    command = [sys.executable, newcomer.__file__, library, job, str(file)]
    # The script's own folder would hide modules of Python's.
    environment = {**os.environ, **_no_daemon(folder), "PYTHONSAFEPATH": "1"}
    ended = subprocess.run(command, capture_output=True, text=True, env=environment, check=False)
    if ended.returncode:
        raise Failure(f"{library} failed: {ended.stderr.strip()}")
    if not (report := json.loads(ended.stdout))["right"]:
        raise Failure(f"{library} gave a wrong answer")
    return report


def _time_newcomers(row: Row, job: str, file: Path, folder: str, processes: int) -> None:
    """The figure is that of the worst of the first calls, each against NumPy's same call."""
    reports: dict[str, list[Any]] = {"akd": [], "numpy": []}
    for _ in range(processes):
        for library, found in reports.items():
            found.append(_new_process(library, job, file, folder))

    def median(library: str, name: str) -> Any:
        return np.median([report[name] for report in reports[library]], axis=0)

    ours, theirs = median("akd", "seconds"), median("numpy", "seconds")
    row.seconds = {f"akd's call {at + 1}": float(seconds) for at, seconds in enumerate(ours)}
    row.seconds["numpy"] = float(np.median(theirs))
    target = SORT_TARGETS[np.load(file, "r").itemsize] if job == "sort" else None
    speed = Measure("of NumPy, at worst", target=target, holds_for_each=True)
    row.figures[speed] = float(min(theirs / ours))
    row.figures[CORES] = float(median("akd", "cores"))
    row.figures[limit("peak / array", "{:.2f}x", target and 2.25)] = float(median("akd", "peak"))
    row.figures[THEIR_PEAK] = float(median("numpy", "peak"))


def first_calls(choices: Choices, _: Session) -> Iterator[Row]:
    generator = np.random.default_rng(choices.seed)
    size = max((choices.sizes or [SIZE])[0], newcomer.K)
    processes = max(1, round(PROCESSES * choices.effort))
    with tempfile.TemporaryDirectory(prefix="akd-bench-") as folder:
        file = Path(folder, "x.npy")
        for job, codes in JOBS.items():
            for code in codes[: max(1, round(len(codes) * choices.effort))]:
                dtype = np.dtype(code)
                if dtype.kind == "f":
                    np.save(file, generator.standard_normal(size).astype(dtype))
                else:
                    np.save(file, generator.integers(0, np.iinfo(dtype).max, size, dtype))
                with recording(f"{job} {dtype}", f"{job} {size:,} {dtype}") as row:
                    _time_newcomers(row, job, file, folder, processes)
                yield row


def _time_akctl(row: Row, job: str, file: Path, folder: str) -> None:
    words, expression = {
        "sort": ("sort", "np.sort(x)"),
        "top-100": ("topk -k 100", "np.sort(np.partition(x, -100)[-100:])[::-1]"),
        "sum": ("reduce sum", "x.sum()"),
    }[job]
    log, x = Path(folder, "log"), np.load(file, "r").ravel()
    akctl = native.program("akctl"), *words.split(), file, "-o", "ours.npy"
    script = "import sys, numpy as np; x = np.load(sys.argv[1], 'r').ravel(); "
    script += f"np.save('theirs', {expression})"
    ours = Contender(
        "akctl",
        command_line.command(log, *akctl, **_no_daemon(folder)),
        lambda: newcomer.is_answer(job, x, np.load(log.with_name("ours.npy"))),
        is_peer=False,
    )
    theirs = Contender(
        "a NumPy script", command_line.command(log, sys.executable, "-c", script, file)
    )
    row.seconds = {one.name: one.seconds for one in race([ours, theirs], row.notes)}
    if theirs.name in row.seconds:
        row.figures[Measure("of the script")] = theirs.seconds / ours.seconds


def embeddings(choices: Choices, _: Session) -> Iterator[Row]:
    """GPT-2's 38.6 million token embeddings."""
    file = real_inputs.path_of("gpt2-weights")
    if choices.sizes or not file.exists():
        return
    jobs = ("sort", "top-100", "sum")
    with tempfile.TemporaryDirectory(prefix="akd-bench-") as folder:
        for job in jobs:
            with recording(f"{job} of embeddings", f"{job} GPT-2's embeddings") as row:
                _time_newcomers(row, job, file, folder, 3)
            yield row
        for job in jobs:
            with recording(f"akctl {job}", f"akctl: {job} GPT-2's embeddings") as row:
                _time_akctl(row, job, file, folder)
            yield row


def _sort_in_turns(size: int, seed: int, seconds: float, barrier: Any) -> list[float]:
    """Sorts a second in each turn. Even turns have the default threads, and odd ones one."""
    akd = importlib.import_module("akd")
    x = np.random.default_rng(seed).random(size)
    rates = []
    for turn in range(2 * CROWD_TURNS):
        akd.set_threads(1 if turn % 2 else None)
        barrier.wait()
        end, done = time.monotonic() + seconds, 0.0
        while (start := time.monotonic()) < end:
            akd.sort(x)
            done += min(1, (end - start) / (time.monotonic() - start))
        rates.append(done / seconds)
    return rates


def crowd(choices: Choices, _: Session) -> Iterator[Row]:
    count = CROWD_PER_CORE * len(os.sched_getaffinity(0))
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, context.Pool(count) as pool:
        for size in choices.sizes or CROWD_SIZES:
            turn = CROWD_SECONDS * min(choices.effort, 1), manager.Barrier(count)
            each = [(size, choices.seed + number, *turn) for number in range(count)]
            rates = np.sum(pool.starmap(_sort_in_turns, each, 1), axis=0).tolist()
            usual, alone = statistics.median(rates[::2]), statistics.median(rates[1::2])
            with recording("many processes", f"{count} processes sort {size:,} float64") as row:
                row.seconds = {"akd": 1 / usual, "one thread each": 1 / alone}
                row.figures[CROWD_THROUGHPUT] = usual / alone
            yield row


PARTS = (first_calls, embeddings, crowd)
