"""Writes a run's figures into docs/performance.md, and its chart beside it.

The page marks each place with <!-- LAYOUT: SUITE... -->, and then <!-- end -->. A place stays as it
is unless the run has all of its suites."""

import re
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from statistics import geometric_mean

from akd_bench import chart, report
from akd_bench.figures import Measure, Row

PLACE = re.compile(
    r"(?P<mark><!-- (?P<layout>[a-z]+):?(?P<suites>[a-z0-9 -]*) -->)\n.*?<!-- end -->", re.DOTALL
)


def _grids(rows: Sequence[Row]) -> list[report.Cells]:
    """A column for each contender and each figure, and a table for each set of figures."""
    tables: list[report.Cells] = []
    for measures, group in groupby(rows, lambda row: [one.name for one in row.figures]):
        own = list(group)
        names = list(dict.fromkeys(name for row in own for name in row.seconds))
        cells = [["Case", *names, *measures]]
        for row in own:
            times = [report.show_seconds(row.seconds[n]) if n in row.seconds else "" for n in names]
            cells.append([row.case, *times, *(one.show(n) for one, n in row.figures.items())])
        tables.append(cells)
    return tables


def _ranges(rows: Sequence[Row]) -> list[report.Cells]:
    """Each job's first measure of speed, over all its cases."""
    jobs: dict[str, list[tuple[Measure, float, str]]] = {}
    for row in rows:
        speeds = [(one, n, row.case) for one, n in row.figures.items() if not one.lower_is_better]
        jobs.setdefault(row.job, []).extend(speeds[:1])
    cells = [("Job", "Mean", "Worst", "Speed", "Worst case")]
    for job, cases in jobs.items():
        if cases:
            measure, worst, case = min(cases, key=lambda each: each[1])
            mean = geometric_mean(value for _, value, _ in cases)
            cells.append((job, measure.show(mean), measure.show(worst), measure.name, case))
    return [cells]


def _listing(rows: Sequence[Row]) -> list[report.Cells]:
    """For cases that have no figures in common."""
    lines = [
        (f"{row.job}: {row.case}", report.show_times(row), report.show_figures(row)) for row in rows
    ]
    return [[("Job", "Medians", "Figures"), *lines]]


LAYOUTS = {"grids": _grids, "ranges": _ranges, "listing": _listing}


def write(page: Path, machine: dict[str, str], rows: Sequence[Row]) -> None:
    def fill(place: re.Match[str]) -> str:
        suites = place["suites"].split()
        own = [row for suite in suites for row in rows if row.suite == suite]
        if {row.suite for row in own} != set(suites):
            return place[0]
        tables: list[report.Cells] = [[list(machine), list(machine.values())]]
        if suites:
            tables = LAYOUTS[place["layout"]]([row for row in own if not row.error])
        if failed := [(row.case, row.error) for row in own if row.error]:
            tables.append([("Failed", "Why"), *failed])
        return "\n\n".join([place["mark"], *map(report.markdown_table, tables), "<!-- end -->"])

    page.write_text(PLACE.sub(fill, page.read_text("utf-8")), "utf-8")
    if bars := [row for row in rows if row.suite == "everyday" and not row.error]:
        title = f"{bars[0].size:,} float64 on {machine['Threads']} cores, with default settings"
        page.with_suffix(".svg").write_text(chart.draw(f"{title}. Shorter is faster.", bars))
