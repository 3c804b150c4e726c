"""Testing `Accuracy`, `Recall`, `Precision` and `F1` on the answers that they count."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from digline.analysis.gate.rows import Row
from digline.analysis.stats.exact import Tally, Test, more_failures
from digline.core import Case, Run
from digline.core.values import Rule

_STEPS = 10
"""A failure's weight is a whole number up to this."""


@dataclass(frozen=True, slots=True)
class RateTest:
    """The evidence on one run-level assertion.

    Attributes:
        over: The assertion whose verdicts it counts.
        tests: One for the whole run or, with `by_group`, for each group.
        rows: The cases that it counts.
        varies: Whether any of them got different scores within one run.
    """

    over: str
    tests: Mapping[str | None, Test]
    rows: Sequence[Row]
    varies: bool


def keeps_labels(rule: Rule, run: Run) -> bool:
    """Whether the run kept the labels and groups that the assertion sorts cases by."""
    if not run.redacted:
        return True
    has_labels = run.disclosure.inputs or rule.family == "Accuracy"
    return has_labels and (run.disclosure.metadata or not rule.by_group)


def label_and_group(rule: Rule, case: Case | None) -> tuple[str | None, str | None] | None:
    """What the assertion sorts a case by, each `None` if it ignores that. `None` for a case that it does not count."""
    label = case.label if case and rule.family != "Accuracy" else None
    if rule.family == "Recall" and label != "positive":
        return None
    return label, case.group if case and rule.by_group else None


def rate_test(rule: Rule, rows: Sequence[Row], run: Run, baseline: Run) -> RateTest | None:
    """An exact test of the answers that the rate counts. `None` if both runs lost their labels or groups."""
    sources = [side for side in (run, baseline) if keeps_labels(rule, side)]
    if not sources:
        return None
    cases = {result.case_id: result.case for side in reversed(sources) for result in side.outline if result.case}
    counted = []
    groups: dict[str | None, list[tuple[bool, Tally]]] = {}
    for row in rows:
        if part := label_and_group(rule, cases.get(row.case_id or "")):
            label, group = part
            counted.append(row)
            groups.setdefault(group, []).append((label == "positive", row.tally(run, baseline)))
    return RateTest(
        over=rule.over or "",
        tests={group: more_failures(_weighted(rule, tallies)) for group, tallies in groups.items()},
        rows=counted,
        varies=any(len(set(side.samples)) > 1 for row in counted for side in (row.old, row.new)),
    )


def _weighted(rule: Rule, tallies: Sequence[tuple[bool, Tally]]) -> list[Tally]:
    """Each failure weighted by what it takes off the rate, as measured on the two runs together."""
    if rule.family not in ("Precision", "F1"):
        return [tally for _, tally in tallies]
    missed = sum(tally.failed_before + tally.failed_after for is_positive, tally in tallies if is_positive)
    false_alarms = sum(tally.failed_before + tally.failed_after for is_positive, tally in tallies if not is_positive)
    hits = sum(tally.answers_before + tally.answers_after for is_positive, tally in tallies if is_positive) - missed
    if rule.family == "Precision":
        of_a_miss, of_a_false_alarm = false_alarms, hits
    else:
        of_a_miss, of_a_false_alarm = hits + missed + false_alarms, hits
    largest = max(of_a_miss, of_a_false_alarm, 1)
    weights = {True: round(_STEPS * of_a_miss / largest), False: round(_STEPS * of_a_false_alarm / largest)}
    return [tally._replace(weight=weights[is_positive]) for is_positive, tally in tallies]
