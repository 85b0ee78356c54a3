"""A daemon of the benchmark's own, and a client of it with memory that stays warm."""

import ctypes
import socket as sockets
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from akd_bench import native
from akd_bench.inputs import Array
from akd_bench.race import Failure

START_SECONDS = 30
STOP_SECONDS = 5


class Arena:
    """Arrays by role. Each keeps its memory from case to case, so that none is timed cold."""

    def __init__(
        self,
        allocate: Callable[[int], Array] = lambda size: np.empty(size, np.uint8),
        free: Callable[[Array], None] = lambda _: None,
    ) -> None:
        self._allocate, self._free = allocate, free
        self._blocks: dict[str, Array] = {}

    def array(self, role: str, count: int, dtype: DTypeLike) -> Array:
        size = count * np.dtype(dtype).itemsize
        if role in self._blocks and self._blocks[role].size < size:
            self._free(self._blocks.pop(role))
        if role not in self._blocks:
            self._blocks[role] = self._allocate(size)
            self._blocks[role][:] = 0
        return self._blocks[role][:size].view(dtype)


def _bytes_at(memory: ctypes.c_void_p, size: int) -> Array:
    return np.ctypeslib.as_array(ctypes.cast(memory, ctypes.POINTER(ctypes.c_uint8)), (size,))


class Session:
    def __init__(self, socket: str) -> None:
        threads = ctypes.c_int64()
        self.client = native.library().bench_connect(socket.encode(), threads)
        if not self.client:
            raise Failure(native.last_error())
        # Figures for `local` through this client are for one core.
        native.library().akd_set_threads(self.client, 1)
        self.socket = socket
        self.threads = threads.value
        self.shared = Arena(self._allocate, self._free)
        self.private = Arena()
        self.loaded: object = None
        """What the shared input holds."""

    def _allocate(self, size: int) -> Array:
        memory = ctypes.c_void_p()
        if native.library().akd_alloc(self.client, size, memory):
            raise Failure(native.last_error())
        return _bytes_at(memory, size)

    def _free(self, block: Array) -> None:
        native.library().akd_free(self.client, block.ctypes.data)

    @contextmanager
    def resident(self, device: str) -> Iterator[Callable[[Array], Array]]:
        """Gives a function that copies an array to the device, until the block ends."""
        copies: list[Array] = []

        def copy(array: Array) -> Array:
            memory = ctypes.c_void_p()
            arguments = device.encode(), array.ctypes.data, array.nbytes, memory
            if native.library().akd_share(self.client, *arguments):
                raise Failure(native.last_error())
            copies.append(_bytes_at(memory, array.nbytes).view(array.dtype))
            return copies[-1]

        try:
            yield copy
        finally:
            for array in copies:
                self._free(array)

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *_: object) -> None:
        native.library().akd_close(self.client)


@dataclass(frozen=True)
class Daemon:
    socket: str
    pid: int
    log: Path


@contextmanager
def running_daemon(threads: int | None = None, under: Sequence[str] = ()) -> Iterator[Daemon]:
    """`under` is a command, such as a sanitizer, that runs the daemon."""
    with tempfile.TemporaryDirectory(prefix="akd-bench-") as folder:
        socket, log = f"{folder}/akd.sock", Path(folder, "log")
        command = [*under, native.program("akd"), "--socket", socket]
        command += ["--threads", str(threads)] if threads else []
        with log.open("w") as file:
            process = subprocess.Popen(command, stdout=file, stderr=file)
        try:
            deadline = time.monotonic() + START_SECONDS
            while not _is_listening(socket):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise Failure(f"akd did not start: {log.read_text(errors='replace')}")
                time.sleep(0.005)
            yield Daemon(socket, process.pid, log)
        finally:
            with suppress(subprocess.TimeoutExpired):
                stop = [native.program("akctl"), "stop", "--socket", socket]
                subprocess.run(stop, capture_output=True, timeout=STOP_SECONDS, check=False)
                process.wait(STOP_SECONDS)
            process.kill()
            process.wait()


@contextmanager
def new_session(threads: int | None) -> Iterator[Session]:
    with running_daemon(threads) as daemon, Session(daemon.socket) as session:
        yield session


def _is_listening(path: str) -> bool:
    with sockets.socket(sockets.AF_UNIX) as probe:
        return probe.connect_ex(path) == 0
