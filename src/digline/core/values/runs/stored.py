"""What is known of stored runs without reading their results."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from math import fsum
from typing import Literal

from digline.core.values.runs.bill import Bill
from digline.core.values.runs.result import CaseResult
from digline.core.values.runs.rule import Rule
from digline.core.values.verdict import Verdict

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
        errors: How many it could not judge, or `None` in a summary that an earlier release stored.
    """

    name: str
    graded: int = 0
    passed: int = 0
    mean: float | None = None
    errors: int | None = None


def assertion_figures(rules: Iterable[Rule], results: Iterable[CaseResult]) -> list[AssertionFigures]:
    """The figures of a suite's assertions in their order, and then of the cases' own, which are counted by name."""
    by_name: dict[str, list[Verdict]] = {rule.name: [] for rule in rules}
    for result in results:
        for verdict in result.verdicts:
            by_name.setdefault(verdict.name, []).append(verdict)
    found = []
    for name, verdicts in by_name.items():
        scores = [verdict.score for verdict in verdicts if verdict.score is not None]
        passed, errors = (sum(verdict.status == status for verdict in verdicts) for status in ("pass", "error"))
        found.append(
            AssertionFigures(name, len(scores), passed, fsum(scores) / len(scores) if scores else None, errors)
        )
    return found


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
        audit: Whether the experiment is an audit.
        spec: Its target's name in the experiment.
        rejudged_from: The run whose answers it graded again.
        purpose: What it was for, if it is a side run, such as `pairwise`. Such a run tests no target.
        about: The ids of the runs that a side run is about.
        commit: The git commit that the project was at, with `-dirty` if files had been changed since.
        partial: Whether only some of the suite's cases were run.
        model: Who answered: `provider:model`, or a function's name.
        resolved: The model names that its host answered with.
        status: The run's status. It is `unfinished` until its results are stored, and `stopped` if it ended early
            without having failed.
        stopped: Whether it ended early.
        counts: Its cases by their worst verdict.
        not_run: How many of the `error` cases were never asked, because it ended early.
        errored: How many cases have a check that could not be judged, including those that failed another.
        too_many_errors: The assertions that lost more of their repeats to errors than the suite allows.
        bill: What it cost.
        assertions: Each assertion's figures.
        graded_by: By an assertion's name, a fingerprint of its settings, code and judge. Earlier releases stored none.
        cases_digest: A fingerprint of its cases, with their keys and own assertions. Earlier releases stored none.
            These fingerprints could confirm a guess at a key, so no report and no JSON output has them.
        gate: What comparing it with the baseline found: `not worse`, `worse` or `incomplete`. Otherwise `None`.
        is_baseline: Whether the baseline that is in the project now was made from it.
    """

    id: str
    suite: str
    tenant: str
    environment: str
    started: datetime
    source: str
    experiment: str | None = None
    audit: bool = False
    spec: str | None = None
    rejudged_from: str | None = None
    purpose: str | None = None
    about: tuple[str, ...] = ()
    commit: str | None = None
    partial: bool = False
    model: str = ""
    resolved: tuple[str, ...] = ()
    status: str = UNFINISHED
    stopped: bool = False
    counts: dict[str, int] = field(default_factory=dict)
    not_run: int = 0
    errored: int = 0
    too_many_errors: tuple[str, ...] = ()
    bill: Bill = field(default_factory=Bill)
    assertions: tuple[AssertionFigures, ...] = ()
    graded_by: dict[str, str] = field(default_factory=dict, repr=False)
    cases_digest: str = field(default="", repr=False)
    gate: str | None = None
    is_baseline: bool = False

    @property
    def is_whole(self) -> bool:
        """Whether it went through all of its suite's cases: it is finished, and neither stopped nor partial."""
        return self.status != UNFINISHED and not self.stopped and not self.partial

    @property
    def outcome(self) -> str:
        """What its exit code followed from: `gate` if it was compared with the baseline, or else `status`."""
        return self.gate or self.status

    @property
    def score(self) -> float | None:
        """The mean of all its graded verdicts' scores, or `None` if there are none."""
        graded = sum(figures.graded for figures in self.assertions)
        return sum(figures.graded * (figures.mean or 0.0) for figures in self.assertions) / graded if graded else None


@dataclass(frozen=True)
class History:
    """Runs over time.

    Attributes:
        runs: The finished runs of whole suites, oldest first.
        left_out: How many partial and unfinished runs there are besides.
    """

    runs: tuple[StoredRun, ...] = ()
    left_out: int = 0


Reason = Literal["baseline", "running", "unfinished", "resumable", "rejudging"]


@dataclass(frozen=True)
class Pruned:
    """What `prune` removed, or would remove.

    Attributes:
        removed: The runs, oldest first.
        freed_bytes: The size of their files.
        spared: The older runs that stay, each with the reason: it is the `baseline`'s, `running`, `unfinished`,
            stopped and still `resumable`, or its answers are needed for a `rejudging` that is not finished. An
            experiment stays whole if one of its runs has such a reason.
        dry_run: Whether nothing was in fact removed.
    """

    removed: tuple[StoredRun, ...] = ()
    freed_bytes: int = 0
    spared: tuple[tuple[StoredRun, Reason], ...] = ()
    dry_run: bool = False

    def __add__(self, other: "Pruned") -> "Pruned":
        return Pruned(
            self.removed + other.removed, self.freed_bytes + other.freed_bytes, self.spared + other.spared, self.dry_run
        )
