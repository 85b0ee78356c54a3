"""What the daemon itself costs, through the C API, beside a Unix socket that only echoes."""

import ctypes
import multiprocessing
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from akd_bench import native
from akd_bench.cases import Choices
from akd_bench.figures import Measure, Row, limit, recording
from akd_bench.inputs import Array
from akd_bench.race import Failure
from akd_bench.session import Session, running_daemon

TINY_ELEMENTS = 16
PIPELINE_DEPTH = 64
CLIENTS = 16
GAP_SECONDS = 1e-3
RUN_SECONDS = 0.2
ROUNDS = 3
MAX_TRIPS = 2**21
FORK = multiprocessing.get_context("fork")


def _trips(function: Callable[[native.Pace], int], seconds: float, gap: float) -> Array:
    latencies = np.empty(MAX_TRIPS)
    count = function(native.Pace(seconds, gap, latencies.ctypes.data, latencies.size))
    if count < 0:
        raise Failure(f"a round trip failed or gave a wrong sum: {native.last_error()}")
    return latencies[:count]


def _sums(session: Session, seconds: float, gap: float = 0, depth: int = 1) -> Array:
    trips = native.library().bench_sum_trips
    return _trips(lambda pace: trips(session.client, TINY_ELEMENTS, depth, pace), seconds, gap)


def _echoes(descriptor: int, seconds: float, gap: float = 0) -> Array:
    return _trips(lambda pace: native.library().bench_echo_trips(descriptor, pace), seconds, gap)


@contextmanager
def _echo_server(clients: int) -> Iterator[list[int]]:
    """Gives the clients' descriptors."""
    near, far = zip(*(socket.socketpair() for _ in range(clients)), strict=True)
    descriptors = (ctypes.c_int * clients)(*(end.fileno() for end in far))
    server = FORK.Process(target=native.library().bench_echo_serve, args=(descriptors, clients))
    server.start()
    try:
        yield [end.fileno() for end in near]
    finally:
        server.terminate()
        server.join()
        for end in (*near, *far):
            end.close()


@contextmanager
def busy_process() -> Iterator[None]:
    """Some other program, which wants a whole CPU."""
    with subprocess.Popen(["sh", "-c", "while :; do :; done"]) as process:
        try:
            yield
        finally:
            process.kill()


def _latency(row: Row, session: Session, seconds: float, gap: float, target: float) -> None:
    with _echo_server(1) as (echo,):
        rounds = [
            (_sums(session, seconds, gap), _echoes(echo, seconds, gap)) for _ in range(ROUNDS)
        ]
    for name, latencies in zip(("akd", "echo"), zip(*rounds, strict=True), strict=True):
        row.seconds[name] = float(np.median(np.concatenate(latencies)))
    share = row.seconds["akd"] / row.seconds["echo"]
    row.figures[limit("of the echo's time", "{:.2f}x", target)] = share
    row.figures[limit("round trip", "{:.1f} µs")] = row.seconds["akd"] * 1e6


def _latency_when_busy(row: Row, session: Session, seconds: float) -> None:
    with busy_process():
        _latency(row, session, seconds, 0, 0.5)


def _pipelined(row: Row, session: Session, seconds: float) -> None:
    trips = _sums(session, ROUNDS * seconds, depth=PIPELINE_DEPTH)
    row.seconds["akd"] = float(trips.mean()) / PIPELINE_DEPTH
    row.figures[Measure("jobs a second", "{:.2f} M", 1)] = 1e-6 / row.seconds["akd"]


def _way_to_worker(row: Row, session: Session, seconds: float) -> None:
    trips = native.library().bench_resident_trips
    latencies = _trips(
        lambda pace: trips(session.client, b"sim", TINY_ELEMENTS, pace), ROUNDS * seconds, 0
    )
    row.seconds["akd"] = float(np.median(latencies))
    row.figures[limit("beside its kernel", "{:.1f} µs", 20)] = row.seconds["akd"] * 1e6


def _crowd_member(server: str | int, start: float, seconds: float) -> int:
    """The server is akd's socket, or the echo's descriptor."""
    if isinstance(server, int):
        time.sleep(max(0, start - time.monotonic()))
        return _echoes(server, seconds).size
    with Session(server) as session:
        time.sleep(max(0, start - time.monotonic()))
        return _sums(session, seconds).size


def _crowd(row: Row, session: Session, seconds: float) -> None:
    with _echo_server(CLIENTS) as echoes, ProcessPoolExecutor(CLIENTS, FORK) as pool:
        pool.submit(int).result()  # forks them all

        def count_trips(servers: list[str] | list[int]) -> list[int]:
            start = time.monotonic() + seconds / 2
            jobs = [pool.submit(_crowd_member, server, start, seconds) for server in servers]
            return [job.result() for job in jobs]

        rounds = [
            (count_trips([session.socket] * CLIENTS), count_trips(echoes)) for _ in range(ROUNDS)
        ]
    ours, theirs = np.sum(rounds, axis=0)
    row.seconds = {"akd": ROUNDS * seconds / ours.sum(), "echo": ROUNDS * seconds / theirs.sum()}
    row.figures[Measure("of the echo's throughput", target=1.5)] = ours.sum() / theirs.sum()
    share = Measure("of the mean, for the least served client", "{:.0%}", 0.5)
    row.figures[share] = ours.min() / ours.mean()


def _status_total(files: list[Path], *fields: str) -> int:
    lines = (line.split() for file in files for line in file.read_text().splitlines())
    return sum(int(words[1]) for words in lines if words[0] in fields)


def _idle(row: Row, seconds: float, threads: int | None) -> None:
    with running_daemon(threads) as daemon, Session(daemon.socket) as session:
        _sums(session, 0)
        time.sleep(10 * seconds)
        process = Path("/proc", str(daemon.pid))
        tasks = list(process.glob("task/*/status"))
        switches = "voluntary_ctxt_switches:", "nonvoluntary_ctxt_switches:"
        before = _status_total(tasks, *switches)
        time.sleep(10 * seconds)
        wake_ups = _status_total(tasks, *switches) - before
        row.figures[limit(f"wake-ups in {10 * seconds:g} s", "{:.0f}", 0)] = wake_ups
        resident = _status_total([process / "status"], "VmRSS:")
        row.figures[limit("resident", "{:.1f} MB", 30)] = resident * 1024 / 1e6


def daemon(choices: Choices, session: Session) -> Iterator[Row]:
    seconds = RUN_SECONDS * min(1, choices.effort)
    tiny = f"sum of {TINY_ELEMENTS} i32"
    measurements: list[tuple[str, object, Callable[[Row], None]]] = [
        ("tiny jobs, back to back", tiny, lambda row: _latency(row, session, seconds, 0, 0.2)),
        (
            "tiny jobs, 1 ms apart",
            tiny,
            lambda row: _latency(row, session, seconds, GAP_SECONDS, 0.6),
        ),
        (
            "tiny jobs, with a busy process",
            tiny,
            lambda row: _latency_when_busy(row, session, seconds),
        ),
        ("tiny jobs, pipelined", tiny, lambda row: _pipelined(row, session, seconds)),
        ("tiny jobs, resident on sim", tiny, lambda row: _way_to_worker(row, session, seconds)),
        (f"{CLIENTS} clients", tiny, lambda row: _crowd(row, session, seconds)),
        ("idle", "one client", lambda row: _idle(row, seconds, choices.threads)),
    ]
    for job, case, measure in measurements:
        with recording(job, case) as row:
            measure(row)
        yield row
