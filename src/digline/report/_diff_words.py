"""A diff as sentences and rows of text. All of it is plain text, still to be escaped."""

from collections.abc import Iterator

from digline.analysis import Diff
from digline.analysis._figures import Figures
from digline.report._contrast_words import listed
from digline.report._words import duration, money, percent, plural, with_interval


def ranked(diff: Diff) -> list[Figures]:
    """The best first, and then by the cases that each passed."""
    return sorted(diff.targets, key=lambda item: (item.target != diff.best, -item.passed, -(item.score or 0.0)))


def target_rows(diff: Diff) -> Iterator[list[str]]:
    """The headings, and then a row for each target."""
    has_errors = any(item.errors for item in diff.targets)
    errors = ["Errors"] if has_errors else []
    yield ["Target", "Score", "Passed", "Pass rate (95% interval)", *errors, "Cost per answer", "Median latency"]
    for item in ranked(diff):
        yield [
            item.target,
            _score(item.score),
            f"{item.passed:,} of {item.graded:,}",
            with_interval(item.pass_rate),
            *([f"{item.errors:,}"] if has_errors else []),
            money(item.cost_per_answer_usd),
            duration(item.latency_median_ms),
        ]


def assertion_cells(item: Figures) -> dict[str, str]:
    """For each assertion, a target's mean score and its pass rate."""
    return {
        found.name: f"{_score(found.mean)}, {percent(found.pass_rate.value)} of {found.graded:,}"
        for found in item.assertions
        if found.pass_rate
    }


def _score(score: float | None) -> str:
    return "–" if score is None else f"{score:.3f}"


def diff_headline(diff: Diff) -> str:
    """Whether any target is shown to be better, and which to choose."""
    return " ".join(filter(None, (_standing(diff), recommendation(diff))))


def _standing(diff: Diff) -> str:
    if diff.best is None:
        return "Nothing was graded."
    best = next(item for item in diff.targets if item.target == diff.best)
    if len(diff.targets) == 1:
        return f"{best.target} passed {best.passed:,} of {plural(best.graded, 'case')}."
    decided = [item for item in diff.contrasts if item.decided]
    if not decided:
        return f"No difference is more than chance on {plural(diff.cases, 'case')}."
    beaten = list(dict.fromkeys(item.second for item in decided if item.first == diff.best))
    sentences = [f"{diff.best} is better than {listed(beaten)}."] if beaten else []
    for item in decided:
        if item.second == diff.best:
            sentences.append(f"On {item.assertion}, {item.first} is better than {diff.best}.")
    return " ".join(sentences) or f"{diff.best} is not shown to be better or worse than any other."


def recommendation(diff: Diff) -> str:
    """The cheapest target that is not shown to be worse than the best, and those that could not be considered."""
    if diff.best is None or len(diff.targets) == 1:
        return ""
    costs = {item.target: item.cost_per_answer_usd for item in diff.targets}
    unpriced = [name for name in diff.contenders if costs[name] is None]
    if diff.cheapest is None:
        sentences = [f"Not shown to be worse than the best: {listed(diff.contenders)}."] if len(unpriced) > 1 else []
    else:
        sentences = [
            f"The cheapest that is not shown to be worse than the best is {diff.cheapest}, "
            f"at {money(costs[diff.cheapest])} an answer."
        ]
    if unpriced and len(diff.contenders) > 1:
        whose = listed(unpriced) if diff.cheapest else "each"
        outcome = "so it could be lower" if diff.cheapest else "so none is named the cheapest"
        sentences.append(f"The cost of {whose} is unknown, {outcome}.")
    if diff.unreliable:
        sentences.append(f"Not considered, for too many errors: {listed(diff.unreliable)}.")
    return " ".join(sentences)
