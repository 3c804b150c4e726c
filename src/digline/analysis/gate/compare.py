"""The regression gate."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from digline.analysis.gate.changes import case_changes, changes, unchecked
from digline.analysis.gate.gaps import gaps
from digline.analysis.gate.margin import add_margin_findings
from digline.analysis.gate.paired import PairedGate
from digline.analysis.gate.shifts import FLIPPED, Sensitivity, Shift
from digline.analysis.gate.unnamed import matched_by_question
from digline.analysis.gate.unpaired import unpaired_findings
from digline.analysis.stats.sentences import sentence
from digline.core import InputError, Run, Verdict, redact


@dataclass(frozen=True, slots=True, kw_only=True)
class Comparison:
    """A run against its baseline. The lists of cases hold their ids, and are empty if the runs are `unpaired`.

    Attributes:
        run: The later run.
        baseline: The earlier one.
        false_alarm_rate: How often at most an unchanged suite is called worse.
        unpaired: Whether rates were compared, and not case with case.
        compared: How many of the run's cases were compared.
        regressions: What got worse, and each failure that is strict or that no baseline has accepted.
        within_noise: What went from pass to fail by no more than noise explains.
        still_failing: The cases that fail an assertion in both runs.
        newly_passing: The cases that failed and now pass.
        new_failing: The cases that fail an assertion for which the baseline has no grade: it is new, or they are.
        new_checks_failing: Each assertion that the baseline lacks, with the number of cases that fail it.
        newly_erroring: The cases that have an error and had none.
        edited: The cases whose content is known to have changed.
        same_cases: Whether the cases of both runs have the same content and answer keys. It is `None` where redaction
            hides that, and if the runs are `unpaired`.
        added: The cases that the baseline lacks.
        gaps: What could not be compared, in sentences.
        changes: What differs besides the scores, in sentences.
        unchecked: The assertions that may have changed unnoticed, as a baseline holds no fingerprint of a needle.
        sensitivity: For each assertion, the smallest drop that could have been found. It is empty if the run stopped
            at its margin, as any drop may lie in a case that was not asked.
    """

    run: Run = field(repr=False)
    baseline: Run = field(repr=False)
    false_alarm_rate: float
    unpaired: bool = False
    compared: int
    regressions: Sequence[Shift]
    within_noise: Sequence[Shift]
    still_failing: Sequence[str] = ()
    newly_passing: Sequence[str] = ()
    new_failing: Sequence[str] = ()
    new_checks_failing: Mapping[str, int] = field(default_factory=dict)
    newly_erroring: Sequence[str] = ()
    edited: Sequence[str] = ()
    same_cases: bool | None = None
    added: Sequence[str] = ()
    gaps: Sequence[str]
    changes: Sequence[str]
    unchecked: Sequence[str] = ()
    sensitivity: Sequence[Sensitivity]

    @property
    def has_regressions(self) -> bool:
        """Whether anything got worse, or failed and is strict or new."""
        return bool(self.regressions)

    @property
    def unconfirmed(self) -> list[str]:
        """The cases whose fall would take more answers to tell from noise. Those in `regressions` gate all the same."""
        shifts = (*self.regressions, *self.within_noise)
        return list(dict.fromkeys(shift.case_id for shift in shifts if shift.unconfirmed and shift.case_id is not None))

    @property
    def status(self) -> Literal["worse", "incomplete", "not worse"]:
        """Only `not worse` passes. Having no regressions is not enough, as a run may have lost every case.

        A run that crossed its perimeter, or tried to, is `worse` whatever the baseline did.
        """
        if self.regressions or self.run.breached:
            return "worse"
        return "incomplete" if self.gaps else "not worse"

    @property
    def with_itself(self) -> bool:
        """Whether the baseline is known to be this very run."""
        is_its_run = bool(self.run.id) and self.run.id == self.baseline.id
        is_mixed = any(result.promoted_alone for result in self.baseline.outline)
        return self.run is self.baseline or (is_its_run and not is_mixed)

    def redacted(self) -> "Comparison":
        """The same findings, with no more payload than the suite releases.

        Comparing two redacted runs can find less, as they lack the labels that rates such as `Recall` need.
        """
        run = redact(self.run)

        def allowed(shifts: Sequence[Shift]) -> Sequence[Shift]:
            bare = [replace(shift, reason="") for shift in shifts]
            return _with_reasons(bare, run) if run.disclosure.reasons else bare

        return replace(
            self,
            run=run,
            baseline=redact(self.baseline),
            regressions=allowed(self.regressions),
            within_noise=allowed(self.within_noise),
        )


def compare(run: Run, baseline: Run, *, false_alarm_rate: float = 0.05, unpaired: bool = False) -> Comparison:
    """Is `run` worse than `baseline`?

    Args:
        run: The later run. A partial one is compared on its own cases.
        baseline: The earlier run, which may be redacted.
        false_alarm_rate: How often at most an unchanged suite is called worse. That holds for a run
            that asked again, or has samples. In any other, each fall is a regression and is `unconfirmed`.
        unpaired: Test each assertion's pass rate and mean score, for runs whose cases differ.

    Raises:
        InputError: If the runs are of different tenants.
    """
    check_rate(false_alarm_rate)
    if run.tenant != baseline.tenant:
        raise InputError(
            f"The runs belong to the tenants {run.tenant!r} and {baseline.tenant!r}, which are never compared."
        )
    if side := next((item for item in (run, baseline) if item.purpose), None):
        raise InputError(f"Run {side.id} is a side run ({side.purpose}), which tested no target. Name another.")
    if unpaired:
        findings = unpaired_findings(run, baseline, false_alarm_rate)
    else:
        baseline = matched_by_question(baseline, run)
        findings = PairedGate(run, baseline, false_alarm_rate).findings
    if run.unasked:
        add_margin_findings(findings, run, baseline, false_alarm_rate)
    failures = {shift.key: shift for shift in _failures_that_gate(run, baseline, unpaired)}
    for case_id, verdict in run.strict_failures(run.further):
        finding = sentence("is strict, and failed in a further answer")
        shift = Shift(verdict.name, case_id, None, verdict.score or 0.0, finding, verdict.reason, "strict")
        failures.setdefault(shift.key, shift)
    regressions = [*(shift for shift in findings.regressions if shift.key not in failures), *failures.values()]
    regressions.sort(key=lambda shift: (shift.case_id is not None, -shift.drop, shift.kind == "new"))
    missing = [*gaps(run, baseline, unpaired=unpaired), *findings.gaps]
    if not findings.compared and not missing:
        missing.append(sentence("No verdict was graded in both runs."))
    comparison = Comparison(
        run=run,
        baseline=baseline,
        false_alarm_rate=false_alarm_rate,
        unpaired=unpaired,
        compared=findings.compared,
        regressions=_with_reasons(regressions, run),
        within_noise=_with_reasons([shift for shift in findings.within_noise if shift.key not in failures], run),
        new_checks_failing={name: len(ids) for name, ids in failing_new_checks(run, baseline, unpaired).items()},
        gaps=missing,
        changes=list(changes(run, baseline)),
        unchecked=unchecked(run, baseline),
        sensitivity=findings.sensitivity,
    )
    return comparison if unpaired else _with_cases(comparison)


def check_rate(rate: float) -> None:
    """Raise `InputError` unless `rate` can be a false-alarm rate."""
    if not 0 < rate <= 0.5:
        raise InputError(f"The false-alarm rate must be over 0 and at most 0.5, such as 0.05; got {rate:g}.")


def _failures_that_gate(run: Run, baseline: Run, unpaired: bool) -> Iterator[Shift]:
    """The failures that need no test: those of strict assertions, and those that the baseline has no grade for."""
    strict = {(case_id, verdict.name) for case_id, verdict in run.strict_failures()}
    for verdict in run.verdicts:
        if verdict.status == "fail":
            yield from _gating(None, verdict, baseline.verdicts, (None, verdict.name) in strict)
    earlier = {} if unpaired else {result.case_id: result.verdicts for result in baseline.outline}
    added = {rule.name for rule in run.assertions} - {rule.name for rule in baseline.assertions}
    for result in run.outline:
        for verdict in result.verdicts:
            if verdict.status != "fail":
                continue
            is_strict = (result.case_id, verdict.name) in strict
            # Where the cases differ, a failure is known to be new only if its assertion is.
            if is_strict or not unpaired or verdict.name in added:
                yield from _gating(result.case_id, verdict, earlier.get(result.case_id, ()), is_strict)


def _gating(case_id: str | None, failure: Verdict, earlier: Sequence[Verdict], is_strict: bool) -> Iterator[Shift]:
    """The shift for one `failure`, if it is strict or new. `earlier` are the baseline's verdicts in the same place."""
    old = next((item for item in earlier if item.name == failure.name), Verdict("ungraded"))
    scores = failure.name, case_id, old.score, failure.score or 0.0
    if is_strict and old.status == "pass":
        yield Shift(*scores, FLIPPED, kind="flip")
    elif is_strict:
        yield Shift(*scores, sentence("is strict, so it fails the run whatever the baseline did"), kind="strict")
    elif old.status == "ungraded":
        yield Shift(*scores, sentence("fails, and no baseline has accepted that"), kind="new")


def _with_reasons(shifts: Sequence[Shift], run: Run) -> list[Shift]:
    """The shifts with their verdicts' reasons. Only the cases that they name are read in full."""
    if not shifts:
        return []
    places = {result.case_id: place for place, result in enumerate(run.outline)}
    whole = {verdict.name: verdict.reason for verdict in run.verdicts}

    def reason_in(case_id: str, assertion: str) -> str:
        verdicts = run.results[places[case_id]].verdicts
        return next((verdict.reason for verdict in verdicts if verdict.name == assertion), "")

    def reason_of(shift: Shift) -> str:
        if shift.reason:
            return shift.reason
        if shift.case_id is not None:
            return reason_in(shift.case_id, shift.assertion)
        if shift.assertion in whole or not shift.cases:
            return whole.get(shift.assertion, "")
        reason = reason_in(shift.cases[0], shift.assertion)
        return reason and sentence("The largest drop is in {case}: {reason}", case=shift.cases[0], reason=reason)

    return [replace(shift, reason=reason_of(shift)) for shift in shifts]


def failing_new_checks(run: Run, baseline: Run, unpaired: bool) -> dict[str, list[str]]:
    """The cases that fail each assertion that is new to the suite, or new to a case that the baseline has."""
    known = {rule.name for rule in baseline.assertions}
    shared = {rule.name for rule in run.assertions}
    own = {} if unpaired else {result.case_id: result.rules for result in baseline.outline}
    failing: dict[str, list[str]] = {}
    for result in run.outline:
        for verdict in result.verdicts:
            if verdict.status != "fail" or verdict.name in known:
                continue
            could_have_had_it = verdict.name in shared or result.case_id in own
            if could_have_had_it and all(rule.name != verdict.name for rule in own.get(result.case_id, ())):
                failing.setdefault(verdict.name, []).append(result.case_id)
    return failing


def _with_cases(comparison: Comparison) -> Comparison:
    """The comparison with its lists of the cases that moved or changed filled in."""
    run, baseline = comparison.run, comparison.baseline
    earlier = {result.case_id: result for result in baseline.outline}
    still_failing, newly_passing, new_failing, newly_erroring, added = [], [], [], [], []
    for result in run.outline:
        case_id, status, before = result.case_id, result.status, earlier.get(result.case_id)
        verdicts_before = before.verdicts if before else ()
        failed_before = before is not None and before.status == "fail"
        if before is None:
            added.append(case_id)
        if status == "pass" and failed_before:
            newly_passing.append(case_id)
        if result.has_error and not (before and before.has_error):
            newly_erroring.append(case_id)
        if status == "fail":
            graded = {verdict.name for verdict in verdicts_before if verdict.score is not None}
            if any(verdict.status == "fail" and verdict.name not in graded for verdict in result.verdicts):
                new_failing.append(case_id)
            if failed_before:
                still_failing.append(case_id)
    edited, same_cases = run.edited_since(baseline), run.has_same_cases(baseline)
    found = list(case_changes(run, baseline, edited, added))
    if same_cases is False and not edited:
        found.insert(0, sentence("The content or answer key of at least one case changed. Redaction hides which."))
    return replace(
        comparison,
        still_failing=still_failing,
        newly_passing=newly_passing,
        new_failing=new_failing,
        newly_erroring=newly_erroring,
        edited=edited,
        same_cases=same_cases,
        added=added,
        changes=[*comparison.changes, *found],
    )
