"""All that the check has found so far, as one Markdown report."""

import re
from dataclasses import dataclass, field

from akd_bench import report
from akd_bench.figures import Row, summarise
from akd_bench.gpu.self_tests import Verdict
from akd_bench.gpu.timings import Timing
from akd_bench.report import markdown_table, show_seconds

KERNEL_NOTE = (
    "A kernel's share is the time that the device takes to copy the job's input, over the time of"
    " all that kernel's launches. One pass that reads and writes the input can reach 100%, and one"
    " that only reads it 200%. A kernel too quick to have read it all has no share."
)
HIGHEST_SHARE = 3


def fenced(text: str) -> str:
    fence = "`" * max([2, *map(len, re.findall("`+", text))]) + "`"
    return f"{fence}\n{text.strip()}\n{fence}"


def _kernel_cell(timing: Timing) -> str:
    cells = []
    for name, launches, seconds in timing.kernels:
        share = (timing.copy_seconds or 0) / max(seconds, 1e-9)
        shown = f" ({share:.0%})" if 0 < share < HIGHEST_SHARE else ""
        cells.append(f"{name} x{launches} {show_seconds(seconds)}{shown}")
    return "; ".join(cells)


def _notes_cell(row: Row) -> str:
    return "; ".join([f"FAILED: {row.error}"] if row.error else row.notes)


def _host_parts(rows: list[Row]) -> list[str]:
    cells = [("Case", "Medians, by threads", "Speed on all", "Notes")]
    cells += [
        (row.case, report.show_times(row), report.show_figures(row), _notes_cell(row))
        for row in rows
    ]
    return ["## Timings on the host's cores", markdown_table(cells)]


def _timing_parts(device: str, results: list[Timing | str]) -> list[str]:
    timings = [one for one in results if isinstance(one, Timing)]
    parts = [f"## Timings on {device}"]
    parts += [fenced(one) for one in results if isinstance(one, str)]
    if bandwidth := max((one.copy_bandwidth or 0 for one in timings), default=0):
        parts.append(
            f"Copy bandwidth: {bandwidth / 1e9:,.0f} GB/s, read and written. {KERNEL_NOTE}"
        )
    if summaries := summarise(one.row for one in timings):
        parts.append(markdown_table(report.summary_cells(summaries)))
    else:
        parts.append("No peer ran on this device.")
    cells = [("Job", "Case", "Medians", "Speed", "Kernels", "Notes")]
    for timing in timings:
        row = timing.row
        times, figures = report.show_times(row), report.show_figures(row)
        cells.append((row.job, row.case, times, figures, _kernel_cell(timing), _notes_cell(row)))
    return [*parts, markdown_table(cells)]


@dataclass
class Findings:
    machine: dict[str, str] = field(default_factory=dict)
    listings: dict[str, str] = field(default_factory=dict)
    """What some commands printed."""
    verdicts: list[Verdict] = field(default_factory=list)
    timings: dict[str, list[Timing | str]] = field(default_factory=dict)
    host_rows: list[Row] = field(default_factory=list)
    troubles: list[str] = field(default_factory=list)
    is_emulated: bool = False
    is_finished: bool = False

    @property
    def failures(self) -> list[str]:
        found = list(self.troubles)
        found += [f"{one.device}, {one.test}: {one.outcome}" for one in self.verdicts if one.failed]
        for device, results in self.timings.items():
            rows = [one.row for one in results if isinstance(one, Timing)]
            found += [f"{device}, {row.case}: {row.error}" for row in rows if row.error]
            found += [f"{device}: no job was timed"] if self.is_finished and not rows else []
        return found + [f"local, {row.case}: {row.error}" for row in self.host_rows if row.error]

    @property
    def outcome(self) -> str:
        word = "FAILED" if self.failures else "passed" if self.is_finished else "CUT SHORT"
        return word + (", on an emulated device, which says nothing of a GPU" * self.is_emulated)

    def markdown(self) -> str:
        parts = [f"# akd's GPU check: {self.outcome}"]
        parts += [fenced("\n".join(self.failures))] if self.failures else []
        if self.machine:
            parts.append(markdown_table([list(self.machine), list(self.machine.values())]))
        if self.verdicts:
            cells = [(one.device, one.test, one.outcome) for one in self.verdicts]
            parts += ["## Self-tests", markdown_table([("Device", "Test", "Outcome"), *cells])]
        for one in self.verdicts:
            parts += [f"{one.device}, {one.test}:", fenced(one.log)] if one.log.strip() else []
        for device, results in self.timings.items():
            parts += _timing_parts(device, results)
        parts += _host_parts(self.host_rows) if self.host_rows else []
        for title, text in self.listings.items():
            parts += [f"## {title}", fenced(text)] if text.strip() else []
        return "\n\n".join(parts) + "\n"
