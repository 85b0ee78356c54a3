"""Each benchmark runs to its end at a small size. No test here asserts a time."""

import json
import os
import re
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from akd_bench.suites import SUITES

CHOSEN = list(SUITES) if "AKD_TEST_THOROUGH" in os.environ else ["everyday", "sort", "daemon"]


@pytest.fixture
def bench(build_dir, tmp_path, monkeypatch):
    # With no real inputs, whether or not scripts/bench has fetched them.
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))

    def run(*words):
        command = [sys.executable, "-m", "akd_bench", "--build", build_dir, *words]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    return run


def test_a_suite_runs_and_fills_in_the_page(bench, root, tmp_path):
    page = tmp_path / "performance.md"
    shutil.copy(root / "docs/performance.md", page)
    page.write_text(re.sub(r"(?m)^\|.*\n", "", page.read_text()))
    ended = bench(*CHOSEN, "--size=3000", "--effort=0.05", "--json", "--markdown", f"--page={page}")
    assert ended.returncode == 0, ended.stderr
    cases = json.loads(ended.stdout)["cases"]
    assert {case["suite"] for case in cases} == set(CHOSEN)
    assert [case["notes"] for case in cases if case["notes"]] == []
    assert any("vqsort" in case["seconds"] for case in cases)
    empty = re.findall(r"<!-- \w+:?(.*) -->\n+<!-- end", page.read_text())
    assert [suites for suites in empty if set(suites.split()) <= set(CHOSEN)] == []
    bars = ElementTree.parse(page.with_suffix(".svg")).findall("{*}path")
    assert len(bars) == sum(len(case["seconds"]) for case in cases if case["suite"] == "everyday")


def test_filters_choose_the_cases(bench):
    ended = bench("sort", "--type=f32,u8", "--input=saw,some-nan", "--size=2^10", "--json")
    assert [case["case"] for case in json.loads(ended.stdout)["cases"]] == [
        "sort f32 saw 2^10",
        "sort f32 some-nan 2^10",
        "sort u8 saw 2^10",
    ]


def test_a_job_that_fails_is_reported_and_fails_the_run(bench):
    overflowing = "--operation=prod", "--type=u64", "--input=uniform", "--layout=flat"
    ended = bench("reduce", *overflowing, "--size=1000")
    assert ended.returncode == 1
    assert "FAILED: akd failed" in ended.stdout


@pytest.mark.parametrize("word", ["sotr", "--type=f33", "--size=1.5", "--size=0"])
def test_wrong_usage_is_named(bench, word):
    ended = bench(word)
    assert ended.returncode == 2
    assert repr(word.rpartition("=")[2]) in ended.stderr
