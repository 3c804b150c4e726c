"""A run's `about.json`: what a listing needs, without reading the results."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from statistics import fmean

from digline.calls._packing import json_line
from digline.core import Run, Verdict
from digline.core._values.bill import Bill
from digline.core._values.plain import plain
from digline.store._files import read, write_atomically

FORMAT = 1
UNFINISHED = "unfinished"
STOPPED = "stopped"


@dataclass(frozen=True)
class AssertionFigures:
    """How one assertion did in a run.

    Attributes:
        name: The assertion's name.
        graded: How many cases it passed or failed.
        passed: How many it passed.
        mean: Their mean score, or `None` if it graded none.
    """

    name: str
    graded: int = 0
    passed: int = 0
    mean: float | None = None


@dataclass(frozen=True, kw_only=True)
class StoredRun:
    """A light summary of a stored run.

    Attributes:
        id: The run's id.
        suite: The suite's name.
        tenant: Whose data it holds.
        environment: The suite's, such as `staging`.
        started: When it began, or was last resumed.
        source: The suite's or pack's file, relative to the project's folder where it lies inside.
        experiment: The id that it shares with the runs of the other targets that were run beside it.
        audit: The same id, if the experiment is an audit.
        spec: Its target's name in the experiment.
        rejudged_from: The run whose answers it graded again.
        commit: The git commit that the project was at, with `-dirty` if files had been changed since.
        partial: Whether only some of the suite's cases were run.
        model: Who answered: `provider:model`, or a function's name.
        status: The run's status; `stopped` if it ended early, and `unfinished` until its results are stored.
        counts: Its cases by their worst verdict.
        bill: What it cost.
        assertions: Each assertion's figures.
        gate: What `--compare` found: `not worse`, `worse` or `incomplete`. `None` if it was not compared.
        is_baseline: Whether the baseline that is in the project now was made from it.
    """

    id: str
    suite: str
    tenant: str
    environment: str
    started: datetime
    source: str
    experiment: str | None = None
    audit: str | None = None
    spec: str | None = None
    rejudged_from: str | None = None
    commit: str | None = None
    partial: bool = False
    model: str = ""
    status: str = UNFINISHED
    counts: dict[str, int] = field(default_factory=dict)
    bill: Bill = field(default_factory=Bill)
    assertions: tuple[AssertionFigures, ...] = ()
    gate: str | None = None
    is_baseline: bool = False

    def __post_init__(self) -> None:
        if self.audit is not None:
            object.__setattr__(self, "experiment", self.audit)


def as_begun(stored: StoredRun) -> StoredRun:
    """`stored` before it has any results."""
    return replace(stored, status=UNFINISHED, counts={}, bill=Bill(), assertions=(), gate=None)


def as_finished(stored: StoredRun, run: Run) -> StoredRun:
    """`stored` with the figures of its finished run."""
    return replace(
        stored,
        commit=run.commit or stored.commit,
        partial=run.partial or stored.partial,
        model=run.target.name,
        status=STOPPED if run.stopped else run.status,
        counts={str(status): number for status, number in run.counts.items()},
        bill=run.bill,
        assertions=_figures(run),
        gate=None,
    )


def _figures(run: Run) -> tuple[AssertionFigures, ...]:
    by_name: defaultdict[str, list[Verdict]] = defaultdict(list, {rule.name: [] for rule in run.assertions})
    for result in run.outline:
        for verdict in result.verdicts:
            by_name[verdict.name].append(verdict)
    figures = []
    for name, verdicts in by_name.items():
        scores = [verdict.score for verdict in verdicts if verdict.score is not None]
        passed = sum(verdict.status == "pass" for verdict in verdicts)
        figures.append(AssertionFigures(name, len(scores), passed, fmean(scores) if scores else None))
    return tuple(figures)


def read_about(folder: Path) -> StoredRun:
    return read(folder / "about.json", StoredRun, "about", newest=FORMAT)


def write_about(folder: Path, stored: StoredRun) -> None:
    about = {"kind": "about", "format": FORMAT, **plain(replace(stored, is_baseline=False))}
    write_atomically(folder / "about.json", [json_line(about)])
