"""Nearest neighbours in a named array, beside faiss's flat index and NumPy.

Each contender is a process of its own, so that its threads can be set and its memory counted.
"""

import functools
import importlib
import importlib.util
import multiprocessing
import os
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

from akd_bench import real_inputs
from akd_bench.cases import Choices
from akd_bench.figures import Measure, Row, limit, recording
from akd_bench.inputs import Array
from akd_bench.race import Contender, Failure, race
from akd_bench.session import Session, running_daemon

VECTORS, DIMENSIONS, K = 500_000, 384, 10
MANY_QUERIES = 1000
CHECKED_QUERIES = 8
REAL = ("gpt2-weights", "minilm-sentences")
CROWD = 8
CROWD_SECONDS = 2
SHARES = (0.5, 0.1, 0.01)
CLIENTS = 16
MIXED_K = (1, 5, 10, 20, 50, 100, 10)
MIXED_ROUNDS = 4
# NumPy's scores for this many queries of 500,000 vectors take 500 MB.
NUMPY_BLOCK = 250
# OpenBLAS's threads spin for about half this long after a product.
SETTLING_SECONDS = 0.05

ONE = Measure("of the faster peer", target=2, holds_for_each=True)
MANY = Measure("of the faster peer", target=1.2, holds_for_each=True)
THROUGHPUT = Measure("of the peers' queries a second", target=4, holds_for_each=True)
MEMORY = limit("of their memory", "{:.2f}", 0.25)
MASKED = Measure("of faiss with a bitmap selector", target=2, holds_for_each=True)
MIXED = Measure("of their queries a second with equal ones", target=0.8, holds_for_each=True)


@dataclass(frozen=True)
class Wish:
    """What a client wants: k of a random share of the vectors."""

    k: int = K
    share: float = 1
    seed: int = 0


Search = Callable[[Array, Wish], Array]


@dataclass(frozen=True)
class Task:
    name: str
    path: Path
    queries: Array
    metric: str


@functools.cache
def _mask(wish: Wish, count: int) -> Array | None:
    return None if wish.share == 1 else np.random.default_rng(wish.seed).random(count) < wish.share


def _akd(task: Task, base: Array) -> Search:
    akd = importlib.import_module("akd")
    if not akd.arrays():
        akd.put("vectors", base)
    named = akd.get("vectors")

    def search(queries: Array, wish: Wish) -> Array:
        mask = _mask(wish, len(named))
        return np.asarray(akd.nearest(named, queries, wish.k, task.metric, mask)[1])

    return search


def _faiss(task: Task, base: Array) -> Search:
    faiss = importlib.import_module("faiss")
    index = (faiss.IndexFlatL2 if task.metric == "l2" else faiss.IndexFlatIP)(base.shape[1])
    index.add(base)

    @functools.cache
    def options(wish: Wish) -> Any:
        mask = _mask(wish, len(base))
        if mask is None:
            return None
        return faiss.SearchParameters(sel=faiss.IDSelectorBitmap(np.packbits(mask, None, "little")))

    return lambda queries, wish: np.asarray(index.search(queries, wish.k, params=options(wish))[1])


def _numpy(task: Task, mapped: Array) -> Search:
    base = np.array(mapped)
    half_squares = np.einsum("ij,ij->i", base, base) / 2

    def search(queries: Array, wish: Wish) -> Array:
        found = []
        for start in range(0, len(queries), NUMPY_BLOCK):
            for scores in queries[start : start + NUMPY_BLOCK] @ base.T:
                if task.metric == "l2":
                    scores -= half_squares
                best = np.argpartition(scores, -wish.k)[-wish.k :]
                found.append(best[np.argsort(-scores[best])])
        return np.array(found)

    return search


OPENERS = {"akd": _akd, "faiss": _faiss, "numpy": _numpy}
_opened: list[Search] = []


def _open(name: str, task: Task) -> int:
    _opened.append(OPENERS[name](task, np.load(task.path, mmap_mode="r")))
    return os.getpid()


def _answer(queries: Array, wish: Wish) -> tuple[float, Array]:
    start = time.perf_counter()
    found = _opened[0](queries, wish)
    return time.perf_counter() - start, found


def _keep_asking(queries: Array, wish: Wish, seconds: float) -> tuple[float, Array]:
    """Gives the queries answered each second, and the first answer."""
    start, found = time.perf_counter(), [_opened[0](queries[:1], wish)]
    while time.perf_counter() < start + seconds:
        found.append(_opened[0](queries[len(found) % len(queries)][None], wish))
    return len(found) / (time.perf_counter() - start), found[0]


def _start(
    stack: ExitStack, name: str, task: Task, threads: int, socket: str
) -> tuple[ProcessPoolExecutor, int]:
    settings = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), str(threads))
    with mock.patch.dict(os.environ, settings, AKD_SOCKET=socket):
        process = stack.enter_context(ProcessPoolExecutor(1, multiprocessing.get_context("spawn")))
        return process, process.submit(_open, name, task).result()


def _peer_names() -> list[str]:
    return [name for name in ("faiss", "numpy") if importlib.util.find_spec(name)]


Checker = Callable[[Array, int, Wish], bool]


def _checker(task: Task) -> Checker:
    """Its function judges the answers to the queries from some one on, against f64 scores."""
    base, queries = np.load(task.path, mmap_mode="r"), task.queries[:CHECKED_QUERIES]
    parts = []
    for block in np.array_split(base, len(base) // 10_000 + 1):
        wide = block.astype(np.float64)
        parts.append(queries @ wide.T - (task.metric == "l2") * (wide * wide).sum(axis=1) / 2)
    scores = np.hstack(parts)
    tolerance = 1e-5 * scores.std()

    def is_right(found: Array, first: int, wish: Wish) -> bool:
        mask, rows = _mask(wish, len(base)), scores[first : first + len(found)]
        # Padding has the index -1, and so the last of these.
        rows = np.pad(
            rows if mask is None else np.where(mask, rows, -np.inf),
            [(0, 0), (0, wish.k)],
            constant_values=-np.inf,
        )
        given = np.take_along_axis(rows, found[:CHECKED_QUERIES], axis=1)
        return bool(np.allclose(given, -np.sort(-rows)[:, : wish.k], rtol=0, atol=tolerance))

    return is_right


def _contender(
    name: str, process: ProcessPoolExecutor, queries: Array, wish: Wish, is_right: Checker
) -> Contender:
    latest: list[Array] = []

    def run() -> float:
        seconds, found = process.submit(_answer, queries, wish).result()
        latest[:] = [found]
        return seconds

    return Contender(
        name,
        run,
        lambda: is_right(latest[0], 0, wish),
        is_peer=name != "akd",
        before=lambda: time.sleep(SETTLING_SECONDS),
        times_itself=True,
    )


def _races(task: Task, threads: int, is_right: Checker) -> Iterator[Row]:
    cases = [("one query", "", 1, Wish(), ONE), ("many queries", "", MANY_QUERIES, Wish(), MANY)]
    cases += [("masked", f", keeping {share:.0%}", 1, Wish(K, share), MASKED) for share in SHARES]
    with running_daemon(threads) as daemon, ExitStack() as stack:
        names = ["akd", *_peer_names()]
        processes = {name: _start(stack, name, task, threads, daemon.socket)[0] for name in names}
        for job, detail, count, wish, measure in cases:
            with recording(f"nearest, {job}", task.name + detail) as row:
                field = [
                    _contender(name, process, task.queries[:count], wish, is_right)
                    for name, process in processes.items()
                    if name != "numpy" or measure is not MASKED
                ]
                row.seconds = {one.name: one.seconds for one in race(field, row.notes)}
                if theirs := [seconds for name, seconds in row.seconds.items() if name != "akd"]:
                    row.figures[measure] = min(theirs) / row.seconds["akd"]
                row.seconds["akd's first call"] = field[0].first_seconds
            yield row


def _proportional_bytes(pid: int) -> int:
    """Shared pages count once, in parts."""
    words = Path(f"/proc/{pid}/smaps_rollup").read_text().split()
    return int(words[words.index("Pss:") + 1]) * 1024


def _rate(
    crowd: Sequence[ProcessPoolExecutor],
    wishes: Sequence[Wish],
    task: Task,
    seconds: float,
    is_right: Checker,
) -> float:
    """The queries a second of all the processes together."""
    firsts = [number % CHECKED_QUERIES for number in range(len(crowd))]
    asking = [
        process.submit(_keep_asking, task.queries[first:], wish, seconds)
        for process, first, wish in zip(crowd, firsts, wishes, strict=True)
    ]
    rates, answers = zip(*(each.result() for each in asking), strict=True)
    if not all(map(is_right, answers, firsts, wishes)):
        raise Failure("one of the processes got a wrong answer")
    return float(sum(rates))


def _time_crowd(
    name: str, task: Task, threads: int, seconds: float, is_right: Checker
) -> tuple[float, int]:
    """Gives the queries a second, and the bytes of all the processes."""
    with running_daemon(threads) as daemon, ExitStack() as stack:
        started = [_start(stack, name, task, 1, daemon.socket) for _ in range(CROWD)]
        crowd, pids = zip(*started, strict=True)
        crowd[0].submit(_answer, task.queries[:1], Wish()).result()
        rate = _rate(crowd, [Wish()] * CROWD, task, seconds, is_right)
        return rate, sum(map(_proportional_bytes, [*pids, *[daemon.pid] * (name == "akd")]))


def _crowd(task: Task, threads: int, effort: float, is_right: Checker) -> Row:
    with recording(f"nearest, {CROWD} processes", task.name) as row:
        peer, seconds = _peer_names()[0], CROWD_SECONDS * effort
        ours, theirs = (
            _time_crowd(name, task, threads, seconds, is_right) for name in ("akd", peer)
        )
        row.seconds = {"akd": 1 / ours[0], peer: 1 / theirs[0]}
        row.figures = {THROUGHPUT: ours[0] / theirs[0], MEMORY: ours[1] / theirs[1]}
    return row


def _mixed_crowd(task: Task, threads: int, effort: float, is_right: Checker) -> Row:
    """The equal clients all have the first of the shares."""
    wishes = {
        "equal": [Wish(K, SHARES[0])] * CLIENTS,
        "akd": [
            Wish(MIXED_K[number % len(MIXED_K)], (*SHARES, 1)[number % (len(SHARES) + 1)], number)
            for number in range(CLIENTS)
        ],
    }
    with (
        recording(f"nearest, {CLIENTS} clients with their own k and mask", task.name) as row,
        running_daemon(threads) as daemon,
        ExitStack() as stack,
    ):
        crowd = [_start(stack, "akd", task, 1, daemon.socket)[0] for _ in range(CLIENTS)]
        seconds = CROWD_SECONDS * effort / MIXED_ROUNDS
        # The first round makes the masks and the coded copy.
        rounds = [
            [_rate(crowd, each, task, seconds, is_right) for each in wishes.values()]
            for _ in range(1 + MIXED_ROUNDS)
        ]
        row.seconds = dict(zip(wishes, (1 / np.median(rounds[1:], axis=0)).tolist(), strict=True))
        row.figures[MIXED] = row.seconds["equal"] / row.seconds["akd"]
    return row


def _vectors(choices: Choices) -> Iterator[tuple[str, Any]]:
    """The queries are the last rows of each."""
    random = np.random.default_rng(choices.seed)
    if not choices.inputs or "normal" in choices.inputs:
        for count in [size // DIMENSIONS + max(MIXED_K) for size in choices.sizes] or [VECTORS]:
            yield "normal", random.standard_normal((count + MANY_QUERIES, DIMENSIONS), np.float32)
    for name in REAL:
        wanted = name in choices.inputs if choices.inputs else not choices.sizes
        if wanted and real_inputs.path_of(name).exists():
            yield name, random.permutation(np.load(real_inputs.path_of(name)))


def nearest(choices: Choices, session: Session) -> Iterator[Row]:
    with tempfile.TemporaryDirectory(prefix="akd-bench-") as folder:
        path = Path(folder, "base.npy")
        for name, vectors in _vectors(choices):
            base, queries = vectors[:-MANY_QUERIES], vectors[-MANY_QUERIES:].copy()
            np.save(path, base)
            metric = "l2" if name == "gpt2-weights" else "ip"
            task = Task(f"{name} {len(base):,} x {base.shape[1]}, {metric}", path, queries, metric)
            is_right = _checker(task)
            yield from _races(task, session.threads, is_right)
            if name == "normal":
                yield _crowd(task, session.threads, choices.effort, is_right)
                yield _mixed_crowd(task, session.threads, choices.effort, is_right)
