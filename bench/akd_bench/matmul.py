"""Matrix products beside NumPy on OpenBLAS, at equal threads."""

import ctypes
import importlib
import math
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from akd_bench.cases import Choices
from akd_bench.figures import Measure, Row, recording
from akd_bench.inputs import Array
from akd_bench.race import Contender, Failure, race
from akd_bench.session import Session

SPEED = Measure("of NumPy", "{:.0%}", 0.95, holds_for_each=True)
RATE = Measure("GFLOP/s", "{:.0f}")
DTYPES: dict[str, Any] = {"f32": np.float32, "f64": np.float64}
SIDES = (256, 500, 1024, 2048, 4096)
TALL_AND_THIN = (
    (100_000, 384, 1),
    (100_000, 384, 16),
    (100_000, 64, 64),
    (32, 768, 50_257),
    (64, 200_000, 64),
)
"""Rows, depth and columns."""
BURST_SECONDS = 0.01
"""A turn repeats its product for this long, so that its threads are awake."""
SPIN_SECONDS = 0.1
"""OpenBLAS's threads spin for less than this after a call."""


@contextmanager
def _numpy_threads(count: int) -> Iterator[None]:
    # A library's symbols include those of the libraries that it needs.
    library = ctypes.CDLL(importlib.import_module("numpy._core._multiarray_umath").__file__)
    forms = ("openblas_{}_num_threads", "scipy_openblas_{}_num_threads64_")
    form = next((form for form in forms if hasattr(library, form.format("set"))), None)
    if not form:
        raise Failure("this NumPy does not use OpenBLAS")
    before = library[form.format("get")]()
    library[form.format("set")](count)
    try:
        yield
    finally:
        library[form.format("set")](before)


def _burst(multiply: Callable[[], object]) -> float:
    times: list[float] = []
    while sum(times) < BURST_SECONDS:
        start = time.perf_counter()
        multiply()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def _time(row: Row, akd: Any, a: Array, b: Array, device: str) -> None:
    shape = a.shape[0], b.shape[1]
    # The daemon gets shared arrays. NumPy and `local` get ordinary ones.
    own, theirs = (np if device == "local" else akd).empty(shape, a.dtype), np.empty(shape, a.dtype)
    left, right = (a, b) if device == "local" else (akd.share(a), akd.share(b))

    def is_right() -> bool:
        rows = slice(None, None, len(a) // 16 + 1)
        exact = a[rows].astype(np.float64) @ b
        return bool(np.abs(own[rows] - exact).max() <= 16 * a.shape[1] * np.finfo(a.dtype).eps)

    contenders = [
        Contender(
            "akd",
            lambda: _burst(lambda: akd.matmul(left, right, out=own, device=device)),
            is_right,
            is_peer=False,
            before=lambda: time.sleep(SPIN_SECONDS),
            times_itself=True,
        ),
        Contender("numpy", lambda: _burst(lambda: np.matmul(a, b, out=theirs)), times_itself=True),
    ]
    try:
        row.seconds = {one.name: one.seconds for one in race(contenders, row.notes)}
    except akd.Error as error:
        raise Failure(f"akd failed: {error}") from error
    row.figures[SPEED] = row.seconds["numpy"] / row.seconds["akd"]
    row.figures[RATE] = 2 * a.size * shape[1] / row.seconds["akd"] / 1e9


def matmul(choices: Choices, session: Session) -> Iterator[Row]:
    """`choices.sizes` are elements in a square matrix."""
    akd, random = importlib.import_module("akd"), np.random.default_rng(choices.seed)
    sides = [math.isqrt(size) for size in choices.sizes] or SIDES
    shapes = [(side, side, side) for side in sides] + list(() if choices.sizes else TALL_AND_THIN)
    for name in [name for name in DTYPES if name in (choices.types or DTYPES)]:
        for rows, depth, columns in shapes:
            a = random.random((rows, depth), DTYPES[name]) - 0.5
            b = random.random((depth, columns), DTYPES[name]) - 0.5
            kind = "square" if rows == depth == columns else "tall and thin"
            case = f"{name} {rows} x {depth} x {columns}"
            for device, threads in (("local", akd.threads()), ("cpu", session.threads)):
                with recording(f"matmul on {device}, {kind}", case) as row, _numpy_threads(threads):
                    _time(row, akd, a, b, device)
                yield row
