"""The gate for two runs whose cases differ, such as two days' traffic."""

from collections.abc import Sequence
from typing import NamedTuple

from digline.analysis.gate.rates import keeps_labels, label_and_group
from digline.analysis.gate.rows import Row, whole_run_rows
from digline.analysis.gate.shifts import FELL, FLIPPED, Findings, Sensitivity, Shift
from digline.analysis.stats.exact import Test, significant
from digline.analysis.stats.intervals import ROUNDING, Clusters
from digline.analysis.stats.sentences import digits, sentence
from digline.analysis.stats.two_samples import detectable_drop, lower_mean
from digline.core import CaseResult, Run, Verdict
from digline.core.values import Rule

SHARE_USED = 0.75
"""How much of the false-alarm rate the tests get. The rest is room for runs whose clusters are unlike in size."""

_Key = tuple[str, str, object]
"""A test: what it is of, its assertion's name, and its part of the cases."""


class _Graded(NamedTuple):
    result: CaseResult
    verdict: Verdict


class _Sides(NamedTuple):
    """One assertion's graded cases in the baseline and in the run."""

    before: Sequence[_Graded]
    after: Sequence[_Graded]


def unpaired_findings(run: Run, baseline: Run, rate: float) -> Findings:
    """The assertions whose pass rate or mean score is lower than the choice of cases explains."""
    earlier, later = _graded(baseline), _graded(run)
    shared = {name: _Sides(earlier[name], graded) for name, graded in later.items() if name in earlier}
    tests: dict[_Key, Test] = {}
    for name, sides in shared.items():
        # More samples alone move the share of cases that pass, and do not move the mean.
        if run.samples == baseline.samples:
            tests["passes", name, None] = lower_mean(*map(_passes, sides))
        has_scores = any(verdict.score != (verdict.status == "pass") for side in sides for _, verdict in side)
        if run.samples != baseline.samples or has_scores:
            tests["mean", name, None] = lower_mean(*map(_scores, sides))
    whole = whole_run_rows(run, baseline)
    keys = {row.rule.name: _add_rate_tests(tests, row.rule, shared, run, baseline) for row in whole}
    alarms = significant(tests, rate * SHARE_USED)

    findings = Findings(compared=len({item.result.case_id for sides in shared.values() for item in sides.after}))
    for name, sides in shared.items():
        if ("passes", name, None) in alarms:
            findings.regressions.append(_fewer_pass(name, sides))
        elif ("mean", name, None) in alarms:
            findings.regressions.append(_lower_score(name, sides))
        drop = detectable_drop(_scores(sides.before), _scores(sides.after), rate * SHARE_USED / len(tests))
        findings.sensitivity.append(Sensitivity(name, True, drop, None))
    for row in whole:
        _judge_whole(findings, row, keys[row.rule.name], alarms)
    return findings


def _graded(run: Run) -> dict[str, list[_Graded]]:
    found: dict[str, list[_Graded]] = {}
    for result in run.outline:
        for verdict in result.verdicts:
            if verdict.score is not None:
                found.setdefault(verdict.name, []).append(_Graded(result, verdict))
    return found


def _scores(graded: Sequence[_Graded]) -> Clusters:
    """A case's samples are one observation, and so are the cases of a cluster."""
    return Clusters.by_name((result.cluster or result.case_id, verdict.score or 0.0) for result, verdict in graded)


def _passes(graded: Sequence[_Graded]) -> Clusters:
    return Clusters.by_name((result.cluster or result.case_id, verdict.status == "pass") for result, verdict in graded)


def _add_rate_tests(
    tests: dict[_Key, Test], rule: Rule, shared: dict[str, _Sides], run: Run, baseline: Run
) -> list[_Key] | None:
    """The tests of the cases that a run-level assertion counts, or `None` if there can be none."""
    if rule.over not in shared or not (keeps_labels(rule, run) and keeps_labels(rule, baseline)):
        return None
    assert rule.over is not None
    if rule.family == "Accuracy" and not rule.by_group:
        return [("passes", rule.over, None), ("mean", rule.over, None)]
    before, after = (_parts(rule, side) for side in shared[rule.over])
    if not after.keys() <= before.keys():
        return None
    values = _passes if run.samples == baseline.samples else _scores
    for part, graded in after.items():
        tests["part", rule.over, part] = lower_mean(values(before[part]), values(graded))
    return [("part", rule.over, part) for part in after]


def _parts(rule: Rule, graded: Sequence[_Graded]) -> dict[object, list[_Graded]]:
    """The cases by the label and the group that the assertion sorts them by."""
    parts: dict[object, list[_Graded]] = {}
    for item in graded:
        if part := label_and_group(rule, item.result.case):
            parts.setdefault(part, []).append(item)
    return parts


def _judge_whole(findings: Findings, row: Row, keys: Sequence[_Key] | None, alarms: set[_Key]) -> None:
    if keys and alarms.intersection(keys) and row.fell:
        findings.regressions.append(row.shift(FELL))
    elif row.flipped and keys and row.crossed:
        findings.within_noise.append(row.shift(FLIPPED))
    elif row.flipped:
        findings.regressions.append(row.shift(FLIPPED))


def _fewer_pass(name: str, sides: _Sides) -> Shift:
    before, after = (sum(item.verdict.status == "pass" for item in side) for side in sides)
    finding = sentence(
        "{passed} of {graded} cases pass, against {passed_before} of {graded_before}, which chance does not explain",
        passed=digits(after),
        graded=digits(len(sides.after)),
        passed_before=digits(before),
        graded_before=digits(len(sides.before)),
    )
    failing = [item for item in sides.after if item.verdict.status == "fail"]
    return Shift(name, None, before / len(sides.before), after / len(sides.after), finding, cases=_lowest(failing))


def _lower_score(name: str, sides: _Sides) -> Shift:
    before, after = (_scores(side).mean for side in sides)
    finding = sentence("the mean over {n} cases is lower than chance explains", n=digits(len(sides.after)))
    lower = [item for item in sides.after if (item.verdict.score or 0.0) < before - ROUNDING]
    return Shift(name, None, before, after, finding, cases=_lowest(lower))


def _lowest(graded: Sequence[_Graded]) -> list[str]:
    return [item.result.case_id for item in sorted(graded, key=lambda item: item.verdict.score or 0.0)]
