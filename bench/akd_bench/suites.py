"""The suites by name, and the process that runs them on one instruction set."""

import multiprocessing
import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass

from akd_bench import (
    command_line,
    cpu_tables,
    csv_files,
    daemon_table,
    defaults,
    everyday,
    groups,
    matmul,
    nearest,
    primitives,
    python_floor,
    report,
    sampling,
    scaling,
    statistics,
    steps,
    tables,
    torch_functions,
    user_kernels,
    waits,
    wide,
)
from akd_bench.cases import Choices
from akd_bench.figures import Row
from akd_bench.session import Session, new_session


@dataclass(frozen=True)
class Suite:
    about: str
    parts: Sequence[Callable[[Choices, Session], Iterator[Row]]]
    on_avx2_too: bool = False


SUITES = {
    "everyday": Suite("common jobs in five libraries, with no settings", (everyday.everyday,)),
    "headline": Suite("ordinary arrays and no settings, beside NumPy", defaults.PARTS),
    "shared": Suite("2^24 elements in warm shared memory, on `cpu`", cpu_tables.SHARED),
    "sort": Suite("one long row, 2^20 to 2^27 elements", cpu_tables.SORT, True),
    "argsort": Suite("stable argsort and sort-by-key", cpu_tables.ARGSORT, True),
    "topk": Suite("one long row, small and large k", cpu_tables.TOPK, True),
    "rows": Suite("rows of 8 to 65,536, and GPT-2's logits", cpu_tables.ROWS, True),
    "reduce": Suite("every reduction, type and axis", cpu_tables.REDUCE, True),
    "local": Suite("2^6 to 2^20 elements on the caller's thread alone", cpu_tables.LOCAL, True),
    "held-out": Suite("real data that no code is tuned on", cpu_tables.HELD_OUT, True),
    "scaling": Suite(
        "hostile inputs, more data, more threads",
        (scaling.hostile_inputs, scaling.tenfold_data, scaling.second_thread, steps.many_threads),
    ),
    "cold": Suite("ordinary arrays, and a daemon's first job", (scaling.cold_and_ordinary,)),
    "primitives": Suite("scans, searches, groups and expressions", (primitives.primitives,)),
    "distinct": Suite("rank, unique and isin, beside Polars and pandas", (groups.distinct,)),
    "groups": Suite("jobs by groups, beside DuckDB and Polars", (groups.by_groups,)),
    "statistics": Suite("medians, variances and histograms", (statistics.statistics,)),
    "tables": Suite("strings and nulls, beside DuckDB and Polars", (tables.tables,)),
    "kernels": Suite("users' kernels beside C with OpenMP", (user_kernels.kernels,)),
    "matmul": Suite("matrix products beside NumPy", (matmul.matmul,)),
    "nearest": Suite("nearest neighbours beside faiss and NumPy", (nearest.nearest,)),
    "sampling": Suite("tokens from logits, beside PyTorch", (sampling.sampling,)),
    "python": Suite("the Python package beside NumPy", (python_floor.floor,)),
    "torch": Suite("akd.torch beside PyTorch, on CPU tensors", (torch_functions.functions,)),
    "akctl": Suite(
        "files, beside sort, Polars and DuckDB", (command_line.akctl, csv_files.large_csv)
    ),
    "wide": Suite("everything, on odd sizes, types and layouts", wide.PARTS),
    "steps": Suite("how long each operation can keep another job waiting", (steps.longest,)),
    "daemon": Suite("round trips, crowds and idling", (daemon_table.daemon,)),
    "waits": Suite("a small job beside each operation, and a busy process", (waits.waits,)),
}


@dataclass(frozen=True)
class Pass:
    isa: str
    suites: list[str]
    choices: Choices
    environment: dict[str, str]


def _run(chosen: Pass) -> list[Row]:
    rows = []
    with new_session(chosen.choices.threads) as session:
        os.environ["AKD_SOCKET"] = session.socket
        for name in chosen.suites:
            start = time.monotonic()
            for part in SUITES[name].parts:
                for row in part(chosen.choices, session):
                    row.suite, row.isa = name, chosen.isa
                    print(report.row_line(row), file=sys.stderr, flush=True)
                    rows.append(row)
            print(f"({name} took {time.monotonic() - start:.0f} s)", file=sys.stderr)
    return rows


def run(chosen: Pass) -> list[Row]:
    """In a new process, since NumPy and PyTorch pick their instruction set as they load."""
    before = dict(os.environ)
    os.environ.update(chosen.environment)
    try:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            return process.submit(_run, chosen).result()
    finally:
        os.environ.clear()
        os.environ.update(before)
