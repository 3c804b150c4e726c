"""The regression gate."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from digline.analysis._changes import cases, changes, some
from digline.analysis._intervals import holm
from digline.analysis._noise import ROUNDING, Noise, Pair
from digline.core import InputError, Run, Verdict
from digline.core._values.rule import Rule


@dataclass(frozen=True, slots=True)
class Shift:
    """An assertion's score before and after: in one case or, with no `case_id`, over the whole run.

    `finding` says why it counts, and `reason` is the later verdict's own.
    """

    assertion: str
    case_id: str | None
    before: float
    after: float
    finding: str
    reason: str = ""


@dataclass(frozen=True, slots=True)
class Sensitivity:
    """The smallest drop that would be caught four times in five: in the mean over cases, and in one case.

    Without repeats, `one_case` is the tolerance. `None` means that no such drop would be caught.
    """

    assertion: str
    repeats: bool
    mean: float | None
    one_case: float | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Comparison:
    """`gaps` are what could not be compared, and `changes` what differs besides the scores.

    `within_noise` went from pass to fail by no more than the repeats' noise explains. `still_failing`,
    `newly_passing` and `new_failing` hold case ids; the last are failing cases that the baseline did not grade.
    """

    run: Run = field(repr=False)
    baseline: Run = field(repr=False)
    false_alarm_rate: float
    compared: int
    regressions: Sequence[Shift]
    within_noise: Sequence[Shift]
    still_failing: Sequence[str]
    newly_passing: Sequence[str]
    new_failing: Sequence[str]
    gaps: Sequence[str]
    changes: Sequence[str]
    sensitivity: Sequence[Sensitivity]

    @property
    def has_regressions(self) -> bool:
        return bool(self.regressions)

    @property
    def status(self) -> Literal["worse", "incomplete", "not worse"]:
        """Only `not worse` is a green: a run can lose every case and still have no regressions."""
        return "worse" if self.regressions else "incomplete" if self.gaps else "not worse"


_Row = tuple[str | None, Verdict, Verdict]
"""A case's id, or `None` for a run-level assertion, and its verdicts before and after."""


def compare(run: Run, baseline: Run, *, false_alarm_rate: float = 0.05) -> Comparison:
    """Is `run` worse than `baseline`?

    Where assertions have repeats, an unchanged suite is called worse at most about `false_alarm_rate` of
    the time. Where one has none, a pass that became a fail, or a drop beyond its tolerance, is a regression.
    """
    check_rate(false_alarm_rate)
    if run.tenant != baseline.tenant:
        raise InputError(
            f"The runs belong to the tenants {run.tenant!r} and {baseline.tenant!r}, which are never compared."
        )
    rows = _rows(run, baseline)
    whole = {verdict.name: verdict for verdict in baseline.verdicts if verdict.score is not None}
    tested = [(rule, rows[rule.name]) for rule in run.assertions if rows[rule.name]] + [
        (rule, [(None, whole[rule.name], verdict)])
        for rule, verdict in zip(run.run_assertions, run.verdicts, strict=True)
        if verdict.score is not None and rule.name in whole
    ]
    gate = _Gate(tested, false_alarm_rate, answers_vary=run.samples == baseline.samples == 1)
    before = {result.case_id: result.status for result in baseline.results}
    moves = [(result.case_id, before.get(result.case_id, "ungraded"), result.status) for result in run.results]
    compared = len({case_id for found in rows.values() for case_id, _, _ in found})
    return Comparison(
        run=run,
        baseline=baseline,
        false_alarm_rate=false_alarm_rate,
        compared=compared,
        regressions=sorted(gate.regressions, key=lambda shift: (shift.case_id is not None, shift.after - shift.before)),
        within_noise=gate.within_noise,
        still_failing=[case_id for case_id, old, new in moves if old == new == "fail"],
        newly_passing=[case_id for case_id, old, new in moves if (old, new) == ("fail", "pass")],
        new_failing=[case_id for case_id, old, new in moves if (old, new) == ("ungraded", "fail")],
        gaps=list(_gaps(run, baseline)) or ([] if compared else ["No verdict was graded in both runs."]),
        changes=list(changes(run, baseline)),
        sensitivity=gate.sensitivity,
    )


def check_rate(rate: float) -> None:
    if not 0 < rate <= 0.5:
        raise InputError(f"The false-alarm rate must be over 0 and at most 0.5, such as 0.05; got {rate:g}.")


def _rows(run: Run, baseline: Run) -> dict[str, list[_Row]]:
    """By assertion, the verdicts that have a score on both sides."""
    earlier = {result.case_id: result.verdicts for result in baseline.results}
    rows: dict[str, list[_Row]] = {rule.name: [] for rule in run.assertions}
    for result in run.results:
        old = {verdict.name: verdict for verdict in earlier.get(result.case_id, ()) if verdict.score is not None}
        for verdict in result.verdicts:
            if verdict.score is not None and verdict.name in old:
                rows.setdefault(verdict.name, []).append((result.case_id, old[verdict.name], verdict))
    return rows


class _Gate:
    """Half of the false-alarm rate goes to the assertions' means, and half to single cases."""

    def __init__(self, tested: Sequence[tuple[Rule, list[_Row]]], rate: float, answers_vary: bool) -> None:
        self.regressions: list[Shift] = []
        self.within_noise: list[Shift] = []
        self.sensitivity: list[Sensitivity] = []
        noises = {
            rule.name: Noise([Pair(_repeats(old), _repeats(new)) for _, old, new in rows], answers_vary)
            for rule, rows in tested
            if any(old.samples or new.samples for _, old, new in rows)
        }
        # A test that cannot raise an alarm, because nothing moved, needs no share of the rate.
        moved = [name for name, noise in noises.items() if noise.moved]
        share = rate / 2 / max(1, len(moved))
        self._flip_rate = rate / 2 if all(noise.flips_are_steady for noise in noises.values()) else 0.0
        means = dict(zip(moved, holm([noises[name].mean_p() for name in moved]), strict=True))
        for rule, rows in tested:
            if rule.name in noises:
                self._with_repeats(rule, rows, noises[rule.name], means.get(rule.name, 1.0) <= rate / 2, share)
            elif rule.over in noises:  # A rate of noisy verdicts is noisy too, and they have been tested.
                self.within_noise += [_shift(row, "went from pass to fail") for row in rows if _flipped(row)]
            else:
                self._without_repeats(rule, rows)

    def _with_repeats(self, rule: Rule, rows: list[_Row], noise: Noise, mean_fell: bool, share: float) -> None:
        broken = noise.broken(share, self._flip_rate) or ({0} if mean_fell and len(rows) == 1 else set())
        if mean_fell and len(rows) > 1:
            before = sum(old.score or 0.0 for _, old, _ in rows) / len(rows)
            finding = f"the mean over {cases(len(rows))} fell by more than noise explains"
            worst = min(rows, key=lambda row: (row[2].score or 0.0) - (row[1].score or 0.0))
            reason = worst[2].reason and f"The largest drop is in {worst[0]}: {worst[2].reason}"
            self.regressions.append(Shift(rule.name, None, before, before + noise.mean_change, finding, reason))
        for index, row in enumerate(rows):
            if index in broken:
                self.regressions.append(_shift(row, "fell by more than noise explains"))
            elif _flipped(row):
                self.within_noise.append(_shift(row, "went from pass to fail"))
        if rows[0][0] is not None:
            mean = noise.detectable_mean(share)
            self.sensitivity.append(
                Sensitivity(rule.name, True, mean if mean <= 1 else None, noise.detectable_case(share, self._flip_rate))
            )

    def _without_repeats(self, rule: Rule, rows: list[_Row]) -> None:
        for row in rows:
            if _flipped(row):
                self.regressions.append(_shift(row, "went from pass to fail"))
            elif (row[1].score or 0.0) - (row[2].score or 0.0) > rule.tolerance + ROUNDING:
                self.regressions.append(_shift(row, f"fell by more than its tolerance of {rule.tolerance:g}"))
        if rows[0][0] is not None:
            self.sensitivity.append(Sensitivity(rule.name, False, None, rule.tolerance))


def _repeats(verdict: Verdict) -> Sequence[float]:
    return verdict.samples or (verdict.score or 0.0,)


def _flipped(row: _Row) -> bool:
    return (row[1].status, row[2].status) == ("pass", "fail")


def _shift(row: _Row, finding: str) -> Shift:
    case_id, old, new = row
    return Shift(new.name, case_id, old.score or 0.0, new.score or 0.0, finding, new.reason)


def _gaps(run: Run, baseline: Run) -> Iterator[str]:
    for who, side in (("this run", run), ("the baseline", baseline)):
        if side.stopped:
            yield f"{who.capitalize()} stopped early."
        if ids := [result.case_id for result in side.results if result.status == "error"]:
            yield f"{cases(len(ids))} could not be judged in {who}: {some(ids)}."
        if names := [verdict.name for verdict in side.verdicts if verdict.status == "error"]:
            yield f"{some(names)} could not be computed in {who}."
    for old, new in ((baseline.assertions, run.assertions), (baseline.run_assertions, run.run_assertions)):
        kept = {rule.name for rule in new}
        yield from (
            f"The assertion {rule.name} is in the baseline but not in this run."
            for rule in old
            if rule.name not in kept
        )
    now = {result.case_id: result for result in run.results}
    if gone := [result.case_id for result in baseline.results if result.case_id not in now]:
        yield f"{cases(len(gone))} of the baseline vanished from this run: {some(gone)}."
    names_now = {rule.name for rule in run.assertions}
    dropped = [
        result.case_id
        for result in baseline.results
        if result.case_id in now
        and {verdict.name for verdict in result.verdicts if verdict.score is not None and verdict.name in names_now}
        - {verdict.name for verdict in now[result.case_id].verdicts if verdict.status != "ungraded"}
    ]
    if dropped:
        yield f"{cases(len(dropped))} that the baseline graded went suspended or ungraded: {some(dropped)}."
