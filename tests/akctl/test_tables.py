"""The tables that people have: each is read rightly, or the option that decides is named."""

import csv
import gzip
import io
import itertools
from datetime import date

import numpy as np
import pytest

LOG = "".join(
    f'10.0.0.{n} - - [31/Jan/2024:10:00:0{n} +0000] "GET /{n} HTTP/1.1" 200 {size} "-" '
    '"Mozilla/5.0 (X11; Linux)"\n'
    for n, size in enumerate([512, 9000, 70, 1024])
)
PS = """USER   PID %CPU    VSZ   RSS TTY   STAT START   TIME COMMAND
root     1  0.0 167000 11000 ?     Ss   Jan05   0:02 /sbin/init splash
ann    812  1.5 900000 95000 pts/0 Sl+  10:15   1:20 python -c print(1,2)
ann    900  0.0   8000   700 pts/1 R+   10:20   0:00 ps aux
"""


def run_on(akctl, name, rows, command, **options):
    """` / ` parts the rows."""
    (akctl.folder / name).write_text(rows.replace(" / ", "\n") + "\n")
    return akctl.run(f"{command} {name}", **options)


@pytest.mark.parametrize(
    ("name", "rows", "command", "expected"),
    [
        ("t.csv", "country,2019,2020 / Aa,1,2 / Bb,3,4", "reduce sum -f 2 --header", "4"),
        ("t.csv", "country,2019,2020 / Aa,1,2 / Bb,3,4", "reduce sum -c 2019", "4"),
        ("t.csv", "Aa,2019,5 / Bb,2020,7", "reduce sum -f 2", "4039"),
        ("t.csv", "a|5,1 / c|6,2", "reduce sum -f 2", "3"),
        ("t", "# t x y / 1 10 100 / 2 20 200", "reduce sum -c x", "30"),
        ("t", "# t x y / 1 10 100 7 / 2 20 200 8", "reduce sum -c x", "30"),
        ("t", "a,b / x,2 / w,3 / x,1", "sort -c a -c b", "a,b / w,3 / x,1 / x,2"),
        ("t", "a,b / 1,NULL / 2,5 / 3,N/A / 4,#N/A", "reduce sum -c b --skip-nan", "5"),
        ("t", "a,b / NO,1 / ,2 / NA,3 / DE,4", "argsort -c a", "3 / 2 / 0 / 1"),
        ("t", "a,b,c / 1,10,x / 2,20 / 3,30,y", "reduce sum -c b", "60"),
        ("t", "a,b,c / 1,10,5 / 2,20 / 3,30,6", "reduce sum -c c", "nan"),
        ("t.tsv", 'n\tv / "Big" Al\t1 / Bo\t2 / "Cy\t4', "reduce sum -c v", "7"),
        ("t", "h,w / r1,150,50 / r2,160,60", "reduce sum -c h", "310"),
        ("t", 'k,v / a,"1,250.50" / b,89.25', "reduce sum -c v", "1339.75"),
        ("t", 'k,v / a,"1,250" / b,"2,000,000"', "reduce sum -c v", "2001250"),
        ("t", "k;v / a;1.250 / b;2,5 / c;1 000,5", "reduce sum -c v", "2253"),
        ("t", "k,v / a,$12.50 / b,($2.25)", "reduce sum -c v", "10.25"),
        ("t", "d / Feb 1 2000 / Jan 1 2000", "argsort -c d", "1 / 0"),
        ("t", "d / 3/14/2024 / 12/25/2023", "argsort -c d", "1 / 0"),
        ("t", "d / 1/2/2024 / 2/1/2024 / 13/1/2023", "argsort -c d", "2 / 1 / 0"),
        ("t", "d / 1/2/2024 / 2/1/2024", "argsort -c d --date-order mdy", "0 / 1"),
        ("t", "d / 1/31/24 1:05 PM / 1/31/24 12:05 AM", "reduce min -c d", "2024-01-31T00:05:00"),
        (
            "t",
            "d / 9999-12-31 23:59:59.9999999 / 2024-01-01 09:00:00.1234567",
            "argsort -c d",
            "1 / 0",
        ),
        ("t", "a,b / 1,True / 2,False / 3,True", "reduce sum -c b", "2"),
        ("t", "x,y / 1,10 / # paused / 2,20", "reduce sum -c y", "30"),
        ("t", "x,y / red,10 / #ff0000,3 / blue,20", "reduce sum -c y", "33"),
        ("t", "id,v,kind / 1,10,total / 2,2,partial", "reduce sum -c v", "12"),
        ("t", "```csv / k,v / b,1 / a,2 / ```", "argsort -c k", "1 / 0"),
        ("t", "zip,v / 10001,2 / 01234,1", "unique -c zip", "zip / 01234 / 10001"),
        (
            "t",
            f"id / {10**22 + 2} / {10**22 + 1}",
            "unique -c id",
            f"id / {10**22 + 1} / {10**22 + 2}",
        ),
        ("t", "k,v / #a, / #b,3", "sort -c v --comments keep", "k,v / #b,3 / #a,"),
        ("t", "k,v / a,1 / # paused, / b,3", "reduce sum -c v", "4"),
        ("t", "0 1 / 0.5 1.5", "reduce sum -f 2", "2.5"),
        ("t", "5 EUR / 6 USD", "reduce sum -f 1", "11"),
        ("t", "5 - / 6 -", "reduce sum -f 1", "11"),
        ("t", "7 Jan 2024 / 6 Feb 2024", "reduce max -f 1", "7"),
        ("t", "7 Jan 2024 / 6 Feb 2024", "reduce max", "2024-02-06"),
        ("t.csv", "7 Jan 2024 / 6 Feb 2024", "reduce max -f 1", "2024-02-06"),
        ("t", "2024-01-02 10:00 / 2024-01-02 11:00", "reduce argmax -f 1", "1"),
        ("t", "v / 1 / 3", "topk -c v -k 10", "v / 3 / 1"),
        ("t", "v / 10 / 9 / x", "sort -c v:text", "v / 10 / 9 / x"),
        ("t", "pear / Fig / apple", "sort", "Fig / apple / pear"),
    ],
)
def test_a_table_that_has_one_reading(akctl, name, rows, command, expected):
    assert (
        run_on(akctl, name, rows, command).stdout.decode() == expected.replace(" / ", "\n") + "\n"
    )


@pytest.mark.parametrize(
    ("name", "rows", "command", "message"),
    [
        ("t.csv", "country,2019,2020 / Aa,1,2 / Bb,3,4", "reduce sum -f 2", "--header"),
        ("t.csv", "name,town / Al,Rome / Bo,Oslo", "sort -f 2", "--header"),
        ("t.tsv", 'n\tv / "Al\t1 / Bo\t2 / Cy"\t4', "reduce sum -c v", "--quotes"),
        ("t", "k,v / a,$12.50 / b,£2", "reduce sum -c v", "currency"),
        ("t", "d / 3/4/2024 / 12/11/2023", "argsort -c d", "--date-order"),
        ("t", "d / 13/4/2024 / 4/13/2024", "argsort -c d", "line 2 has the day first"),
        ("t", "k,v / 1,5 / 2,7 / 3,1O", "sort -c v", "line 4"),
        ("t", "k,v / 1,x / 2,y / 3,10", "sort -c v", ":text"),
        ("t", "0,1 / 0.5,1.5", "reduce sum -f 2", "--header"),
        ("t", "k,v / #love, / #cats,3", "sort -c v", "--comments"),
        ("t", "k,v / #N/A, / b,3", "sort -c v", "--comments"),
        ("t", "k,v / # of cats,NA / b,3", "sort -c v", "--comments"),
        ("t", "v / $1.2M / $900K / $15M", "sort -c v", ":text"),
        ("t", "v / €2bn / €15m", "sort -c v", ":text"),
        ("t", "v / <5 / >10 / <20", "sort -c v", ":text"),
        ("t", "k,v / a,1 / b,2 / Total,3", "reduce sum -c v", "--totals"),
    ],
)
def test_a_table_that_has_two_readings_or_none(akctl, name, rows, command, message):
    assert message in run_on(akctl, name, rows, command, status=1).stderr


def test_logs_and_ps_are_split_at_spaces(akctl):
    assert akctl.text("topk -f 10 -k 3 --indices -", LOG) == "1\n3\n0\n"
    header, init, python, ps = PS.splitlines(keepends=True)
    assert akctl.text("topk -c RSS -k 3", PS) == header + python + init + ps


@pytest.mark.parametrize("unit", ["Y", "M", "D", "h", "m", "s", "ms", "us", "ns", "ps"])
def test_akctls_own_dates_read_back(akctl, unit):
    printed = akctl.text("sort -r", np.array([-3, 40, 7], f"M8[{unit}]"))
    assert akctl.text("argsort", printed) == "2\n1\n0\n"


def test_the_cell_that_settles_a_form_may_be_far_down(akctl):
    text = "d;v\n" + "1/2/2024;1.250\n2/1/2024;1\n" * 200_000 + "13/1/2024;0,5\n"
    assert akctl.text("reduce max -c d", text) == "2024-02-01\n"
    assert akctl.text("reduce sum -c v", text) == "250200000.5\n"


@pytest.mark.parametrize("code", ["01234", str(10**22 + 1)])
@pytest.mark.parametrize("command", ["unique --with-counts -c zip", "reduce sum -c v --by zip"])
def test_a_code_far_down_is_not_grouped_as_a_number(akctl, command, code):
    text = "zip,v\n" + "1234,1\n" * 1000 + f"{code},1\n"
    assert "line 1002" in (message := akctl.error(command, text))
    assert ":text" in message
    assert set(akctl.text(f"{command}:text", text).split()[1:]) == {"1234,1000", f"{code},1"}


# ---- Three tables, in the ways that spreadsheets save them ----

SAMPLES = {
    "ledger": [
        ("payee", "day", "amount"),
        ("Müller, Anna", date(2024, 3, 14), 1250.5),
        ('The "Corner" Shop', date(2023, 12, 25), -42.25),
        ("Rent\nMarch", date(2024, 3, 1), -1800.0),
        ("Tax; refund", date(2024, 1, 2), 310.75),
    ],
    "weather": [
        ("station", "day", "rain"),
        ("Oslo", date(2021, 7, 30), 0.25),
        ("São Paulo", date(2021, 7, 2), None),
        ("Nome", date(2021, 2, 7), 12.5),
        ("Perth", date(2020, 11, 9), 3.0),
    ],
    "stock": [
        ("part", "day", "count"),
        ('5" nail', date(2022, 5, 6), 1200000),
        ("M6 nut", date(2022, 6, 5), 17),
        ("hinge #2", date(2022, 6, 21), 4500),
        ("NA valve", date(2019, 1, 1), 0),
    ],
}
# The delimiter, the marks before thousands and fractions, and the form of dates.
LOCALES = [
    (",", "", ".", "%Y-%m-%d"),
    (",", ",", ".", "%m/%d/%Y"),
    (";", ".", ",", "%d.%m.%Y"),
    (";", "\u202f", ",", "%d/%m/%Y"),
    ("\t", ",", ".", "%d-%b-%y"),
    ("|", "'", ".", "%B %d, %Y"),
]
SAVINGS = {
    "plain": lambda text: text.encode(),
    "Windows": lambda text: ("\ufeff" + text.replace("\n", "\r\n")).encode(),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "titled": lambda text: f"Report for the year\n\n{text}\n\n".encode(),
    "gzip": lambda text: gzip.compress(text.rstrip().encode()),
}


def saved(rows, locale, quoting):
    delimiter, thousands, point, dates = locale
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, quoting=quoting, lineterminator="\n")
    writer.writerow(rows[0])
    for word, day, number in rows[1:]:
        digits = "" if number is None else f"{number:,}"
        digits = digits.translate({ord(","): thousands, ord("."): point})
        writer.writerow([word, day.strftime(dates), digits])
    return text.getvalue()


@pytest.mark.parametrize("locale", LOCALES)
@pytest.mark.parametrize("sample", SAMPLES)
def test_a_sample_however_it_was_saved(akctl, sample, locale):
    (word, day, number), *rows = SAMPLES[sample]
    quotings = itertools.cycle([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    for (way, save), quoting in zip(SAVINGS.items(), quotings, strict=False):
        text = save(saved(SAMPLES[sample], locale, quoting))
        for column, name in enumerate([word, day]):
            order = sorted(range(len(rows)), key=lambda row: rows[row][column])
            assert list(map(int, akctl.text(f"argsort -c {name}", text).split())) == order, way
        total = float(akctl.text(f"reduce sum -c {number} --skip-nan", text))
        assert total == sum(row[2] or 0 for row in rows), way


# ---- Other kinds of file ----


def test_gzip_may_have_several_members_but_must_be_whole(akctl):
    packed = gzip.compress(b"a|5,1\n") + gzip.compress(b"c|6,2\n")
    (akctl.folder / "t.csv.gz").write_bytes(packed)
    assert akctl.text("reduce sum -f 2 t.csv.gz") == "3\n"
    assert "truncated" in akctl.error("reduce sum -f 2", packed[:-3])
    assert "damaged" in akctl.error("reduce sum -f 2", packed[:-8] + bytes(8))


@pytest.mark.parametrize(
    ("name", "start", "message"),
    [
        ("t.parquet", b"PAR1", "Parquet: convert it to CSV"),
        ("t", b"PAR1", "Parquet"),
        ("t.xlsx", b"PK\3\4", "save the sheet as CSV"),
        ("t.csv.zst", b"\x28\xb5\x2f\xfd", "zstdcat"),
    ],
)
def test_other_formats_are_refused_by_name(akctl, name, start, message):
    (akctl.folder / name).write_bytes(start + bytes(20))
    assert message in akctl.error(f"sort {name} -c a")
