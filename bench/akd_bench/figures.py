"""What a benchmark yields: rows of figures, each held against its target."""

import statistics
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from akd_bench.race import Failure


@dataclass(frozen=True)
class Measure:
    name: str
    style: str = "{:.2f}x"
    target: float | None = None
    lower_is_better: bool = False
    holds_for_each: bool = False
    """Whether the target binds every case, rather than their geometric mean."""

    def show(self, value: float | None) -> str:
        return "" if value is None else self.style.format(value)

    @property
    def goal(self) -> str:
        bound = "≤" if self.lower_is_better else "≥"
        return "" if self.target is None else f"{bound} {self.show(self.target)}"

    def is_met_by(self, value: float) -> bool:
        if self.target is None:
            return True
        return bool(value <= self.target if self.lower_is_better else value >= self.target)


def limit(name: str, style: str, target: float | None = None) -> Measure:
    """A cost that no case may pass."""
    return Measure(name, style, target, lower_is_better=True, holds_for_each=True)


@dataclass
class Row:
    job: str
    """The line of the summary that this case counts toward."""
    case: str
    seconds: dict[str, float] = field(default_factory=dict)
    figures: dict[Measure, float] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    error: str | None = None
    """Why akd has no time: it failed, or its answer was wrong."""
    size: int = 0
    suite: str = ""
    isa: str = ""


@contextmanager
def recording(job: str, case: object) -> Iterator[Row]:
    """A row to fill in. A failure ends up in it, so that the run can go on."""
    row = Row(job, str(case), size=getattr(case, "size", 0))
    try:
        yield row
    except Failure as failure:
        row.error = str(failure)


@dataclass(frozen=True)
class Summary:
    suite: str
    isa: str
    job: str
    measure: Measure
    cases: int
    mean: float | None
    """Geometric, so there is none if a figure is not above zero."""
    worst: float
    worst_case: str

    @property
    def is_met(self) -> bool:
        judged = self.worst if self.measure.holds_for_each or self.mean is None else self.mean
        return self.measure.is_met_by(judged)


def summarise(rows: Iterable[Row]) -> list[Summary]:
    jobs: dict[tuple[str, str, str], dict[Measure, list[tuple[float, str]]]] = {}
    for row in rows:
        measures = jobs.setdefault((row.suite, row.isa, row.job), {})
        for measure, value in row.figures.items():
            measures.setdefault(measure, []).append((value, row.case))
    summaries = []
    for job, measures in jobs.items():
        for measure, found in measures.items():
            values = [value for value, _ in found]
            mean = statistics.geometric_mean(values) if min(values) > 0 else None
            worst = max(found) if measure.lower_is_better else min(found)
            summaries.append(Summary(*job, measure, len(found), mean, *worst))
    return summaries
