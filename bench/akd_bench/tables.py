"""Sorts, top-k and groups of tables with strings and nulls, beside DuckDB and Polars."""

import functools
import importlib
import pydoc_data.topics
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from akd_bench import real_inputs
from akd_bench.cases import Choices
from akd_bench.figures import Measure, Row, recording
from akd_bench.groups import ROWS, TWOFOLD, Calls, compare, time_groups
from akd_bench.race import Contender, race
from akd_bench.scaling import TENFOLD_COST
from akd_bench.session import Session

THREEFOLD = Measure("of the fastest peer", target=3)
# As many as TPC-H's lineitem has at scale 1, and as long as its comments.
COMMENTS, COMMENT_BYTES = 6_000_000, (10, 44)
TEXT_WORDS = 4_000_000
BEST = 10


class Peers:
    def __init__(self) -> None:
        names = "akd", "duckdb", "polars", "pyarrow"
        self.akd, self.duckdb, self.polars, self.pyarrow = map(importlib.import_module, names)

    def strings(self, offsets: Any, text: Any) -> Any:
        buffers = [None, self.pyarrow.py_buffer(offsets), self.pyarrow.py_buffer(text)]
        return self.pyarrow.Array.from_buffers(self.pyarrow.large_utf8(), len(offsets) - 1, buffers)


def _time_order(
    case: str, table: Any, order: dict[str, bool], measure: Measure, peers: Peers
) -> Iterator[Row]:
    """`order` says of each key whether it falls. Each library has the table in its own form."""
    names, falls = list(order), list(order.values())
    numbered = table.append_column("row", peers.pyarrow.array(np.arange(len(table))))
    frame = peers.polars.from_arrow(numbered).lazy()
    database = peers.duckdb.connect()
    database.register("given", numbered)
    database.execute("create table rows as select * from given")
    keys = ", ".join(f"{name} desc" if order[name] else name for name in names)
    in_order = frame.sort(names, descending=falls, nulls_last=True)

    def ask(limit: str) -> Any:
        return database.execute(f"select row from rows order by {keys} {limit}").fetchnumpy()["row"]

    def agree(ours: Any, theirs: Any) -> bool:
        """The peers' sorts are not stable, so only the keys must agree."""
        some = slice(None, None, len(ours) // 100_000 + 1)
        return bool(table.take(ours[some].copy()).equals(table.take(theirs[some].copy())))

    sorts: Calls = {
        "akd": lambda: peers.akd.argsort(table, order=names, descending=falls),
        "DuckDB": functools.partial(ask, ""),
        "Polars": in_order.select("row").collect,
    }
    yield compare("argsort of a table", case, measure, sorts, agree)
    best: Calls = {
        "akd": lambda: peers.akd.topk(table, BEST, order=names, largest=falls)[1],
        "DuckDB": functools.partial(ask, f"limit {BEST}"),
        "Polars": in_order.head(BEST).collect,
    }
    yield compare(f"top {BEST} of a table", case, TWOFOLD, best, agree)


def _flights(choices: Choices, peers: Peers) -> Any:
    """The real table, as Polars reads it, with its rows drawn at random."""
    flights = peers.polars.read_csv(real_inputs.FLIGHTS_CSV, null_values="NA")
    drawn = np.random.default_rng(choices.seed).integers(
        0, len(flights), (choices.sizes or [ROWS])[0]
    )
    return flights.select("carrier", "dep_delay", "distance")[drawn]


def _sort_flights(choices: Choices, peers: Peers) -> Iterator[Row]:
    table = _flights(choices, peers).to_arrow()
    order = {"carrier": False, "dep_delay": True, "distance": False}
    case = f"{len(table):,} flights by carrier, falling delay and distance"
    yield from _time_order(case, table, order, THREEFOLD, peers)


def _group_flights(choices: Choices, peers: Peers) -> Iterator[Row]:
    frame = _flights(choices, peers).select(key="carrier", x="dep_delay")
    case = f"{len(frame):,} flights' delays, as integers with nulls, by carrier"
    yield from time_groups(case, frame, peers.akd, peers.duckdb, peers.polars)


def _sort_comments(choices: Choices, peers: Peers) -> Iterator[Row]:
    """As in TPC-H, each is cut from a long text at random. Its words are from Python's manual."""
    random, count = np.random.default_rng(choices.seed), (choices.sizes or [COMMENTS])[0]
    words = re.findall(r"[A-Za-z]+[,.]?", " ".join(pydoc_data.topics.topics.values()))
    text = " ".join(random.choice(np.array(words, object), min(TEXT_WORDS, count + 100))).encode()
    cuts = np.lib.stride_tricks.sliding_window_view(np.frombuffer(text, "u1"), COMMENT_BYTES[1])
    lengths = random.integers(*COMMENT_BYTES, count, np.uint8)
    is_kept = np.arange(COMMENT_BYTES[1], dtype=np.uint8) < lengths[:, None]
    offsets = np.append(0, np.cumsum(lengths, dtype=np.int64))
    comments = peers.strings(offsets, cuts[random.integers(0, len(cuts), count)][is_kept])
    table = peers.pyarrow.table({"comment": comments})
    yield from _time_order(f"{count:,} comments", table, {"comment": False}, TWOFOLD, peers)


def _hostile_strings(size: int, peers: Peers) -> dict[str, Any]:
    """Each has about `size` bytes."""
    random, width = np.random.default_rng(0), 1000
    rows = np.full((size // width + 1, width), ord("x"), "u1")
    offsets = np.arange(len(rows) + 1) * width
    prefixed = rows.copy()
    prefixed[:, -8:] = random.integers(ord("a"), ord("z"), (len(rows), 8))
    letters = random.integers(ord("a"), ord("z"), size + 8 * len(rows), "u1")
    return {
        "strings with a long common prefix": peers.strings(offsets, prefixed),
        "equal strings": peers.strings(offsets, rows),
        "one huge string among short ones": peers.strings(
            np.append(0, size + 8 * np.arange(len(rows) + 1)), letters
        ),
    }


def _sort_hostile_strings(choices: Choices, peers: Peers) -> Iterator[Row]:
    size = 10 * (choices.sizes or [ROWS])[0]
    small, large = (_hostile_strings(each, peers) for each in (size // 10, size))
    for name in small:
        with recording("argsort of ten times the bytes", f"{size:,} bytes: {name}") as row:
            runs = [
                Contender(label, functools.partial(peers.akd.argsort, column), is_peer=False)
                for label, column in (("a tenth", small[name]), ("all", large[name]))
            ]
            row.seconds = {one.name: one.seconds for one in race(runs, row.notes)}
            row.figures[TENFOLD_COST] = row.seconds["all"] / row.seconds["a tenth"]
        yield row


def tables(choices: Choices, _: Session) -> Iterator[Row]:
    try:
        peers = Peers()
    except ImportError:
        return
    if real_inputs.FLIGHTS_CSV.exists():
        yield from _sort_flights(choices, peers)
        yield from _group_flights(choices, peers)
    yield from _sort_comments(choices, peers)
    yield from _sort_hostile_strings(choices, peers)
