"""Which of two runs' answers a judge prefers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from digline.analysis.stats.intervals import Clusters, Estimate, difference_of
from digline.core import Run

_POINTS = {"win": 1, "loss": -1, "tie": 0, "flip": 0}


@dataclass(frozen=True)
class Preference:
    """A judge's choice between an old and a new run's answers, each pair asked in both orders.

    Attributes:
        old: The id of the old run.
        new: The id of the new run.
        criterion: What the judge compared them by.
        wins: The cases in which it preferred the new answer, in both orders.
        losses: Those in which it preferred the old one.
        ties: Those that it called equal in both orders, or whose answers are identical.
        flips: Those in which the two orders disagree.
        errors: Those that lack an answer, or a readable verdict in either order. They are in no rate.
        win_rate: The new run's share of the wins, where a tie or a flip is half. `None` if no pair was judged.
        interval: Its 95% confidence interval.
        longer_won: The share of wins and losses that went to the longer answer, among those of unequal length.
        cases: The ids of the cases with each outcome: `win`, `loss`, `tie`, `flip` and `error`.
        runs: The side run that asked the judge. It has the reasons and the bill.
        targets: The names of the old run's target and the new one's, or `None` if they are the same.
    """

    old: str
    new: str
    criterion: str
    wins: int
    losses: int
    ties: int
    flips: int
    errors: int
    win_rate: float | None
    interval: tuple[float, float] | None
    longer_won: float | None
    cases: Mapping[str, Sequence[str]] = field(repr=False)
    runs: Sequence[Run] = field(repr=False)
    targets: tuple[str, str] | None = None


def outcome_of(new_first: float, old_first: float) -> str:
    """From a pair's score in each order, which is over one half if the answer shown first is the better."""
    one = "win" if new_first > 0.5 else "loss" if new_first < 0.5 else "tie"
    other = "loss" if old_first > 0.5 else "win" if old_first < 0.5 else "tie"
    return one if one == other else "flip"


def preference_of(run: Run, old: Run, new: Run) -> Preference:
    """Count the outcomes of a side run that judged the runs `old` and `new`."""
    cases: dict[str, list[str]] = {outcome: [] for outcome in (*_POINTS, "error")}
    points, longer_won = [], []
    for result in run.results:
        found = result.verdicts[0].metadata
        outcome = found.get("outcome", "error")
        cases[outcome].append(result.case_id)
        if outcome in _POINTS:
            points.append((result.cluster or result.case_id, _POINTS[outcome]))
        if lead := _POINTS.get(outcome, 0) * found.get("longer_by", 0):
            longer_won.append(lead > 0)
    rate = _win_rate(points) if points else None
    old_name, new_name = (item.spec or item.target.name for item in (old, new))
    return Preference(
        old.id,
        new.id,
        run.assertions[0].rubric or "",
        wins=len(cases["win"]),
        losses=len(cases["loss"]),
        ties=len(cases["tie"]),
        flips=len(cases["flip"]),
        errors=len(cases["error"]),
        win_rate=rate.value if rate else None,
        interval=(rate.low, rate.high) if rate else None,
        longer_won=sum(longer_won) / len(longer_won) if longer_won else None,
        cases=cases,
        runs=[run],
        targets=None if old_name == new_name else (old_name, new_name),
    )


def _win_rate(points: Sequence[tuple[str, int]]) -> Estimate:
    """A win rate is the mean of paired differences, moved from between -1 and 1 to between 0 and 1."""
    lead = difference_of(Clusters.by_name(points))
    return Estimate((1 + lead.value) / 2, (1 + lead.low) / 2, (1 + lead.high) / 2)
