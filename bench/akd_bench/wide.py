"""Every operation through C, Python and akctl, on sizes, types and layouts that no other suite has.

Each case gives the fastest peer's time over akd's, and the summary shows the worst."""

import importlib
import random
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from itertools import cycle, islice
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from akd_bench import command_line, native, peers
from akd_bench.cases import REDUCTIONS, Case, Choices, Grid
from akd_bench.cpu_tables import NARROW, WIDE, Table
from akd_bench.figures import Measure, Row, limit, recording
from akd_bench.inputs import GENERATED, Array
from akd_bench.race import Contender, Failure, race
from akd_bench.session import Session
from akd_bench.wide_calls import CALLS, LAYOUTS, Call

SPEED = Measure("of the fastest peer")
ALLOWANCE = limit("of the time allowed", "{:.2f}x", 1)
ALLOWED_SECONDS = 2e-6
ALLOWED_SHARE = 0.05
"""akd may take this much longer than the peer, or twice this share for a product of matrices."""
SIZES = (90, 700, 6000, 50_000, 400_000, 2_500_000)
CASES_PER_CALL = 14
BATCH_SECONDS = 1e-4
"""A short call is repeated for this long."""
TABLE_ROWS = 400_000

Item = TypeVar("Item")


def _draw(items: Sequence[Item], count: int, chance: random.Random) -> Iterator[Item]:
    return islice(cycle(chance.sample(items, len(items))), count)


def _compare(row: Row, contenders: Sequence[Contender], calls: int = 1) -> None:
    finishers = race(contenders, row.notes)
    row.seconds = {one.name: one.seconds / calls for one in finishers}
    if rivals := [one.seconds for one in finishers if one.is_peer]:
        ours, theirs = contenders[0].seconds / calls, min(rivals) / calls
        share = ALLOWED_SHARE * (2 if "matmul" in row.job + row.case else 1)
        row.figures[SPEED] = theirs / ours
        row.figures[ALLOWANCE] = ours / (theirs + max(ALLOWED_SECONDS, share * theirs))


# ---- C, whose short arrays are in the suite `local` ----


def _c_table(title: str, jobs: list[Case], inputs: Sequence[str], count: int) -> Table:
    # The values that travel with keys are their positions, in the keys' own width.
    types = WIDE if title == "sort-by-key" else WIDE + NARROW[:5]
    grid = Grid(jobs, types, inputs, SIZES[2:], count)
    rivals = (peers.vqsort, peers.numpy, peers.numpy_radix) if title == "sort" else (peers.numpy,)
    return Table(f"C: {title}", grid, rivals, outright=1, device="local")


def _laid_out(operations: Sequence[str], layouts: Sequence[str], k: float = 0) -> list[Case]:
    shapes = [("flat", 0), *((layout, length) for layout in layouts for length in (3, 45))]
    return [
        Case(operation, layout=layout, length=length, k=k)
        for operation in operations
        for layout, length in shapes
    ]


THROUGH_C = (
    _c_table("sort", _laid_out(["sort"], ["rows"]), GENERATED, 28),
    _c_table("argsort", _laid_out(["argsort"], ["rows"]), GENERATED, 20),
    _c_table("sort-by-key", _laid_out(["sort-by-key"], ["rows"]), GENERATED, 12),
    _c_table("topk", _laid_out(["topk"], ["rows"], 0.1), GENERATED, 28),
    _c_table("reductions", _laid_out(REDUCTIONS, ["rows", "columns"]), ["uniform"], 50),
)

# ---- Python ----


def _elements(values: str, dtype: np.dtype[Any], size: int, seed: int) -> Array:
    if values in ("ones", "zeros"):
        return np.full(size, values == "ones", dtype)
    generator = np.random.default_rng(seed)
    if dtype.kind == "f":
        return (generator.random(size) * (1 if dtype.itemsize > 2 else 0.002)).astype(dtype)
    end = 2 if dtype.kind == "b" else 2 ** min(8 * dtype.itemsize - 1, 36)
    return generator.integers(0, end, size).astype(dtype)


def _agree(ours: Any, theirs: Any, exact: bool) -> bool:
    if isinstance(ours, tuple):
        return all(_agree(*pair, exact) for pair in zip(ours, theirs, strict=True))
    if exact or ours.dtype.kind != "f":
        return bool(np.array_equal(ours, theirs))
    return ours.shape == theirs.shape and bool(np.allclose(ours, theirs, 0.02, 1e-6))


def _time_call(row: Row, call: Call, x: Array, axis: int) -> None:
    akd = importlib.import_module("akd")
    ours, theirs = call.pair(akd, x, axis)
    start = time.perf_counter()
    expected = theirs()
    calls = range(max(1, int(BATCH_SECONDS / (time.perf_counter() - start))))
    if not call.exact and x.dtype.kind == "f" and x.itemsize == 2:
        # NumPy rounds a running sum to f16 at each step.
        expected = call.pair(akd, x.astype("f8"), axis)[1]()

    def repeated(function: Callable[[], object]) -> Callable[[], None]:
        def run() -> None:
            for _ in calls:
                function()

        return run

    ours_first = (
        Contender("akd", repeated(ours), lambda: _agree(ours(), expected, call.exact), False),
        Contender("numpy", repeated(theirs)),
    )
    try:
        _compare(row, ours_first, len(calls))
    except akd.Error as error:
        raise Failure(f"akd failed: {error}") from error


def through_python(choices: Choices, _: Session) -> Iterator[Row]:
    count = max(1, round(CASES_PER_CALL * choices.effort))
    for name, call in CALLS.items():
        if choices.operations and name.replace("_by_", "-by-") not in choices.operations:
            continue
        chance = random.Random(f"{choices.seed} {name}")
        axes: Any = (call.dtypes, call.layouts, choices.sizes or SIZES)
        for code, layout, size in zip(*(_draw(one, count, chance) for one in axes), strict=True):
            x = _elements(call.values, np.dtype(code), max(size, SIZES[0]), choices.seed)
            with recording(f"Python: {name}", f"{x.dtype} {x.size:,}, {layout}") as row:
                _time_call(row, call, *LAYOUTS[layout](x))
            yield row


# ---- akctl ----

# Its arguments, and the NumPy that writes the same `ours.npy`. x is a vector and m a matrix.
COMMANDS = {
    "sort x.npy": "np.sort(x)",
    "sort m.npy --axis 0": "np.sort(m, 0)",
    "sort x.txt": "np.sort(np.loadtxt('x.txt'))",
    "argsort x.npy --descending": "np.argsort(-x, kind='stable')",
    "topk x.npy -k 50": "np.sort(np.partition(x, -50)[-50:])[::-1]",
    "reduce max m.npy --axis 1": "m.max(1)",
    "reduce mean table.csv --column b": "np.loadtxt('table.csv', delimiter=',', skiprows=1, "
    "usecols=1).mean()",
    "scan sum x.npy": "x.cumsum()",
    "search sorted.npy x.npy": "np.load('sorted.npy').searchsorted(x)",
    "runs sorted.npy": "np.unique(np.load('sorted.npy'))",
    "map sqrt(x)*2 x.npy": "np.sqrt(x) * 2",
    "matmul m.npy t.npy": "m @ np.load('t.npy')",
    "nearest m.npy q.npy -k 3": "np.sort(np.partition(m @ np.load('q.npy'), -3)[-3:])[::-1]",
}


def _write_files(folder: Path, size: int, seed: int) -> None:
    x = np.random.default_rng(seed).random(size).round(6)
    m = x[: size - size % 20].astype("f4").reshape(-1, 20)
    for name, array in {"x": x, "sorted": np.sort(x), "m": m, "t": m[:8].T, "q": m[0]}.items():
        np.save(folder / name, array)
    cells = list(map(str, x[:TABLE_ROWS].tolist()))
    (folder / "x.txt").write_text("\n".join(cells) + "\n")
    (folder / "table.csv").write_text("a,b\n" + "".join(f"row,{cell}\n" for cell in cells))


def _time_command(row: Row, folder: Path, words: str, expression: str) -> None:
    def is_right() -> bool:
        ours, theirs = (np.load(folder / name).ravel() for name in ("ours.npy", "theirs.npy"))
        return ours.shape == theirs.shape and np.allclose(ours, theirs, 1e-5)

    loaded = "m" if "m.npy" in words else "x"
    script = f"import numpy as np; {loaded} = np.load('{loaded}.npy', mmap_mode='r'); "
    script += f"np.save('theirs', {expression})"
    akctl = native.program("akctl"), *words.split(), "-o", "ours.npy"
    theirs = command_line.command(folder / "log", sys.executable, "-c", script)
    theirs()
    ours = Contender("akctl", command_line.command(folder / "log", *akctl), is_right, False)
    _compare(row, (ours, Contender("numpy", theirs)))


def through_akctl(choices: Choices, _: Session) -> Iterator[Row]:
    chance = random.Random(choices.seed)
    count = min(len(COMMANDS), max(1, round(len(COMMANDS) * choices.effort)))
    for size in () if choices.operations else choices.sizes or (1000, 5_000_000):
        with tempfile.TemporaryDirectory(prefix="akd-bench-") as name:
            _write_files(Path(name), max(size, 1000), choices.seed)
            for words in _draw(list(COMMANDS), count, chance):
                with recording("akctl", f"{words}, {size:,}") as row:
                    _time_command(row, Path(name), words, COMMANDS[words])
                yield row


PARTS = (*THROUGH_C, through_python, through_akctl)
