"""Numbers one a line and tables, as people save them, against Python and pandas."""

import io
import math
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal


def lines(values):
    return "".join(f"{value}\n" for value in values)


def test_integers_of_every_length(akctl, rng):
    x = rng.integers(-(2**63), 2**63, 60000) >> rng.integers(0, 64, 60000)
    assert akctl.text("sort", lines(x)) == lines(np.sort(x))
    assert akctl.text("argsort", lines(x)) == lines(np.argsort(x, kind="stable"))


def test_floats_are_read_exactly(akctl, rng):
    x = rng.standard_normal(4000) * 10.0 ** rng.integers(-30, 30, 4000)
    cells = [format(value, style) for value in x for style in ["", ".3f", ".18e", ".25g", ".6E"]]
    cells = [cell if "." in cell else f"{cell}e0" for cell in cells]
    cells += ["9007199254740993.0", "0.000001234567890123456789", "5e-324", "1e-999", ".5", "5."]
    assert_array_equal(akctl.array("sort", lines(cells)), sorted(map(float, cells)))


def test_rows_come_out_unchanged_with_ties_in_order(akctl):
    assert akctl.text("sort", "10\n7\n007\n+7\n 2 \nNA\n1e0") == "1e0\n 2 \n7\n007\n+7\n10\nNA\n"
    assert akctl.text("sort -r", "1\r\n3\r\n\r\n2") == "3\r\n2\r\n1\r\n"
    assert akctl.text("sort", "") == ""
    assert akctl.text("sort -c b", "a,b\n") == "a,b\n"


CLEAN = "name,price,n\nfig,2.5,1\nkiwi,NA,2\nlime,10.25,3\npear,-1,4\n"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\nkiwi", "\n,,\nkiwi"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " | "),
        CLEAN.replace(",", "   "),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("NA", ""),
        CLEAN.replace("price", "Price"),
        CLEAN.replace("2.5", '"2,5"').replace("10.25", '"10,25"'),
        CLEAN.replace("fig", '"a ""fig"",\n7,7"'),
        CLEAN.replace("fig", '5" fig'),
        CLEAN.rstrip(),
        "\ufeff" + CLEAN,
        "Fruit, by price\n\n" + CLEAN,
        "Fruit prices,,\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        lines(",".join(f'"{cell}"' for cell in row.split(",")) for row in CLEAN.split()),
    ],
)
def test_a_table_however_it_was_saved(akctl, text):
    assert akctl.text("argsort --column price", text) == "3\n0\n2\n1\n"
    assert akctl.text("reduce sum --field 2 --skip-nan", text) == "11.75\n"


def test_the_title_and_header_stay_on_top(akctl):
    top = "\ufeffFruit prices\r\n\r\nname;Größe\r\n"
    text = top + 'fig;2,5\r\n"two\nlines";7\r\npear;1'
    assert akctl.text("sort -c GRÖßE", text) == top + 'pear;1\r\nfig;2,5\r\n"two\nlines";7\r\n'
    assert akctl.text("topk -k 1 -f 2", text) == top + '"two\nlines";7\r\n'


def test_a_header_that_was_guessed_is_named(akctl):
    result = akctl.run("reduce sum", "value\n1\n2\n")
    assert result.stdout == b"3\n"
    assert 'line 1 ("value") is taken as the header' in result.stderr
    assert akctl.run("reduce sum --header", "2024\n1\n2\n").stdout == b"3\n"
    assert akctl.run("reduce sum -f 2", "id,2024\n1,1\n2,2\n").stdout == b"3\n"
    result = akctl.run("argsort -f 2", "ann,\nbob,5\ncy,4\n")
    assert (result.stdout, result.stderr) == (b"2\n1\n0\n", "")
    assert akctl.text("topk -k 1 -f 1", "   3 a b\n  12 c\n   4 d\n") == "  12 c\n"
    assert akctl.text("reduce sum -f 2", "U PID C\na 1 x y z\nb 2 x\nc 4 sh -c a,b\n") == "7\n"


@pytest.mark.parametrize(
    ("flags", "text", "message"),
    [
        ("", "1\n2\nabc\n", 'line 3: "abc" is not a number'),
        ("", "x\nabc\n1\n", 'line 2: "abc" is not a number'),
        ("", "$5\n€6\n", "line 1 has another"),
        ("", "1\n0x10\n", "line 2"),
        ("", "1\n1e999\n", "too large"),
        ("", "1\n99999999999999999999999\n", "does not fit 64 bits"),
        ("", "9007199254740993\n0.5\n", "line 2 has a float, and line 1 an integer"),
        ("", "0.5\n9007199254740993\n", "line 1 has a float, and line 2 an integer"),
        ("", "-1\n18446744073709551615\n", "a negative number"),
        ("", "1,5\n2,5\n", "--decimal comma"),
        ("", "1\n2\n3,5\n", "--decimal comma"),
        ("", "a,b\n1,2\n", 'line 1 has "a", "b"'),
        ("", "2024-01-01\n2024-01-02\n5\n", "line 1 has a date"),
        ("", "2024-01-01\n2023-02-29\n", "line 2"),
        ("", "2024-01-01\n01/02/2024\n", "line 2"),
        ("", "2024-01-01T10:00Z\n2024-01-01T11:00\n", "no time zone"),
        ("--no-header", "value\n1\n", "line 1"),
        ("--dtype u8", "1\n256\n", "does not fit --dtype u8"),
        ("-c c", "a;b\n1;2\n", 'no column "c"\nline 1 has "a", "b"'),
        ("-c 2", "a,b\n1,2\n3,4\n", "give --field"),
        ("", "2024_total\n1\n", "give --header"),
        ("-c a", "a,a\n1,2\n", "several columns"),
        ("-c b", "a,b\n1,2\n1,5,2\n", "line 3: it has 3 cells"),
        ("-c a", "a b\n1 2\n3\n", "line 3: it has 1 cell"),
        ("-c a", "a,b\n0,1,2\n1,3,4\n", "the header on line 1 has 2"),
        ("-f 3", "1,2\n3,4\n", "column number 3"),
        ("-c b", 'a,b\n"x\ny",1\n"open,2\nz,3\n', "line 4: a quote"),
        ("-c b", 'a,b\nx,"1,234"\ny,7\n', "line 2: the comma in"),
        ("-c b", "a;b\nx;1.234\ny;7\n", "--decimal point"),
        ("-c b", "a;b\nx;1.25\ny;2,5\n", "line 2 has a decimal point"),
        ("-c b", 'a,b\nx,"12,34.5"\ny,1\n', "line 2"),
        ("", "1\n\x1b[2J\n", r'"\x1b[2J"'),
        ("", "1\n2\n".encode("utf-16")[:-1], "truncated"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_refused(akctl, flags, text, message):
    assert message in akctl.error(f"sort {flags}", text)


@pytest.mark.parametrize(
    ("command", "text", "expected"),
    [
        ("sum", "9007199254740993\n2\n", "9007199254740995"),
        ("sum --skip-nan", "9007199254740993\nNA\n2\n", "9007199254740995"),
        ("sum", "9007199254740993\nNA\n", "nan"),
        ("sum", "1\n18446744073709551614\n", "18446744073709551615"),
        ("sum --dtype f64", "9007199254740993\n0.5\n", "9.007199254740992e+15"),
        ("sum --decimal comma", "1,5\n2,250\n", "3.75"),
        ("sum --na - --skip-nan", "1\n-\n2\n", "3"),
        ("sum --skip 2", "Report\n2024\n1\n2\n", "3"),
        ("sum --initial 0.5", "1\n2\n", "3.5"),
        ("sum", "", "0"),
        ("mean --skip-nan", "1\nNA\n2\n", "1.5"),
        ("min", "-9223372036854775808\n0\n", "-9223372036854775808"),
        ("max --skip-nan", "NA\n9007199254740993\n", "9007199254740993"),
        ("max", "1\ninf\n1e5\n", "inf"),
        ("argmin", "3\n\nNA\n1\n", "1"),
        ("argmin --skip-nan", '3\n""\n1\n', "2"),
        ("argmax --initial 9", "3\n1\n", "-1"),
        ("any", "0\n0\n", "false"),
        ("max", "2024-01-31\n2024-01-31 00:00:00.25\n", "2024-01-31T00:00:00.250"),
        ("min", "2024-01-01T10:00+02:00\n2024-01-01T09:00Z\n", "2024-01-01T08:00:00Z"),
    ],
)
def test_a_column_is_widened_as_it_is_read(akctl, command, text, expected):
    assert akctl.text(f"reduce {command}", text) == expected + "\n"


def test_widening_long_after_the_first_batch(akctl, rng):
    values = [*rng.integers(0, 10**6, 150_000).tolist(), 0.5, 999_999.5, 3]
    text = lines(values)
    assert float(akctl.text("reduce sum", text)) == math.fsum(values)
    assert int(akctl.text("reduce argmin", text)) == np.argmin(values)
    assert akctl.text("topk -k 20", text) == lines(sorted(values, reverse=True)[:20])
    assert akctl.text("sort", text) == lines(sorted(values))


def test_a_long_table_agrees_with_pandas(akctl, rng):
    count = 90_000
    frame = pd.DataFrame(
        {
            "note": rng.choice(["plain", "a, b", 'say "x"', "two\nlines"], count),
            "delay": pd.array(rng.integers(-50, 900, count), dtype="Int64"),
            "when": np.datetime64("2013-01-01T00:00:00") + rng.integers(0, 10**8, count),
        }
    )
    frame.loc[rng.random(count) < 0.03, "delay"] = pd.NA
    text = frame.to_csv(index=False)
    best = frame.nlargest(300, "delay", keep="first")
    assert akctl.text("topk -c delay -k 300", text) == best.to_csv(index=False)
    assert akctl.text("topk -c delay -k 300 --indices -", text) == lines(best.index)
    by_time = frame.sort_values("when", kind="stable")
    assert akctl.text("sort -c when", text) == by_time.to_csv(index=False)
    delays = pd.read_csv(io.StringIO(text))["delay"]
    assert_array_equal(akctl.array("sort -c delay", text), np.sort(delays), strict=True)
    assert float(akctl.text("reduce mean -c delay --skip-nan", text)) == delays.mean()


@pytest.mark.parametrize(
    "row", ["Total,,3", ",GRAND TOTAL:,3", "Total for May,,3\n,,\n", "Total,3"]
)
def test_a_row_of_totals_is_refused_until_the_user_decides(akctl, row):
    text = f"name,kind,n\nTotal Recall,film,1\nkiwi,fruit,2\n{row}\n"
    assert re.search("line 4: .* --totals skip", akctl.error("reduce sum -c n", text))
    assert akctl.text("reduce sum -c n --totals skip", text) == "3\n"


def test_totals_are_found_beside_the_first_column_and_can_be_kept(akctl):
    text = "  1 a.c\n  2 b.c\n  3 total\n"
    assert 'line 3: "total"' in akctl.error("topk -k 1 -f 1", text)
    assert akctl.text("topk -k 1 -f 1 --totals skip", text) == "  2 b.c\n"
    assert akctl.text("reduce sum -f 1 --totals keep", text) == "6\n"


@pytest.mark.parametrize("units", [",,kg", "-,,%", "(text),,", "text,NA,1/s"])
def test_a_row_of_units_is_refused_until_the_user_decides(akctl, units):
    top = f"name,n,mass\n{units}\n"
    text = top + "fig,2,5\nkiwi,1,6\n"
    assert re.search("line 2: .* --units skip", akctl.error("argsort -c n", text))
    assert akctl.text("sort -c n --units skip", text) == top + "kiwi,1,6\nfig,2,5\n"
    assert akctl.text("argsort -f 2 --units keep", text) == "2\n1\n0\n"


def test_a_first_row_with_a_missing_value_is_not_units(akctl):
    assert akctl.text("argsort -c n", "name,n\nfig,\nkiwi,1\n") == "1\n0\n"
    assert "--units skip" in akctl.error("argsort -c n", "name,n\n,kg\nkiwi,1\n")
