"""Several keys, groups and statistics, against pandas and NumPy."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from test_arrays import assert_same


def make_flights(count):
    rng = np.random.default_rng(0)
    carriers = ["UA", "9E", "a, b", 'say "x"', "two\nlines", "Über", None]
    frame = pd.DataFrame(
        {
            "carrier": rng.choice(np.array(carriers), count),
            "month": rng.integers(1, 4, count),
            "delay": pd.array(rng.integers(-50, 200, count), dtype="Int64"),
            "tail": [f"N{number}" for number in rng.integers(0, count // 3, count)],
        }
    )
    frame.loc[rng.random(count) < 0.03, "delay"] = pd.NA
    return frame


@pytest.fixture(scope="module")
def long_flights():
    """Long enough for several batches, which threads share."""
    frame = make_flights(300_000)
    return frame, frame.to_csv(index=False)


FLIGHTS = make_flights(3000)
TEXT = FLIGHTS.to_csv(index=False)


def table(akctl, command, text=TEXT):
    return pd.read_csv(io.StringIO(akctl.text(command, text)))


@pytest.mark.parametrize("threads", [1, 3])
def test_several_keys_each_with_a_direction(akctl, long_flights, threads):
    frame, text = long_flights
    akctl.save(t=text)
    order = frame.sort_values(["carrier", "delay", "tail"], ascending=[True, False, True]).index
    keys = f"t.csv -c carrier -c delay:desc -f 4 --threads {threads}"
    assert_array_equal(akctl.array(f"argsort {keys}"), order)
    best = akctl.text(f"topk -k 50 --smallest {keys}")
    assert best == frame.loc[order[:50]].to_csv(index=False)


def test_rows_by_words_that_fall_with_missing_ones_first(akctl):
    rows = FLIGHTS.sort_values(["carrier", "month"], ascending=[False, True], na_position="first")
    assert akctl.text("sort -r -c carrier -c month:asc --nan-first", TEXT) == rows.to_csv(
        index=False
    )


def test_topk_by_groups(akctl, long_flights):
    frame, text = long_flights
    ordered = frame.sort_values(["carrier", "month", "delay"], ascending=[True, True, False])
    best = ordered.groupby(["carrier", "month"], dropna=False).head(3)
    assert akctl.text("topk -c delay -k 3 --by carrier --by 2", text) == best.to_csv(index=False)


@pytest.mark.parametrize("keys", [["tail"], ["carrier", "delay"]])
def test_unique_with_counts(akctl, long_flights, keys):
    frame, text = long_flights
    text += text.split("\n", 1)[1]
    counts = (2 * frame.groupby(keys, dropna=False).size()).reset_index(name="count")
    found = table(akctl, "unique --with-counts -c " + " -c ".join(keys), text)
    assert_frame_equal(found, counts.astype(found.dtypes))


def test_unique_in_each_format(akctl):
    text = "k;v\nb;2\n;2\nb;1\n"
    assert akctl.text("unique -c k", text) == 'k\nb\n""\n'
    assert akctl.text("unique -f 2 --with-counts", text) == "v;count\n1;1\n2;2\n"
    found = json.loads(akctl.text("unique -c k --with-counts --json", text))
    assert found == {"k": ["b", None], "count": [2, 1]}
    assert_same(akctl.array("unique -c v", text), [1, 2])
    x = np.array([3, np.nan, 1, 3], "f4")
    assert_same(akctl.array("unique --counts n.npy", x), np.unique(x))
    assert_same(np.load(akctl.folder / "n.npy"), [1, 2, 1])
    assert akctl.text("unique --with-counts", x) == "1\t1\n3\t2\nnan\t1\n"


@pytest.mark.parametrize("name", ["sum", "min", "mean", "median", "std", "var"])
def test_a_reduction_by_groups(akctl, name):
    flags = "--ddof 1" if name in ("std", "var") else ""
    found = table(akctl, f"reduce {name} -c delay --skip-nan --by carrier --by month {flags}")
    groups = FLIGHTS.groupby(["carrier", "month"], dropna=False)["delay"]
    assert_frame_equal(found, groups.agg(name).reset_index(name=name).astype(found.dtypes))


def test_totals_by_groups_are_exact_beside_gaps(akctl):
    text = f"k,v\na,{2**53}\nb,\na,1\nb,5\n"
    assert akctl.text("reduce sum -c v --by k", text) == f"k,sum\na,{2**53 + 1}\nb,nan\n"
    assert akctl.text("reduce prod -c v --by k --skip-nan", text) == f"k,prod\na,{2**53}\nb,5\n"
    assert akctl.text("reduce argmax -c v --by k --skip-nan", text) == "k,argmax\na,0\nb,3\n"


def test_quantiles_scans_and_ranks_by_groups(akctl):
    delays = FLIGHTS["delay"].astype(float).groupby(FLIGHTS["month"])
    flags = "-c delay --by month --skip-nan"
    found = table(akctl, f"quantile -q 0.5,0.99 {flags}")
    assert list(found) == ["month", "q0.5", "q0.99"]
    assert_allclose(found.iloc[:, 1:], delays.quantile([0.5, 0.99]).unstack())
    assert akctl.array(f"quantile -q 0.5,0.99 {flags}", TEXT).shape == (3, 2)
    sums = FLIGHTS["delay"].fillna(0).groupby(FLIGHTS["month"]).cumsum()
    assert_array_equal(akctl.array(f"scan sum {flags}", TEXT), sums)
    ranks = delays.rank(method="min", ascending=False)
    assert_array_equal(akctl.array(f"rank -r --method min {flags}", TEXT), ranks)
    words = FLIGHTS["carrier"].rank(ascending=False)
    assert_array_equal(akctl.array("rank -c carrier:desc --skip-nan", TEXT), words)


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("reduce min -c v --by k", "k,min\n"),
        ("quantile -q 0.5 -c v --by k", "k,q0.5\n"),
        ("topk -k 2 -c v --by k", "k,v\n"),
        ("unique -c k --with-counts", "k,count\n"),
        ("rank -c v --by k", ""),
    ],
)
def test_a_table_with_no_rows(akctl, command, expected):
    assert akctl.text(command, "k,v\n") == expected


def test_statistics_of_arrays(akctl, rng):
    x = rng.standard_normal((5, 40))
    assert_same(akctl.array("reduce median --axis 1", x), np.median(x, axis=1))
    assert_allclose(akctl.array("reduce std --axis 0", x), x.std(axis=0))
    expected = np.quantile(x, [0.1, 0.7], axis=1, method="lower").T
    assert_same(akctl.array("quantile -q 0.1,0.7 --axis 1 --method lower", x), expected)
    assert_same(akctl.array("histogram --bins 7", x), np.histogram(x, 7)[0])
    days = "2024-01-01\n2024-01-05\n"
    assert "--method lower" in akctl.error("reduce median", days)
    assert akctl.text("quantile -q 0.5 --method higher", days) == "2024-01-05\n"


def test_a_histogram_has_its_edges_in_text(akctl):
    text = "v\n1\n2\n4\n9\n"
    assert (
        akctl.text("histogram --bins 2 --range 0,4", text) == "low\thigh\tcount\n0\t2\t1\n2\t4\t2\n"
    )
    assert json.loads(akctl.text("histogram --bins 0,3,10 --json", text))["count"] == [2, 2]


def test_isin(akctl):
    akctl.save(t="k,v\nUA,1\n,2\nAA,3\n", values=[3.0, 1.5])
    assert akctl.text("isin t.csv:v values.npy") == "false\nfalse\ntrue\n"
    assert akctl.text("isin t.csv:k", 'DL\nUA\n""\n') == "true\nfalse\nfalse\n"
    assert akctl.text("isin t.csv:k", "") == "false\nfalse\nfalse\n"
    assert "has words" in akctl.error("isin t.csv:k values.npy")


def test_nearest_with_a_mask(akctl):
    akctl.save(base=np.eye(3, dtype="f4"), mask=[False, True, True], short=[True])
    assert akctl.text("nearest base.npy -k 1 --mask mask.npy", "9 1 2\n") == "0\t2\t2\n"
    assert "3 vectors" in akctl.error("nearest base.npy -k 1 --mask short.npy", "9 1 2\n")
