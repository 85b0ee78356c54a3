"""akd on the CPU beside its peers: one table for each kind of job, with its target."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from akd_bench import peers, real_inputs
from akd_bench.cases import REDUCTIONS, Case, Choices, Grid
from akd_bench.figures import Measure, Row, limit, recording
from akd_bench.inputs import LISTED
from akd_bench.peers import Peer
from akd_bench.problem import Problem
from akd_bench.race import Contender, race
from akd_bench.session import Session

FLOOR = Measure("per core, copy included", target=1, holds_for_each=True)
# "About the size of its input and output."
WORKSPACE = limit("workspace / (input + output)", "{:.2f}x", 1.25)
WORKSPACE_MB = limit("workspace", "{:.2f} MB")
EITHER = Measure("of the nearer target", "{:.0%}", 1)
TIMED_ELEMENTS = 2**18
"""Calls are repeated up to this many elements."""

LARGE = (2**20, 1_500_000, 2**21 + 1, 3_000_000, 2**22, 6_000_000, 10_000_000, 2**24)
SMALL = (64, 100, 256, 1000, 3000, 2**13, 30_000, 2**17, 300_000, 2**20)
ROW_LENGTHS = (8, 20, 64, 250, 1024, 5000, 2**14, 2**16)
WIDE = ("f32", "u32", "i32", "f64", "u64", "i64")
NARROW = ("u8", "i8", "u16", "i16", "f16", "bf16")


@dataclass(frozen=True)
class Table:
    title: str
    grid: Grid
    peers: Sequence[Peer] = ()
    per_core: float | None = None
    """The target against the fastest peer, whose time is divided by akd's threads."""
    outright: float | None = None
    """The target against the fastest peer as it is."""
    bandwidth: float | None = None
    """The share of read bandwidth to reach."""
    either: bool = False
    """Whether `bandwidth` or `outright` is enough."""
    device: str = "cpu"
    peers_use_threads: bool = False

    def __call__(self, choices: Choices, session: Session) -> Iterator[Row]:
        for case in self.grid.draw(choices):
            if case.operation in REDUCTIONS and not choices.inputs and len(self.grid.inputs) == 1:
                case = replace(case, input=input_to_reduce(case))
            if case.layout == "flat":
                case = case.in_calls(TIMED_ELEMENTS)
            with recording(self.title, case) as row:
                self._time(Problem(case, session, choices.seed), row)
            yield row

    def _time(self, problem: Problem, row: Row) -> None:
        akd = problem.akd(self.device)
        contenders = [akd]
        if self.bandwidth:
            # Each follows a run of its own, and so finds as much in the cache as the other does.
            akd.before = akd.run
            read = Contender("read", problem.read, is_peer=False, times_itself=True)
            contenders.append(replace(read, before=read.run))
        for peer in self.peers:
            if self.peers_use_threads:
                peer = functools.partial(peers.pytorch, threads=problem.session.threads)
            contenders += filter(None, [peer(problem)])
        finishers = race(contenders, row.notes)
        row.seconds = {one.name: one.seconds / problem.case.calls for one in finishers}
        self._judge(problem, akd, [one for one in finishers if one.is_peer], row)

    def _judge(self, problem: Problem, akd: Contender, rivals: list[Contender], row: Row) -> None:
        shares = []
        if self.bandwidth:
            share = row.seconds["read"] / row.seconds["akd"]
            target = None if self.either else self.bandwidth
            row.figures[Measure("of read bandwidth", "{:.0%}", target)] = share
            shares.append(share / self.bandwidth)
        if rivals:
            is_alone = self.device == "local" or self.peers_use_threads
            core_seconds = akd.seconds * (1 if is_alone else problem.session.threads)
            fastest = min(one.seconds for one in rivals)
            if self.per_core:
                row.figures[Measure("per core", target=self.per_core)] = fastest / core_seconds
                row.figures[FLOOR] = min(one.seconds_with_copy for one in rivals) / core_seconds
            if self.outright:
                target = None if self.either else self.outright
                row.figures[Measure("of the fastest peer", target=target)] = fastest / akd.seconds
                shares.append(fastest / akd.seconds / self.outright)
        if self.either:
            row.figures[EITHER] = max(shares)
        if self.device == "cpu":
            if problem.case.k or problem.case.operation in REDUCTIONS:
                row.figures[WORKSPACE_MB] = problem.cost.workspace_bytes / 1e6
            else:
                row.figures[WORKSPACE] = problem.workspace_share


def input_to_reduce(case: Case) -> str:
    """One that does not overflow, and that nobody can answer without reading it all."""
    if case.operation in ("prod", "all") or (case.type, case.operation[-3:]) == ("bool", "min"):
        return "near-one"
    if case.operation == "any" or (case.type, case.operation[-3:]) == ("bool", "max"):
        return "zeros"
    if case.skip_nan:
        return "some-nan"
    return "log-normal" if case.operation == "sum" and case.type in ("u64", "i64") else "uniform"


def _jobs(*operations: str) -> list[Case]:
    return [Case(operation) for operation in operations]


def _topk(*ks: float, operation: str = "topk") -> list[Case]:
    return [Case(operation, k=k) for k in ks]


def _rows_table(operation: str, k: float = 0) -> Table:
    jobs = [
        Case(operation, layout=layout, length=length, k=k and min(k, length // 4))
        for layout in ("rows", "ragged")
        for length in ROW_LENGTHS
    ]
    grid = Grid(jobs, ("f32", "i32", "f64", "i64"), LISTED, (2**20, 2**21), 32)
    grid = replace(grid, strata=lambda case: (case.layout, case.length))
    return Table(f"{operation} of rows, equal or ragged", grid, (peers.numpy, peers.pytorch), 2)


def _reduce_grid(types: Sequence[str], sizes: Sequence[int], count: int) -> Grid:
    jobs = [
        Case(operation, layout=layout, length=length, skip_nan=skip_nan)
        for operation in REDUCTIONS
        for layout, length in (("flat", 0), ("rows", 1000), ("columns", 1000))
        for skip_nan in (False, True)
    ]
    grid = Grid(jobs, types, ("uniform",), sizes, count)
    return replace(grid, strata=lambda case: (case.operation, case.type))


SORTERS = (peers.vqsort, peers.numpy)
SELECTORS = (peers.simd_select, peers.numpy, peers.pytorch)
LOGITS = Case("topk", layout="rows", length=real_inputs.VOCABULARY, k=50)
LOGITS_SIZE = real_inputs.LOGIT_ROWS * real_inputs.VOCABULARY


def _shared(jobs: list[Case], types: Sequence[str]) -> Grid:
    return Grid(jobs, types, ("uniform", "normal", "gpt2-weights"), (2**24,))


SHARED = (
    Table("sort", _shared(_jobs("sort"), ("f32", "f64")), SORTERS, 1),
    Table("argsort", _shared(_jobs("argsort"), ("f32", "f64")), (peers.vqsort,), 1),
    Table("top-100", _shared(_topk(100), ("f32",)), SELECTORS, outright=1, bandwidth=0.7),
    Table("sum", _shared(_jobs("sum"), ("f32",)), (peers.numpy,), outright=1, bandwidth=0.7),
)
SORT = (
    Table("sort, 64-bit", Grid(_jobs("sort"), WIDE[3:], LISTED, LARGE, 19, 2**27), SORTERS, 2),
    Table("sort, 32-bit", Grid(_jobs("sort"), WIDE[:3], LISTED, LARGE, 19, 2**27), SORTERS, 1.5),
    Table(
        "sort, 8- and 16-bit",
        Grid(_jobs("sort"), NARROW, LISTED, LARGE, 18, 2**27),
        (*SORTERS, peers.numpy_radix),
        per_core=3,
    ),
)
ARGSORT = (
    Table(
        "argsort, sort-by-key",
        Grid(_jobs("argsort", "sort-by-key"), WIDE, LISTED, LARGE, 19, 2**26),
        (peers.vqsort,),
        per_core=2,
    ),
)
TOPK = (
    Table(
        "top-k, k up to 1,000",
        Grid(_topk(1, 10, 100, 1000), WIDE, LISTED, LARGE, 38, 2**27),
        SELECTORS,
        outright=2,
        bandwidth=0.85,
    ),
    Table(
        "top-k, k up to n/2",
        Grid(_topk(0.002, 0.02, 0.1, 0.5), WIDE, LISTED, LARGE[:6], 19),
        SELECTORS[1:],
        per_core=2,
    ),
    Table(
        "top-k, k up to n/2, values alone",
        Grid(_topk(0.002, 0.02, 0.1, 0.5, operation="topk-values"), WIDE, LISTED, LARGE, 19),
        SELECTORS[:1],
        per_core=2,
    ),
)
ROWS = (
    _rows_table("sort"),
    _rows_table("argsort"),
    _rows_table("topk", k=16),
    Table(
        "top-50 of 64 rows of GPT-2's logits",
        Grid([LOGITS], ("f32",), ("gpt2-logits",), (LOGITS_SIZE,)),
        (peers.pytorch,),
        outright=5,
        peers_use_threads=True,
    ),
)
REDUCE = (
    Table("reduce, 32- and 64-bit", _reduce_grid(WIDE, (2**20, 2**22, 2**24), 120), bandwidth=0.85),
    Table(
        "reduce, 8- and 16-bit",
        _reduce_grid(("bool", *NARROW), (2**20, 2**22, 2**24), 105),
        (peers.numpy,),
        outright=2,
        bandwidth=0.85,
        either=True,
    ),
)
LOCAL = tuple(
    Table(
        f"{jobs[0].operation} on `local`, 2^6 to 2^20",
        Grid(jobs, WIDE, LISTED, SMALL, 57),
        rivals,
        per_core=1,
        device="local",
    )
    for jobs, rivals in (
        (_jobs("sort"), SORTERS),
        (_jobs("argsort"), SORTERS),
        (_topk(10, 0.25), SELECTORS[1:]),
    )
)


def _held_out(table: Table, sizes: Sequence[int], count: int = 18) -> Table:
    grid = replace(table.grid, inputs=real_inputs.HELD_OUT, sizes=sizes, count=count, giant=0)
    return replace(table, grid=grid)


HELD_OUT_SIZES = (1_000_000, 11_000_000)
WORST = Table(
    "sort on one thread, from 2^12",
    Grid(_jobs("sort"), WIDE, (*LISTED, *real_inputs.HELD_OUT), (2**12, 2**15, 2**18, 2**21), 78),
    SORTERS,
    per_core=1,
    device="local",
)
HELD_OUT = (
    *(_held_out(table, HELD_OUT_SIZES) for table in (*SORT[:2], *ARGSORT, TOPK[2])),
    _held_out(ROWS[0], ROWS[0].grid.sizes, 32),
    WORST,
)
