"""How long a small job waits beside each operation: cold, warm, and with another process busy."""

import ctypes
import importlib
import multiprocessing
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, nullcontext, suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np

from akd_bench import native
from akd_bench.cases import Choices
from akd_bench.daemon_table import busy_process
from akd_bench.figures import Row, limit, recording
from akd_bench.inputs import Array
from akd_bench.race import Failure
from akd_bench.session import Session, running_daemon

ELEMENTS = 2**24
WIDTH = 256
# The daemon's loop runs a sum of so many i32 itself, in about 50 µs. It leaves the longer one to
# its threads, so that is the one which shows the wait for other jobs' steps.
SMALL, QUEUED = 3 * 2**17, 3 * 2**18
GAP_SECONDS = 3e-4
WARM_SECONDS = 0.3
# A first call can be over in milliseconds, so it takes several daemons to sample it.
DAEMONS = 3
MAX_TRIPS = 2**18
LONGEST_SECONDS = 600
# This process may have a client already, and a child of fork() would keep its socket.
SPAWN = multiprocessing.get_context("spawn")

QUEUED_COLD = limit("p99 in the queue, cold", "{:.2f} ms", 1)
QUEUED_WARM = limit("p99 in the queue, warm", "{:.2f} ms", 1)
WHOLE = limit("whole p99", "{:.2f} ms", 1)
WHOLE_BUSY = limit("whole p99, with a busy process", "{:.2f} ms", 2)

# Each is a call on x, random f32 in shared memory; on m, the same as a named matrix; and on i, as
# many random indices.
Bulk = Callable[[Any, Array, Array, Array], object]
OPERATIONS: dict[str, Bulk] = {
    "sort": lambda akd, x, m, i: akd.sort(x),
    "argsort": lambda akd, x, m, i: akd.argsort(x),
    "sort-by-key": lambda akd, x, m, i: akd.sort_by_key(x, i),
    "lexsort": lambda akd, x, m, i: akd.lexsort([x, i]),
    "topk": lambda akd, x, m, i: akd.topk(x, x.size // 100),
    "sum": lambda akd, x, m, i: akd.sum(x),
    "scan": lambda akd, x, m, i: akd.cumulative_sum(x),
    "searchsorted": lambda akd, x, m, i: akd.searchsorted(x, x[: x.size // 8]),
    "take": lambda akd, x, m, i: akd.take(x, i),
    "take-along": lambda akd, x, m, i: akd.take_along_axis(x, i),
    "runs": lambda akd, x, m, i: akd.runs(x),
    "quantile": lambda akd, x, m, i: akd.quantile(x, [0.1, 0.5, 0.9]),
    "var": lambda akd, x, m, i: akd.var(x),
    "histogram": lambda akd, x, m, i: akd.histogram(x, 1000),
    "rank": lambda akd, x, m, i: akd.rank(x),
    "unique": lambda akd, x, m, i: akd.unique(i, return_counts=True),
    "isin": lambda akd, x, m, i: akd.isin(i, i[: i.size // 100]),
    "sum by groups": lambda akd, x, m, i: akd.sum(x, by=i),
    "map": lambda akd, x, m, i: akd.map("tanh(sin(x) ** 1.5 + log1p(exp(x)))", x=x),
    "mapreduce": lambda akd, x, m, i: akd.mapreduce("exp(x) * x", "sum", x=x),
    "matmul": lambda akd, x, m, i: akd.matmul(m, m[:WIDTH]),
    "sample": lambda akd, x, m, i: akd.sample(x.reshape(WIDTH, -1), top_p=0.9, seed=1),
    "nearest, 500 queries": lambda akd, x, m, i: akd.nearest(m, m[:500], 10),
    "nearest, k = 5,000": lambda akd, x, m, i: akd.nearest(m, m[:8], min(5000, len(m))),
}


@dataclass(frozen=True)
class Trips:
    """The small jobs that ran beside one client's calls. Times are in seconds."""

    whole: Array
    queued: Array
    is_cold: Array


def _call_as_told(pipe: Connection, stop: ctypes.c_bool, socket: str, choices: Choices) -> None:
    """The other client. It answers an order with the times that its first call began and ended."""
    os.environ.update(AKD_SOCKET=socket, AKD_DEVICE="cpu")
    size = max(max(choices.sizes, default=ELEMENTS) // WIDTH, WIDTH) * WIDTH
    try:
        akd = importlib.import_module("akd")
        random = np.random.default_rng(choices.seed)
        keys = akd.share(random.random(size, np.float32))
        indices = akd.share(random.integers(size, size=size, dtype=np.int32))
        while True:
            name, seconds = pipe.recv()
            akd.put("m", keys.reshape(-1, WIDTH))
            inputs = akd, keys, akd.get("m"), indices
            pipe.send(None)
            pipe.recv()
            start = time.monotonic()
            OPERATIONS[name](*inputs)
            end = time.monotonic()
            while time.monotonic() < end + seconds:
                OPERATIONS[name](*inputs)
            stop.value = True
            pipe.send((start, end))
    finally:
        stop.value = True


class Neighbour:
    """A process that calls an operation again and again, each time on a daemon that is new."""

    def __init__(self, choices: Choices, stack: ExitStack) -> None:
        self._threads = choices.threads
        self._link = Path(stack.enter_context(tempfile.TemporaryDirectory()), "akd.sock")
        self._stop = SPAWN.RawValue(ctypes.c_bool)
        self._pipe, far = SPAWN.Pipe()
        process = SPAWN.Process(
            target=_call_as_told, args=(far, self._stop, str(self._link), choices)
        )
        process.start()
        far.close()
        stack.callback(process.join)
        stack.callback(process.kill)

    def _receive(self) -> Any:
        try:
            return self._pipe.recv()
        except EOFError:
            raise Failure("the large job failed") from None

    def trips_beside(self, name: str, seconds: float, length: int, busy: bool = False) -> Trips:
        starts, whole, queued = np.empty((3, MAX_TRIPS))
        stop = ctypes.addressof(self._stop)
        bystander = native.Bystander(stop, starts.ctypes.data, queued.ctypes.data)
        with running_daemon(self._threads) as daemon, Session(daemon.socket) as session:

            def run(capacity: int) -> int:
                pace = native.Pace(LONGEST_SECONDS, GAP_SECONDS, whole.ctypes.data, capacity)
                count = native.library().bench_bystander_trips(
                    session.client, length, pace, bystander
                )
                if count < 0:
                    raise Failure(f"a small job failed or gave a wrong sum: {native.last_error()}")
                return int(count)

            self._link.unlink(missing_ok=True)
            self._link.symlink_to(daemon.socket)
            self._stop.value = False
            with suppress(BrokenPipeError):
                self._pipe.send((name, seconds))
            self._receive()
            run(1)
            with busy_process() if busy else nullcontext():
                self._pipe.send(None)
                count = run(MAX_TRIPS)
            start, end = self._receive()
            kept = np.flatnonzero(starts[:count] + whole[:count] >= start)
            return Trips(whole[kept], queued[kept], starts[kept] < end)


def _measure(row: Row, neighbour: Neighbour, name: str, effort: float) -> None:
    daemons, seconds = max(1, round(DAEMONS * effort)), WARM_SECONDS * effort
    runs = [neighbour.trips_beside(name, seconds, QUEUED) for _ in range(daemons)]
    samples = {
        QUEUED_COLD: np.concatenate([trips.queued[trips.is_cold] for trips in runs]),
        QUEUED_WARM: np.concatenate([trips.queued[~trips.is_cold] for trips in runs]),
        WHOLE: neighbour.trips_beside(name, daemons * seconds, SMALL).whole,
        WHOLE_BUSY: neighbour.trips_beside(name, daemons * seconds, SMALL, busy=True).whole,
    }
    for measure, times in samples.items():
        if times.size:
            row.figures[measure] = float(np.percentile(times, 99)) * 1e3


def waits(choices: Choices, _: Session) -> Iterator[Row]:
    with ExitStack() as stack:
        neighbour = Neighbour(choices, stack)
        # With less effort, it takes only a share of them.
        effort = min(1, choices.effort)
        for name in list(OPERATIONS)[:: round(1 / effort)]:
            with recording("a small job beside another", name) as row:
                _measure(row, neighbour, name, effort)
            yield row
