"""The command line, and the commands that ask about the daemon."""

import json
import re
import subprocess
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[2]


def test_every_command_has_help_with_examples(akctl):
    listing = akctl.text("--help").split("Commands:\n")[1].split("\n\n")[0]
    names = re.findall(r"^  (\w+)", listing, re.MULTILINE)
    assert {"sort", "argsort", "topk", "reduce", "devices", "status", "stop"} <= set(names)
    for name in names:
        assert f"akctl {name}" in akctl.text(f"{name} --help").split("Examples:")[1]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "name a command"),
        ("frob", 'unknown command "frob"'),
        ("sum", "akctl reduce sum"),
        ("sort --frob", "unknown option --frob"),
        ("sort -k 3", "sort takes no"),
        ("sort a b", "one argument too many"),
        ("sort --dtype f128", "--dtype is"),
        ("sort -o x.parquet", "cannot write .parquet"),
        ("topk", "needs -k"),
        ("topk -k -1", "0 or more"),
        ("put", "name"),
        ("cancel x", "not a job's number"),
        ("tune", "--device"),
        ("reduce", "name a reduction"),
        ("reduce mode", '"mode" is not a reduction'),
        ("reduce sum --ddof 1", "--ddof cannot go with sum"),
        ("reduce median --wrap", "--wrap cannot go with median"),
        ("quantile", "needs -q"),
        ("quantile -q 50", "from 0 to 1"),
        ("quantile -q 0.5,", "numbers with commas"),
        ("rank --method first", "average|min"),
        ("histogram --bins 1,2 --range 0,3", "--range cannot go with"),
        ("histogram --bins 2.5", "a whole number"),
        ("unique --with-counts -o x.npy", "--counts OUT"),
        ("sort --memory 10", "1M or more"),
        ("sort -r -f 1:desc", "a direction of its own"),
        ("reduce sum -f 1:desc", "no order is asked"),
        ("reduce sum -f 1:text", "numbers or dates are needed"),
        ("sort -f 1 -f 1:text -o x.npy", "only as text"),
        ("scan mean", "sum, prod, min, max"),
        ("search -", "only one input"),
        ("map x --skip-nan", "need --reduce"),
        ("map a a=1 a=2", "given twice"),
        ("map a a=1,5", "no comma"),
        ("matmul - --dtype f32 --format raw", "--width"),
        ("nearest base.npy", "needs -k"),
        ("reduce sum -c a -c b", "reduce takes one column"),
        ("topk -k 1 --count 2", "--count is given twice"),
        ("sort --na x --na y", "--na is given twice"),
        ("sort -o --json", "--output needs a value"),
        ("sort -o -r", "--output needs a value"),
        ("sort -o=x.txt", "-o takes its value with no ="),
        ("sort --json -o x.npy", "--json disagrees"),
        ("sort --json --output-format text", "--json disagrees"),
        ("topk -k 1 --json -o x.npy --indices y.npy", "--json disagrees"),
        ("sort --no-header --units skip", "cannot go with --units"),
        ("sort --threads 0", "1 or more"),
        ("sort --threads 4294967297", "below 2^31"),
        ("sort --threads 2 --device cpu", "--threads is for auto and local"),
        ("reduce max --wrap", "--wrap is for sum and prod"),
        ("scan min --wrap", "--wrap is for sum and prod"),
        ("map x a=2", "a is given, but the expression does not use it"),
        ("map 1+1 --dtype f32", "there is no input"),
        ("map 1+1 --header", "no input is text"),
        ("runs @a -c x", "--column is for text"),
        ("runs @a --format raw", "no input is a file"),
        ("top --interval 2", "--interval is for a terminal"),
    ],
)
def test_wrong_usage_is_status_2(akctl, words, message):
    assert message in akctl.error(words, "1\n", status=2)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("search a.npy a.npy --column x", "--column is for text"),
        ("matmul a.npy a.npy --skip 1", "--skip is for text"),
        ("nearest a.npy a.npy -k 1 --header", "--header is for text"),
        ("scan sum t.csv:x -c y", "so is the column of each text input"),
        ("map x x=a.npy y=a.npy", "y is given, but the expression does not use it"),
    ],
)
def test_what_no_input_would_use_is_refused(akctl, words, message):
    akctl.save(a=[1.0, 2.0], t="x,y\n1,2\n")
    assert message in akctl.error(words, status=2)


def test_options_that_take_effect_are_not_refused(akctl):
    akctl.save(a=[1.0, 2.0], t="x,y\n1,2\n")
    assert akctl.text("sort -r -r --dtype i8 --dtype i8 --threads 2", "1\n2\n") == "2\n1\n"
    assert akctl.text("reduce sum --initial -1 --na=--none --skip-nan", "5\n--none\n") == "4\n"
    assert akctl.text("map 2*i x=a.npy") == "0\n2\n"
    assert akctl.text("search a.npy t.csv -c y") == "1\n"
    assert json.loads(akctl.text("topk a.npy -k 1 --json --indices i.npy"))["indices"] == [1]


def test_an_initial_date_must_have_a_zone_just_if_the_input_has(akctl):
    words, naive, zoned = "reduce max --initial ", "2024-01-01T09:00", "2024-01-01T10:00+02:00"
    assert "dates with no time zone" in akctl.error(words + zoned, naive)
    assert "dates with a time zone" in akctl.error(words + naive, zoned)
    assert akctl.text(words + naive + "Z", zoned).startswith("2024-01-01T09:00")


def test_failure_is_status_1(akctl):
    assert "No such file" in akctl.error("sort missing.npy")
    assert "cuda:99" in akctl.error("sort --device cuda:99", "1\n")


def test_devices_lists_the_cpu(akctl):
    assert "cpu" in [device["id"] for device in json.loads(akctl.text("devices --json"))]
    assert re.search(r"^cpu ", akctl.text("devices"), re.MULTILINE)


def test_status_then_stop(akctl, start_daemon):
    with start_daemon("--threads", "3") as own:
        akctl.environment = own.environment
        akctl.run("sort --device cpu", "2\n1\n")
        status = json.loads(akctl.text("status --json"))
        assert (status["pid"], status["threads"], status["jobs_done"]) == (own.process.pid, 3, 1)
        assert "buffer_bytes" in status
        assert own.socket in akctl.text("status")
        akctl.run("stop")
        assert own.process.wait() == 0
        assert own.socket in akctl.error("status")


def test_bench_times_each_job_at_each_length(akctl):
    rows = json.loads(akctl.text("bench --device cpu --max-length 70000 --json"))
    assert [(row["job"], row["elements"], row["device"]) for row in rows] == [
        (job, length, "cpu")
        for job in ("sort", "argsort", "top-100", "sum")
        for length in (70000, 4375)
    ]
    assert len(akctl.text("bench --max-length 5").splitlines()) == 5


def test_selftest(akctl):
    flags = "--device cpu --cases 20 --max-length 2000"
    result = json.loads(akctl.text(f"selftest {flags} --only argsort --json"))
    assert result["ok"]
    assert result["passed"] > 0
    assert "nonsense" in akctl.error(f"selftest {flags} --only nonsense")


def test_the_manuals_name_every_command_and_option(akctl):
    names = re.findall(r"^  (\w+)  ", akctl.text("--help"), re.MULTILINE)
    options = set(re.findall(r"--[a-z-]+", "".join(akctl.text(f"{name} -h") for name in names)))
    for page in ["docs/akctl.md", "docs/man/akctl.1.scd"]:
        words = set(re.findall(r"[a-z-]+", (SOURCE / page).read_text()))
        assert {*names, *options} - words == set()


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("to", ["topk", "top"]),
        ("topk --sm", ["--smallest"]),
        ("sort --thr", ["--threads"]),
        ("sort --des", ["--descending"]),
        ("reduce arg", ["argmin", "argmax"]),
        ("scan m", ["min", "max"]),
        ("map x --reduce arg", ["argmin", "argmax"]),
        ("rank --method m", ["min", "max"]),
        ("nearest --metric c", ["cosine"]),
        ("sort --dtype f", ["f16", "f32", "f64"]),
        ("sort --decimal c", ["comma"]),
        ("sort --output x", []),
    ],
)
def test_bash_completes_commands_options_and_choices(akctl, typed, expected):
    script = """source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
                _akctl "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}" """
    words = ["bash", "-c", script, SOURCE / "client/akctl/akctl.bash", *akctl.command(typed)]
    assert subprocess.check_output(words, text=True).split() == expected


def test_tune_passes_on_the_daemons_refusal(akctl):
    assert "cuda:99" in akctl.error("tune --device cuda:99")
