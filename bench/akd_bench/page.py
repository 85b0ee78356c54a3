"""Writes a run's figures into docs/performance.md, and its chart beside it.

The page marks each place with <!-- SUITE --> or <!-- SUITE avx2 -->, and then <!-- end -->. What a
run did not measure stays as it is."""

import re
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from akd_bench import chart, report, scaling
from akd_bench.figures import Measure, Row, summarise

PLACE = re.compile(r"<!-- (?P<name>[a-z0-9 ]+) -->\n.*?<!-- end -->", re.DOTALL)


def _grids(rows: Sequence[Row]) -> list[report.Cells]:
    """A column for each contender and each figure, and a table for each set of figures."""
    tables: list[report.Cells] = []
    for measures, group in groupby(rows, lambda row: list(row.figures)):
        own = list(group)
        names = list(dict.fromkeys(name for row in own for name in row.seconds))
        goals = [f"{one.name} ({one.goal})" if one.goal else one.name for one in measures]
        cells = [["Case", *names, *goals]]
        for row in own:
            times = [report.show_seconds(row.seconds[n]) if n in row.seconds else "" for n in names]
            figures = [one.show(value) + _miss(one, value) for one, value in row.figures.items()]
            cells.append([row.case, *times, *figures])
        tables.append(cells)
    return tables


def _listing(rows: Sequence[Row]) -> list[report.Cells]:
    """For cases that have no figures in common."""
    cells = [("Job", "Medians", "Figure", "Target")]
    for row in rows:
        first = f"{row.job}: {row.case}", report.show_times(row)
        for one, value in row.figures.items():
            cells.append((*first, f"{one.show(value)} {one.name}", one.goal + _miss(one, value)))
            first = "", ""
    return [cells]


def _summary(rows: Sequence[Row]) -> list[report.Cells]:
    return [report.summary_cells(summarise(rows))]


def _miss(measure: Measure, value: float) -> str:
    return "" if measure.is_met_by(value) else ", missed"


LAYOUTS = {
    "headline": _grids,
    "shared": _grids,
    "cold": _grids,
    "akctl": _listing,
    "daemon": _listing,
    "waits": _grids,
}


def write(page: Path, machine: dict[str, str], rows: Sequence[Row], native_isa: str) -> None:
    texts = {"machine": report.markdown_table([list(machine), list(machine.values())])}
    for (suite, isa), group in groupby(rows, lambda row: (row.suite, row.isa)):
        own = list(group)
        tables = LAYOUTS.get(suite, _summary)([row for row in own if not row.error])
        if failed := [(row.case, row.error) for row in own if row.error]:
            tables.append([("Failed", "Why"), *failed])
        name = suite if isa == native_isa else f"{suite} {isa}"
        texts[name] = "\n\n".join(map(report.markdown_table, tables))
        if name == "chart" and any(row.seconds for row in own):
            page.with_suffix(".svg").write_text(chart.draw(scaling.CURVE, own))

    def fill(place: re.Match[str]) -> str:
        name = place["name"]
        return f"<!-- {name} -->\n\n{texts[name]}\n\n<!-- end -->" if name in texts else place[0]

    page.write_text(PLACE.sub(fill, page.read_text("utf-8")), "utf-8")
