"""Strings, decimals and tables, against Python's own sort, DuckDB, pandas and SciPy."""

import datetime
import decimal
import functools
import itertools
import random
import subprocess
import sys

import akd
import duckdb
import nanoarrow
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.stats
from numpy.testing import assert_allclose, assert_array_equal

Decimal = decimal.Decimal
# On both sides of a batch, and of a step.
LENGTHS = [0, 1, 2, 7, 300, 513, 2000]
LONG = 70_000


def text(chance):
    """They share prefixes of every length that a word or a view treats apart."""
    stem = chance.choice(["", "", "abcde", "abcdefghijk", "x" * 30, "y" * 2040])
    return stem + "".join(chance.choices("a\0b\x7fé😀", k=chance.randrange(9)))


def whole(bits, signed=True):
    low, high = (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) if signed else (0, 2**bits - 1)
    return lambda chance: chance.choice([low, high, 0, 1, chance.randint(low, high)])


def decimals(digits):
    def draw(chance):
        limit = 10 ** chance.choice([1, digits]) - 1
        return Decimal(f"{chance.randint(-limit, limit)}e-2")

    return draw


def real(chance):
    return chance.choice(
        [0.0, -0.0, np.inf, -np.inf, np.nan, float(np.float16(chance.gauss(0, 9)))]
    )


TYPES = [
    *((kind, text) for kind in (pa.string(), pa.large_string(), pa.string_view())),
    *((kind, lambda c: text(c).encode()) for kind in (pa.binary(), pa.binary_view())),
    *(
        (pa.binary(size), lambda c, n=size: bytes(c.choices(b"\0\1\xff", k=n)))
        for size in (0, 3, 17)
    ),
    *((pa.dictionary(index, pa.string()), text) for index in (pa.uint32(), pa.int64())),
    (pa.dictionary(pa.int8(), pa.int64()), lambda chance: chance.randint(-50, 50)),
    (pa.decimal32(9, 2), decimals(9)),
    (pa.decimal64(18, 2), decimals(18)),
    *((pa.decimal128(digits, 2), decimals(digits)) for digits in (15, 38)),
    (pa.decimal256(76, 2), decimals(76)),
    *((getattr(pa, f"int{bits}")(), whole(bits)) for bits in (8, 16, 32, 64)),
    *((getattr(pa, f"uint{bits}")(), whole(bits, False)) for bits in (8, 16, 32, 64)),
    *((kind, real) for kind in (pa.float16(), pa.float32(), pa.float64())),
    (pa.float64(), lambda chance: chance.gauss(0, 1)),
    (pa.float64(), lambda chance: float(chance.randint(-40, 1300))),
    (pa.bool_(), lambda chance: chance.random() < 0.5),
    (pa.date32(), lambda chance: datetime.date.fromordinal(chance.randint(1, 10**6))),
    (pa.time32("s"), lambda chance: datetime.time(chance.randrange(24))),
    (pa.duration("us"), lambda chance: datetime.timedelta(chance.randint(-9, 9))),
    (pa.null(), lambda chance: None),
]


def draw_column(chance, length, kind, draw):
    """Its values, and a column of them in chunks that start at odd offsets."""
    pool = [draw(chance) for _ in range(chance.choice([1, 3, 40, length + 1]))]
    values = chance.choices(pool + [None] * chance.choice([0, 1, len(pool)]), k=length)
    cuts = [0, *sorted(chance.choices(range(length + 1), k=chance.choice([0, 3]))), length]
    chunks = []
    for begin, end in itertools.pairwise(cuts):
        lead = pool[:1] * chance.randrange(10)
        if pa.types.is_dictionary(kind):
            chunk = (
                pa.array(lead + values[begin:end], kind.value_type).dictionary_encode().cast(kind)
            )
        else:
            chunk = pa.array(lead + values[begin:end], kind)
        chunks.append(chunk[len(lead) :])
    return values, pa.chunked_array(chunks, kind)


def is_null(value):
    return value is None or value != value


def ranks_of(values, descending=False, nan_first=False):
    """Python orders strings by code point, as UTF-8 does."""
    present = sorted({value for value in values if not is_null(value)}, reverse=descending)
    ranks = {value: at for at, value in enumerate(present)}
    return [
        (-1 if nan_first else len(ranks)) if is_null(value) else ranks[value] for value in values
    ]


def comparable(values):
    return ["NaN" if value != value else value for value in values]


def check_table(chance, length, types):
    drawn = [draw_column(chance, length, *each) for each in types]
    table = pa.table({f"c{at}": column for at, (_, column) in enumerate(drawn)})
    names, nan_first = table.column_names, chance.random() < 0.3
    descending = [chance.random() < 0.5 for _ in names]
    ranks = [ranks_of(v, d, nan_first) for (v, _), d in zip(drawn, descending, strict=True)]
    order = np.lexsort(np.array(ranks[::-1], np.int64))
    options = {"order": names, "nan_first": nan_first}
    dtype = chance.choice([None, np.uint32])
    assert_array_equal(
        akd.argsort(table, descending=descending, index_dtype=dtype, **options), order
    )
    for k in {0, min(length, 3), chance.randint(0, length // 3)}:
        rows, indices = akd.topk(table, k, largest=descending, **options)
        assert_array_equal(indices, order[:k])
        rows.validate(full=True)
        assert rows.schema == table.schema
        for name, (values, _) in zip(names, drawn, strict=True):
            assert comparable(rows[name].to_pylist()) == comparable(values[at] for at in indices)
    values, column = drawn[0]
    ordered = akd.sort(column, descending=descending[0], nan_first=nan_first)
    assert ordered.type == column.type
    assert comparable(ordered.to_pylist()) == comparable(
        values[at] for at in np.argsort(ranks[0], stable=True)
    )
    if column.type in (pa.string(), pa.string_view(), pa.binary(3)):
        wanted = chance.choices(values, k=chance.choice([0, min(length, 5), length]))
        present = set(wanted) - {None}
        assert akd.isin(column, wanted).tolist() == [value in present for value in values]
    rising = list(zip(*(ranks_of(values) for values, _ in drawn), strict=True))
    assert akd.group_by(*table.columns).labels.tolist() == ranks_of(rising)


@pytest.mark.parametrize("of", TYPES, ids=lambda each: str(each[0]))
def test_a_table_orders_selects_and_groups_as_python_does(of):
    chance = random.Random(str(of[0]))
    for length in LENGTHS:
        others = chance.choices(TYPES, k=chance.choice([0, 0, 1, 3]))
        check_table(chance, length, [of, *others])


@pytest.mark.parametrize("threads", [1, 3])
def test_ties_that_span_steps_are_sorted_on_any_number_of_threads(threads):
    rng = np.random.default_rng(threads)
    words = np.array(["final ", "furious ", "pending ", "requests ", "a", ""])
    comments = functools.reduce(np.char.add, rng.choice(words, (7, LONG)))
    flags, prices = rng.choice(["A", "N"], LONG), rng.normal(size=LONG).round(1)
    frame = pl.DataFrame({"flag": flags, "comment": comments, "price": prices})
    akd.set_threads(threads)
    try:
        for names in (["comment"], ["flag", "comment", "price"], ["flag", "price"]):
            order = np.lexsort([frame[name].to_numpy() for name in reversed(names)])
            assert_array_equal(akd.argsort(frame, order=names), order)
            assert_array_equal(akd.topk(frame, 900, order=names, largest=False)[1], order[:900])
        assert akd.sort(frame.to_arrow(), order=names).equals(frame[order].to_arrow())
        assert_array_equal(akd.unique(comments, True, True)[2], np.unique(comments, True, True)[2])
    finally:
        akd.set_threads(None)


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string(), pa.string_view(), pa.binary(9)])
def test_the_best_of_many_strings_start_their_sort(kind):
    """They are filtered by their first 8 bytes, which may tie with each other's or a null's."""
    rng = np.random.default_rng(0)
    for letters in ("a", "\0\x7f", "\0abc"):
        words = ["".join(word) for word in rng.choice(np.array([*letters], object), (900, 9))]
        if kind != pa.binary(9):
            words = [word[: rng.integers(10)] for word in words]
        pool = pa.array([*words, None], kind)
        drawn = rng.integers(0, len(words) + 1, LONG)
        column = akd.take(pool, drawn)
        table = {"word": pa.chunked_array([column[:777], column[777:]]), "n": -np.arange(LONG)}
        for largest, nan_first, k in itertools.product((False, True), (False, True), (1, 200)):
            first = np.array(ranks_of([*words, None], largest, nan_first))[drawn]
            found = akd.topk(
                table, k, order=["word", "n"], largest=[largest, False], nan_first=nan_first
            )
            assert_array_equal(found[1], np.lexsort([table["n"], first])[:k])


@pytest.mark.parametrize("device", ["cpu", "sim:0"])
def test_a_tables_sorts_run_on_the_device(device):
    table = {"name": ["abcdefgh2", "abcdefgh1", "b", "abcdefgh1"], "n": [1, 2, 3, 0]}
    with akd.profile() as jobs:
        assert akd.argsort(table, order=["name", "n"], device=device).tolist() == [3, 1, 0, 2]
    assert [job.device for job in jobs] == [device]


def test_a_call_on_columns_heeds_its_timeout_and_its_device():
    column = pa.array(np.arange(LONG).astype(str))
    with pytest.raises(akd.TimeoutError):
        akd.argsort(column, timeout=1e-6)
    with pytest.raises(akd.DeviceError):
        akd.argsort(column[:0], device="cuda:99")


def test_long_strings_that_nearly_agree_are_told_apart():
    stem = "p" * 2**20
    values = [stem + "b", stem, "q", stem + "a", stem, stem[:3000] + "o", stem[:3000] + "q", ""]
    for descending in (False, True):
        expected = np.argsort(ranks_of(values * 40, descending), stable=True)
        column = pa.array(values, pa.string_view())
        assert_array_equal(
            akd.argsort(pa.chunked_array([column] * 40), descending=descending), expected
        )
        assert_array_equal(
            akd.argsort(column, descending=descending),
            np.argsort(ranks_of(values, descending), stable=True),
        )


FLIGHTS = {
    "carrier": ["UA", "AA", None, "UA", "AA", "UA"],
    "delay": [5, None, 7, 9, 2, 9],
    "legs": [[1], [2], [], None, [5], [6, 7]],
}
BY_CARRIER = [4, 1, 3, 5, 0, 2]


def relation(columns):
    return duckdb.from_arrow(pa.table(columns))


def in_pandas(columns):
    return pd.DataFrame({**columns, "delay": pd.array(columns["delay"])}, index=list("abcdef"))


@pytest.mark.parametrize(
    "make",
    [
        pa.table,
        pa.record_batch,
        pl.DataFrame,
        in_pandas,
        relation,
        lambda at: nanoarrow.Array(pa.table(at)),
    ],
)
def test_whole_rows_come_back_in_the_tables_own_library(make):
    table, order = make(FLIGHTS), ["carrier", "delay"]

    def rows_of(result):
        assert type(result) is type(table)
        return pa.table(result).select(list(FLIGHTS)).to_pydict()

    def at(indices):
        return {name: [values[at] for at in indices] for name, values in FLIGHTS.items()}

    assert rows_of(akd.sort(table, order=order, descending=[False, True])) == at(BY_CARRIER)
    rows, indices = akd.topk(table, 3, order=order, largest=[False, True], reverse=True)
    assert (rows_of(rows), indices.tolist()) == (at(BY_CARRIER[2::-1]), BY_CARRIER[2::-1])
    rows, indices = akd.topk(table, 2, order="delay", by=FLIGHTS["carrier"])
    assert indices.tolist() == [[4, 1], [3, 5], [2, -1]]
    assert rows_of(rows) == at([4, 1, 3, 5, 2])
    assert rows_of(akd.take(table, [-1, 0], axis=0)) == at([5, 0])
    assert akd.argsort(table, order=order, offsets=[0, 2, 6]).tolist() == [1, 0, 4, 3, 5, 2]
    with pytest.raises(TypeError, match="column 'legs'"):
        akd.sort(table, order="legs")
    with pytest.raises(
        ValueError, match=r"'dealy', which is not one of the columns: carrier, delay"
    ):
        akd.sort(table, order="dealy")


def test_a_slice_of_a_stream_is_read_from_its_offset():
    batches = nanoarrow.Array(pa.record_batch(FLIGHTS).to_struct_array()[3:])
    assert akd.argsort(batches, order="delay").tolist() == [1, 0, 2]


def test_a_stream_is_read_only_once():
    def stream():
        return pa.table({"word": ["b", "a", "b"]}).to_reader(1)

    assert akd.group_by(stream()).keys.to_pylist() == [{"word": "a"}, {"word": "b"}]
    assert pa.table(akd.sort(stream(), order="word"))["word"].to_pylist() == ["a", "b", "b"]
    assert akd.max(stream()) == akd.quantile(stream(), 0.5, method="lower") == "b"
    assert akd.take_along_axis(stream(), [1]).to_pylist() == [{"word": "a"}]


def test_duckdbs_own_types_order_as_it_orders_them():
    table = duckdb.sql("""
        select i, ['low', 'mid', 'high'][i * 5 % 3 + 1]::enum('low', 'mid', 'high') as level,
               (i * 37 % 11 - 5)::hugeint * 1e30::hugeint as huge,
               (i % 7 / 4)::decimal(15, 2) as price,
               md5(i::text)::uuid as id, to_timestamp(i * 7919 % 100) as moment, i::bit as bits
        from range(300) as numbers(i)""")
    for name in ("level", "huge", "price", "id", "moment"):
        expected = table.order(f"{name} desc, i").fetchnumpy()["i"]
        assert_array_equal(akd.argsort(table, order=name, descending=True), expected)
    assert akd.sum(table["price"]) == table.sum("price").fetchall()[0][0]
    with pytest.raises(TypeError, match="column 'bits'"):
        akd.argsort(table, order="bits")


def test_a_pandas_index_goes_where_pandas_puts_it():
    delays = in_pandas(FLIGHTS)["delay"]
    pd.testing.assert_series_equal(akd.sort(delays), delays.sort_values(kind="stable"))
    assert (
        akd.cumulative_sum(delays, skip_nan=True).to_dict() == delays.fillna(0).cumsum().to_dict()
    )
    assert akd.unique(delays).index.tolist() == [0, 1, 2, 3, 4]


def test_pandas_needs_no_pyarrow():
    program = """
import sys; sys.modules["pyarrow"] = None
import akd, pandas as pd
frame = pd.DataFrame({"a": pd.Categorical(["y", "x", "y"]), "b": pd.array([1, None, 0]),
                      "c": pd.array(["p", None, "o"], "string")})
print(akd.sort(frame, order=["a", "b", "c"]).index.tolist(), akd.sum(frame.b, by=frame.a).tolist())
"""
    printed = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert printed.stdout == "[1, 2, 0] [<NA>, 1]\n", printed.stderr


@pytest.mark.parametrize("dtype", ["U", ">U9", "S", "T", "O"])
def test_numpys_strings_do_as_numpy_does(dtype):
    pool = ["", "a", "a\0b", "ab", "b", *(["\x7f"] if dtype == "S" else ["é", "ā", "€", "😀"])]
    x = np.random.default_rng(0).choice(pool, (20, 60)).astype(dtype)[:, ::2]
    objects = x.astype(object)
    for axis in (None, 0, 1):
        assert_array_equal(
            akd.sort(x, axis=axis), np.sort(objects, axis).astype(x.dtype), strict=True
        )
        assert_array_equal(akd.argsort(x, axis=axis), np.argsort(objects, axis, "stable"))
        assert_array_equal(akd.max(x, axis=axis), objects.max(axis))
        assert_array_equal(akd.argmin(x, axis=axis), objects.argmin(axis))
    assert_array_equal(akd.topk(x, 2, axis=0)[0], np.sort(objects, 0)[:-3:-1])
    assert_array_equal(akd.sort_by_key(x, x)[1], np.sort(objects))
    assert_array_equal(akd.lexsort([x[0], x[1]]), np.lexsort([objects[0], objects[1]]))
    assert_array_equal(akd.isin(x, x[0, :3]), np.isin(objects, objects[0, :3]))
    assert_array_equal(akd.searchsorted(akd.unique(x), x), np.unique(objects, False, True)[1])
    with pytest.raises(TypeError, match="sum does not take"):
        akd.sum(x)


def test_objects_are_strings_or_nulls():
    assert akd.argsort(np.array(["b", np.nan, None, "a", pd.NA], object)).tolist() == [
        3,
        0,
        1,
        2,
        4,
    ]
    assert akd.sort(["b", None, "a"]).tolist() == ["a", "b", None]
    for mixed in (["a", 1], ["a", b"a"]):
        with pytest.raises(TypeError, match="all str or all bytes"):
            akd.sort(mixed)


def test_the_objects_that_pandas_reads_from_parquet_are_columns():
    days = [datetime.date(2024, 3, 2), None, datetime.date(1, 1, 1)]
    prices, flags = [Decimal("0.10"), None, Decimal("-7.05")], [True, None, False]
    frame = pa.table({"day": days, "price": prices, "flag": flags}).to_pandas()
    for name, values in zip(frame, (days, prices, flags), strict=True):
        assert frame[name].dtype == object
        assert akd.argsort(frame, order=name).tolist() == [2, 0, 1]
        assert akd.group_by(frame[name]).keys.tolist() == [values[2], values[0], None]
        assert akd.max(frame[name], by=[0, 1, 0]).tolist() == values[:2]
        assert akd.isin(frame[name], values[2:]).tolist() == [False, False, True]
        assert akd.min(frame[name]) is None
    assert akd.sum(frame.price, by=[0, 1, 0]).tolist() == [Decimal("-6.95"), None]
    assert_array_equal(akd.median(frame.price, by=[0, 1, 2]), [0.1, np.nan, -7.05], strict=True)
    assert_array_equal(akd.map("2 * x", x=frame.price), [0.2, np.nan, -14.1])
    assert akd.histogram(frame.day, [days[2], days[0], days[0]])[0].tolist() == [1, 1]
    assert akd.histogram(frame.price, [-8, Decimal("0.1") + Decimal("1e-20"), 1])[0][0] == 2
    with pytest.raises(TypeError, match=r"named 'n'.*its objects are int"):
        akd.sort(pd.Series([1, None], dtype=object, name="n"))
    for mixed in ([days[0], datetime.datetime(2024, 3, 2, 9)], [True, 0.5], [prices[0], 1]):
        with pytest.raises(TypeError, match="objects must have one type"):
            akd.sort(np.array(mixed, object))


def test_statistics_by_string_keys_agree_with_duckdb():
    chance = random.Random(0)
    kinds = {
        "word": (pa.string_view(), text),
        "flag": (pa.dictionary(pa.int8(), pa.string()), lambda chance: chance.choice("ANR")),
        "delay": (pa.int32(), lambda chance: chance.randint(-40, 1300)),
        "price": (pa.decimal128(15, 2), decimals(9)),
    }
    for length in LENGTHS:
        table = pa.table({at: draw_column(chance, length, *of)[1] for at, of in kinds.items()})
        groups = akd.group_by(table["flag"], table["word"])
        found = {"flag": groups.keys[0], "word": groups.keys[1], "count(*)": groups.counts}
        for name in ("delay", "price"):
            x, by = table[name], {"by": groups, "skip_nan": True}
            found[f"coalesce(sum({name}), 0)"] = akd.sum(x, **by)
            found[f"min({name})"] = akd.quantile(x, 0, method="lower", **by)
            found[f"mean({name})"] = akd.mean(x, **by)
            found[f"median({name}::double)"] = akd.median(x, **by)
            found[f"var_samp({name})"] = akd.var(x, ddof=1, **by)
        query = f"select {', '.join(found)} from rows group by flag, word order by flag, word"
        rows = duckdb.from_arrow(table).query("rows", query).fetchall()
        for at, (name, column) in enumerate(found.items()):
            for value, row in zip(pa.array(column).to_pylist(), rows, strict=True):
                right = pytest.approx(row[at], 1e-9, 1e-6) if type(row[at]) is float else row[at]
                assert (None if is_null(value) else value) == right, name


@pytest.mark.parametrize("make", [pa.chunked_array, pl.Series, pd.arrays.ArrowExtensionArray])
def test_jobs_on_columns_with_nulls_agree_with_pandas_scipy_and_numpy(make):
    chance = random.Random(0)
    kinds = [
        (pa.int16(), lambda chance: chance.randint(-40, 1300)),
        (pa.uint64(), lambda chance: chance.randrange(10**6)),
        (pa.float64(), lambda chance: chance.choice([np.nan, 0.5, chance.gauss(0, 1)])),
        (pa.decimal128(15, 2), decimals(9)),
    ]
    for length, of in itertools.product(LENGTHS[1:], kinds):
        (values, x), (words, key) = (draw_column(chance, length, *at) for at in (of, TYPES[0]))
        x, key, floats = make(x), make(key), np.array(values, float)
        by = {"by": key, "skip_nan": True}
        groups, q = pd.Series(floats).groupby(np.array(ranks_of(words))), chance.random()
        ties = chance.choice(["average", "min", "max", "dense"])
        method = chance.choice(["linear", "lower", "higher", "midpoint"])
        for found, expected in [
            (akd.rank(x, method=ties, descending=True, **by), groups.rank(ties, ascending=False)),
            (akd.quantile(x, q, method=method, **by), groups.quantile(q, method)),
            (akd.std(x, ddof=1, **by), groups.std()),
            (akd.max(x, **by), groups.max()),
            (akd.cumulative_sum(x, **by), groups.transform(np.nancumsum)),
        ]:
            assert_allclose(np.array(pa.array(found).to_pylist(), float), expected, 1e-9, 1e-6)
        places = np.where([word is None for word in words], np.nan, ranks_of(words))
        assert_array_equal(
            akd.rank(key, method=ties, skip_nan=True),
            scipy.stats.rankdata(places, ties, nan_policy="omit"),
        )
        assert_array_equal(akd.isin(x, values[:3]), np.isin(floats, floats[:3]))
        assert_array_equal(akd.histogram(x, 7, (-9, 99))[0], np.histogram(floats, 7, (-9, 99))[0])


def test_a_histograms_edges_may_be_a_list_of_zoned_times():
    hours = pd.Series(pd.date_range("2024-03-09", periods=72, freq="h", tz="America/New_York"))
    days = list(pd.date_range("2024-03-09", periods=3, tz="America/New_York"))
    counts, edges = akd.histogram(pl.Series(hours), days)
    assert (counts.tolist(), edges.tolist()) == ([24, 23 + 1], days)


def test_listed_strings_come_back_unchanged():
    assert akd.unique(["a\0", "a"]).tolist() == ["a", "a\0"]
    assert akd.sort([b"b\0", b"a"]).tolist() == [b"a", b"b\0"]
    assert akd.take([b"a", b"b\0"], [1]).tolist() == [b"b\0"]
    assert akd.sort_by_key([2, 1], ["a\0", "b"])[1].tolist() == ["b", "a\0"]
    assert akd.sort(["b", np.nan, "a"]).tolist() == ["a", "b", np.nan]


@pytest.mark.parametrize("null", [None, np.nan, pd.NA])
def test_a_list_of_strings_may_start_with_a_null(null):
    assert akd.argsort([null, "b", "a"]).tolist() == [2, 1, 0]
    assert akd.isin(["a", null], [null, "a"]).tolist() == [True, False]
    assert akd.isin([1, 2], [null, 2]).tolist() == [False, True]


def test_pandas_categories_may_be_in_any_number_of_chunks():
    assert len(akd.unique(pd.Series([], dtype="str").astype("category"))) == 0
    categories = pd.Index(pa.chunked_array([["c"], ["b", "a"]]).to_pandas())
    column = pd.Categorical.from_codes([0, 2, 1], categories)
    assert list(akd.sort(column)) == ["a", "b", "c"]


@pytest.mark.parametrize("last", [3, None])
def test_an_empty_rows_extreme_is_null_whether_or_not_the_column_has_one(last):
    column, rows = pl.Series([2, 1, last]), [0, 0, 2]
    assert akd.max(column, offsets=rows).to_list() == [None, 2]
    assert akd.max(column, offsets=rows, initial=0).to_list() == [0, 2]
    assert akd.argmax(column, offsets=rows).tolist() == [-1, 0]
    assert akd.quantile(column, 0.5, method="lower", offsets=rows).to_list() == [None, 1]
    assert akd.quantile(column[:0], 0.5, method="lower") is None


def test_group_by_takes_a_list_of_keys_as_by_does():
    names, numbers = akd.group_by([pl.Series(["b", "a", "b"]), np.array([1, 2, 1])]).keys
    assert (names.to_list(), numbers.tolist()) == (["a", "b"], [2, 1])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: akd.group_by("a"), r"must be a column, such as table\['a'\]"),
        (lambda: akd.sort(pl.LazyFrame({"a": [1]}), order="a"), "rows are in memory.*LazyFrame"),
        (lambda: akd.argsort(pl.Series(["x"]), order="a"), "order is for a table"),
        (lambda: akd.sort({"a": [1], "b": 3}, order="a"), "column 'b' is 3"),
        (lambda: akd.isin(np.array([1], "M8[D]"), [1]), "values has 1"),
        (lambda: akd.median(np.array([1], "M8[D]")), "take a quantile"),
    ],
)
def test_a_slip_is_named(call, message):
    with pytest.raises(akd.Error, match=message):
        call()


def test_isin_takes_an_iterator_or_a_dicts_values():
    assert akd.isin(["a", "b"], {1: "b"}.values()).tolist() == [False, True]
    assert akd.isin([1, 2], (each for each in [1])).tolist() == [True, False]


@pytest.mark.parametrize("dtype", ["i1", "i8", "f4"])
def test_what_lies_under_a_null_is_in_nothing(dtype):
    numbers = (np.arange(LONG) % 5).astype(dtype)
    nulls = np.arange(LONG) % 3 == 0
    column, expected = pa.array(numbers, mask=nulls), np.isin(numbers, [0, 2]) & ~nulls
    assert_array_equal(akd.isin(column[3:], [0, 2]), expected[3:])
    assert_array_equal(akd.isin(pa.chunked_array([column[:9], column[9:]]), [0, 2]), expected)


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string(), pa.string_view()])
def test_isin_tells_apart_long_strings_that_start_alike(kind):
    chance = random.Random(0)
    strings = [None if at % 9 == 0 else text(chance) for at in range(2000)]
    values = set(strings[:90]) - {None}
    found = akd.isin(pa.array(strings, kind), values)
    assert found.tolist() == [each in values for each in strings]


@pytest.mark.parametrize("nulls", [pd.Series([None], dtype=object), pl.Series([None])])
@pytest.mark.parametrize("others", [["a"], [True]])
def test_a_column_of_nothing_but_nulls_meets_any_type_in_isin(nulls, others):
    assert akd.isin(nulls, others).tolist() == akd.isin(others, nulls).tolist() == [False]


def test_isin_takes_any_set():
    assert akd.isin(pl.Series(["a", "b"]), {"b": 1}.keys()).tolist() == [False, True]


@pytest.mark.parametrize(
    "make", [pa.array, pl.Series, pd.arrays.ArrowExtensionArray, nanoarrow.Array]
)
def test_a_result_with_two_axes_may_be_empty(make):
    column = make(pa.array(["b", "a"]))
    assert len(akd.topk(column, 0, by=[0, 1])[0]) == 2
    assert len(akd.topk(column, 2, offsets=[0])[0]) == 0
    assert len(akd.quantile(column, [0.5], method="lower", offsets=[0])) == 1


def test_decimals_add_and_compare_exactly():
    prices = pa.array(
        [Decimal("0.10"), Decimal("0.20"), None, Decimal("-7.05")], pa.decimal128(15, 2)
    )
    assert akd.sum(prices) is None
    assert str(akd.sum(prices, skip_nan=True, initial=Decimal("0.5"))) == "-6.25"
    assert akd.sum(prices, by=[0, 0, 1, 2]).to_pylist() == [Decimal("0.3"), None, Decimal("-7.05")]
    assert akd.mean(prices, skip_nan=True) == pytest.approx(-2.25)
    assert akd.isin(prices, [0.1, Decimal("0.201"), 10**40]).tolist() == [True, False, False, False]
    queries = [Decimal("0.101"), 0.1, -np.inf, 10**40, None]
    assert akd.searchsorted(akd.sort(prices), queries).tolist() == [2, 1, 0, 3, 3]
    assert akd.searchsorted(akd.sort(prices), queries, "right").tolist() == [2, 2, 0, 3, 4]
    assert_array_equal(akd.map("x", x=prices), [0.1, 0.2, np.nan, -7.05])
    wide = pa.array([Decimal(10**30), Decimal(-(10**20))])
    assert akd.mean(wide) == (10**30 - 10**20) / 2
    with pytest.raises(OverflowError, match="over 18 digits"):
        akd.sum(wide)
    with pytest.raises(ValueError, match="over 15 digits"):
        akd.map("x", x=wide)


def test_ordered_dictionaries_may_differ_if_one_holds_the_rest_in_order():
    def chunk(indices, entries):
        return pa.DictionaryArray.from_arrays(indices, entries, ordered=True)

    levels = pa.chunked_array(
        [chunk([1, 0], ["low", "high"]), chunk([1, None], ["low", "mid", "high"])]
    )
    assert akd.sort(levels).to_pylist() == ["low", "mid", "high", None]
    assert akd.sort(levels).chunk(0).dictionary.to_pylist() == ["low", "mid", "high"]
    assert akd.isin(levels, ["mid", "none"]).tolist() == [False, False, True, False]
    bins = pd.cut([9, 1, 5], [0, 2, 6, 10])
    assert akd.searchsorted(akd.sort(bins), bins[2]) == 1


def unchecked(kind, length, *buffers):
    raw = [None, *(np.asarray(each) for each in buffers)]
    return nanoarrow.c_array_from_buffers(kind, length, raw, 0, validation_level="none")


@pytest.mark.parametrize("length", [3, 1000])
def test_a_malformed_column_is_named_with_its_row(length):
    offsets, indices = np.arange(length + 1, dtype="i4"), np.zeros(length, "i1")
    offsets[2], indices[1] = 0, 1
    views = np.zeros((length, 4), "i4")
    views[1] = 20, 0, 0, 1
    columns = {
        "its offsets fall": unchecked(pa.string(), length, offsets, np.zeros(length, "u1")),
        "its view lies outside": pa.Array.from_buffers(
            pa.string_view(), length, [None, pa.py_buffer(views), pa.py_buffer(bytes(20))]
        ),
        "its index is 1, but": pa.DictionaryArray.from_arrays(indices, ["a"], safe=False),
    }
    for words, column in columns.items():
        table = {"n": np.zeros(length), "bad": pa.array(column)}
        with pytest.raises(ValueError, match=f'column "bad" is malformed at row 1: {words}'):
            akd.argsort(table, order=["n", "bad"])
        with pytest.raises(ValueError, match=f"malformed at row 1: {words}"):
            akd.take(table["bad"], [1])
        named = pd.Series(pd.arrays.ArrowExtensionArray(table["bad"]), name="bad")
        for call in (akd.group_by, akd.unique, akd.rank, akd.max, lambda x: akd.isin(x, ["a"])):
            with pytest.raises(ValueError, match=f'"bad" is malformed at row 1: {words}'):
                call(named)


def test_a_nested_column_is_named():
    frame = pl.DataFrame(FLIGHTS)
    for call in (
        akd.sort,
        akd.unique,
        akd.rank,
        akd.group_by,
        akd.median,
        lambda x: akd.isin(x, [1]),
    ):
        with pytest.raises(TypeError, match=r"List\(Int64\), named 'legs'\) has no order"):
            call(frame["legs"])
    with pytest.raises(TypeError, match="key 0 is a table"):
        akd.sum(frame["delay"], by=frame)


def test_columns_of_different_lengths_are_named():
    with pytest.raises(ValueError, match="'a' has 1, 'b' has 2"):
        akd.argsort({"a": ["x"], "b": [1, 2]}, order="a")
    with pytest.raises(ValueError, match="column 1 has 1 rows, but column 0 has 2"):
        akd.lexsort([["x"], [1, 2]])
