"""The order of the targets, which of them may be the best, and the cheapest that is shown to be good enough."""

from collections.abc import Sequence
from typing import Any

from digline.analysis.ranking.contrasts import ALL_ASSERTIONS, SIGNIFICANT, Contrast
from digline.analysis.ranking.figures import Figures
from digline.analysis.stats.intervals import Array, upper_bound
from digline.analysis.stats.marks import Marks, put_to_all
from digline.core import Run

MARGIN = 0.1
"""A target is recommended only if its pass rate is shown to be at most this far below that of every other."""


def standing(
    runs: Sequence[Run], targets: Sequence[Figures], marks: Sequence[Marks], contrasts: Sequence[Contrast]
) -> dict[str, Any]:
    """The fields of `Diff` that rank the `targets` and recommend one. `runs` and `marks` are in their order."""
    ranked = sorted(targets, key=_merit, reverse=True)
    # Errors leave fewer cases to show that a target is worse, so it could otherwise win by making them.
    unreliable = [
        item.target
        for item, run, own in zip(targets, runs, marks, strict=True)
        if not own.errors_are_wrong and _has_too_many_errors(item, ranked[0], run)
    ]
    reliable = [item for item in ranked if item.graded and item.target not in unreliable]
    wins = [item for item in contrasts if item.decided]
    contenders = [item for item in reliable if not _is_beaten(item.target, wins)] or reliable[:1]
    rows = {item.target: own for item, own in zip(targets, marks, strict=True)}
    disqualified = [
        item.target for item, run in zip(targets, runs, strict=True) if run.breached or run.strict_failures()
    ]
    eligible = [item for item in contenders if item.target not in disqualified]
    losers = {item.second for item in wins}
    # The cases before a stop are no random sample, so they bound nothing about the rest.
    can_be_bounded = len(runs) > 1 and not any(run.stopped for run in runs)
    candidates = [name for name in _cheapest_first(eligible) if name not in losers] if can_be_bounded else []
    # Those that are cheaper than the best share the risk, so that the bound holds for whichever of them is picked.
    shared, risk = put_to_all(marks), SIGNIFICANT / max(1, sum(name != contenders[0].target for name in candidates))
    bounds = {
        name: max(_shortfall(rows[name], rival, shared, risk) for other, rival in rows.items() if other != name)
        for name in candidates
    }
    return {
        "ranking": [item.target for item in ranked],
        "contenders": [item.target for item in contenders],
        "unreliable": unreliable,
        "disqualified": disqualified,
        "worse_by_at_most": bounds,
        "cheapest": next((name for name in candidates if bounds[name] <= MARGIN), None),
    }


def _merit(item: Figures) -> tuple[float, ...]:
    """Totals and not shares, so that an error earns nothing. Scores settle a tie."""
    return item.graded > 0, item.on_all.right if item.on_all else 0, round((item.score or 0.0) * item.graded, 9)


def _has_too_many_errors(item: Figures, leader: Figures, run: Run) -> bool:
    """Whether it has only errors, or more of them beyond the leader's than its run allows."""
    errors = _most_errors(item)
    return errors - _most_errors(leader) > run.max_errored * (item.graded + item.errors) or errors > item.graded == 0


def _most_errors(item: Figures) -> int:
    """A case that fails one assertion is no error, so another assertion may have more errors than the cases do."""
    return max([item.errors, *(min(found.errors, item.graded + item.errors) for found in item.assertions)])


def _is_beaten(name: str, wins: Sequence[Contrast]) -> bool:
    """Whether any target has the better overall pass rate, or is better at something and worse at nothing."""
    beats = {item.second for item in wins if item.first == name}
    return any(item.assertion == ALL_ASSERTIONS or item.first not in beats for item in wins if item.second == name)


def _cheapest_first(contenders: Sequence[Figures]) -> list[str]:
    """The first of them, and those that cost less. None if a cost is unknown, since that one could be the lowest."""
    costs = {item.target: round(cost, 12) for item in contenders if (cost := item.cost_per_answer_usd) is not None}
    if not costs or len(costs) < len(contenders):
        return []
    best = contenders[0].target
    return [*sorted((name for name in costs if costs[name] < costs[best]), key=costs.__getitem__), best]


def _shortfall(own: Marks, rival: Marks, shared: Array, risk: float) -> float:
    """How far a pass rate may be below a rival's. Its own errors count against it, and the rival's are left out."""
    cases = shared & rival.is_graded
    if not cases.any():
        return 1.0
    return max(0.0, upper_bound((rival.passed - own.earned)[cases], own.groups[cases], risk))
