"""Runs over the same cases, side by side. An audit is the same, with the figures of closed questions added."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from digline.analysis.choices.answers import Answers
from digline.analysis.choices.scorecard import Scorecard, SinceBaseline, scorecard, since_baseline
from digline.analysis.choices.wrong_labels import LikelyWrongLabel, likely_wrong_labels
from digline.analysis.ranking.contrasts import Contrast, contrasts
from digline.analysis.ranking.figures import Figures, Payload, figures
from digline.analysis.ranking.matching import Match, match, question_check, refuse_unlike
from digline.analysis.ranking.standing import standing
from digline.analysis.stats.breakdown import NO_VALUE, check_fields, fields_in
from digline.analysis.stats.caveats import Caveat
from digline.analysis.stats.marks import MarkTable, put_to_all, read_marks
from digline.core import InputError, Run

Errors = Literal["exclude", "wrong"]


@dataclass(frozen=True, kw_only=True)
class Diff:
    """Several targets on the same cases. It is two-sided, and gates nothing.

    Attributes:
        runs: The runs, as given.
        targets: Their figures, in the same order.
        cases: How many cases were put to all of them, not counting those with nothing to grade.
        contrasts: One for each pair of targets on the pass rate, and with several assertions, one more for each.
        ranking: The targets by how many of those cases they passed, so that none can lead by refusing.
        contenders: Those that no other target is shown to be better than, in the same order.
        unreliable: The targets that are no contenders because too many more of their cases are errors.
        disqualified: The targets that are never recommended, as they failed a strict check or breached the perimeter.
        worse_by_at_most: For the best of the other contenders and each cheaper one, the cheapest first, how far its
            pass rate may be below any other target's, with 95% confidence. It is empty if the cost of one of them is
            unknown, or a run stopped early.
        cheapest: The recommended target: the first of those whose bound is 0.1 or less. `None` if there is none.
        caveats: What was left out or could not be checked.
        marks: What each target earned on each case, from which all of the above is computed.
        by: The fields that the pass rate was asked to be broken down by.
    """

    runs: Sequence[Run] = field(repr=False)
    targets: Sequence[Figures]
    cases: int
    contrasts: Sequence[Contrast] = field(repr=False)
    ranking: Sequence[str]
    contenders: Sequence[str]
    unreliable: Sequence[str]
    disqualified: Sequence[str]
    worse_by_at_most: Mapping[str, float]
    cheapest: str | None
    caveats: Sequence[Caveat]
    marks: MarkTable = field(repr=False, compare=False)
    by: Sequence[str] = ()

    @property
    def best(self) -> str | None:
        """The first of the `contenders`. It is a winner only if there is no other. `None` if nothing was graded."""
        return self.contenders[0] if self.contenders else None


@dataclass(frozen=True, kw_only=True)
class Audit(Diff):
    """Several targets on one pack: all that a `Diff` has, and the figures of closed questions.

    Attributes:
        assertion: The assertion that accuracy is about.
        scorecards: Each run's figures on it, in the order of the runs.
        likely_wrong_labels: The questions on which every target is sure of the same answer, against the key.
        since_baseline: Each target before and after, if baselines were given.
        answers: What each target made of each question, without documents or text.
    """

    assertion: str
    scorecards: Sequence[Scorecard]
    likely_wrong_labels: Sequence[LikelyWrongLabel]
    since_baseline: Sequence[SinceBaseline]
    answers: Sequence[Answers] = field(repr=False, compare=False)

    @property
    def questions(self) -> int:
        """How many questions were put to every target, which is `cases`."""
        return self.cases


def diff(*runs: Run, by: str | Sequence[str] | None = None, errors: Errors = "exclude") -> Diff:
    """Set runs side by side: each target's figures, which differences are more than chance, and the cheapest to trust.

    Cases are matched by id and assertions by name. Those that not every run has, and assertions whose settings,
    threshold, repeats or judge differ, are left out and named in `caveats`. The runs of audits give an `Audit`.

    Args:
        runs: Runs of one tenant, redacted or not. They may come from different experiments or audits.
        by: A field of the cases or a key of their metadata, or several, to break the pass rate down by.
        errors: `"exclude"` leaves a case that could not be judged out of the pass rate, and `"wrong"` counts it as a
            failure. The ranking never gives credit for one.

    Raises:
        InputError: If a case's content or answer key differs between the runs, or they have nothing in common.
    """
    return diff_of(runs, match(runs), by, errors)


def diff_of(runs: Sequence[Run], common: Match, by: str | Sequence[str] | None, errors: Errors) -> Diff:
    """`diff` of runs that are already matched."""
    if all(run.audit for run in runs) and (assertion := question_check(runs, common.rules)):
        return _audit(runs, common, assertion, fields_in(by), errors, ())
    return _side_by_side(runs, common, fields_in(by), errors, ())


def audit(
    *runs: Run,
    by: str | Sequence[str] | None = None,
    errors: Errors = "exclude",
    baselines: Sequence[Run] | None = None,
) -> Audit:
    """`diff`, with accuracy, calibration and the other figures of closed questions. Both rank the targets alike.

    Args:
        runs: Runs of one tenant, graded by `ChoiceMatch` or a class derived from it. They may be redacted, and may
            come from different audits. Cases that not every run has are left out.
        by: A field of the cases or a key of their metadata, or several, to break accuracy down by.
        errors: `"exclude"` leaves a question that could not be judged out of accuracy, and `"wrong"` counts it as a
            wrong answer. The ranking never gives credit for one.
        baselines: An earlier run for each of `runs`, to show accuracy and calibration before and after.

    Raises:
        InputError: If the runs have no closed questions, or differ in a question, an answer key or their grading.
    """
    common = match(runs)
    if baselines is not None and len(baselines) != len(runs):
        raise InputError(f"There are {len(runs)} runs and {len(baselines)} baselines. Give one for each run.")
    if (assertion := question_check(runs, common.rules)) is None:
        raise InputError(
            f"{runs[0].suite!r} has no closed questions graded by ChoiceMatch, so it is not an audit. "
            "To set its runs side by side, use `digline diff` or digline.analysis.diff."
        )
    return _audit(runs, common, assertion, fields_in(by), errors, baselines or ())


def counts_as_wrong(errors: Errors) -> bool:
    """Whether the `errors` that a user gave makes an error a wrong answer."""
    if errors not in ("exclude", "wrong"):
        raise InputError(f"errors must be 'exclude' or 'wrong', got {errors!r}.")
    return errors == "wrong"


def _side_by_side(
    runs: Sequence[Run], common: Match, fields: Sequence[str], errors: Errors, answers: Sequence[Answers]
) -> Diff:
    """Each run's results are read once, and on the way they fill its `answers`, if there are any."""
    errors_are_wrong = counts_as_wrong(errors)
    if common.unlike and not common.assertions:
        raise refuse_unlike(common.unlike)
    usual = ("category", "language", "type") if answers else ("group",)
    # The runs have the same cases, so their fields are read from the one that redaction left most of.
    fullest = min(runs, key=lambda run: (run.redacted, not run.disclosure.inputs, not run.disclosure.metadata))
    payloads = [Payload(run, [*fields, *usual] if run is fullest else ()) for run in runs]
    for place, payload in enumerate(payloads):
        for result in payload.run.results:
            if result.case_id in common.clusters:
                payload.add(result)
                if answers:
                    answers[place].add(result)
    no_key = {answers[0].assertion: set().union(*(own.no_key for own in answers))} if answers else {}
    table = read_marks(runs, common.assertions, common.clusters, errors_are_wrong, no_key)

    values = next(payload.cases_by_value for payload in payloads if payload.run is fullest)
    absent = [name for name in fields if values[name].keys() <= {NO_VALUE}]
    by = {name: {} if name in absent else values[name] for name in fields}
    by |= {name: values[name] for name in usual if len(values[name]) > 1 and values[name] not in by.values()}
    targets, tested = figures(common.names, table, payloads, by), contrasts(common.names, table)
    caveats = [*common.caveats, *check_fields(absent, runs)]
    erring = [item.target for item in targets if any(found.errors for found in item.assertions)]
    if errors_are_wrong and erring:
        caveats.append(Caveat("errors_count_as_wrong", erring))
    return Diff(
        runs=runs,
        targets=targets,
        cases=int(put_to_all(table.overall).sum()),
        contrasts=tested,
        caveats=caveats,
        marks=table,
        by=fields,
        **standing(runs, targets, table.overall, tested),
    )


def _audit(
    runs: Sequence[Run], common: Match, assertion: str, fields: Sequence[str], errors: Errors, baselines: Sequence[Run]
) -> Audit:
    if assertion in common.unlike:
        raise refuse_unlike({assertion: common.unlike[assertion]})
    if all(run.audit for run in runs):  # A pack's open scenarios have a figure of their own, and do not rank.
        common = replace(common, assertions=[assertion])
    answers = [Answers(run, assertion) for run in runs]
    found = _side_by_side(runs, common, fields, errors, answers)
    each = list(zip(found.targets, answers, found.marks.by_assertion[assertion], strict=True))
    cards = [
        scorecard(item.target, own, marks, by=item.by, cost_per_answer_usd=item.cost_per_answer_usd)
        for item, own, marks in each
    ]
    withheld = [card.target for card in cards if not card.choices_known]
    by_name = dict(zip(common.names, answers, strict=True))
    found = replace(
        found,
        contrasts=[
            _with_choices(item, by_name, withheld) if item.assertion == assertion else item for item in found.contrasts
        ],
        caveats=[*found.caveats, *([Caveat("choices_withheld", withheld)] if withheld else [])],
    )
    return Audit(
        **vars(found),
        assertion=assertion,
        scorecards=cards,
        likely_wrong_labels=likely_wrong_labels(answers),
        since_baseline=[
            since_baseline(item.target, own, marks, baseline)
            for (item, own, marks), baseline in zip(each, baselines, strict=False)
        ],
        answers=answers,
    )


def _with_choices(item: Contrast, answers: Mapping[str, Answers], withheld: Sequence[str]) -> Contrast:
    """Two targets also disagree where both were graded and chose differently. With samples, the usual choice counts."""
    ours, theirs, by_verdict = answers[item.first].questions, answers[item.second].questions, set(item.disagreements)
    disagreements = [
        case_id for case_id, one in ours.items() if case_id in by_verdict or one.chose_otherwise(theirs[case_id])
    ]
    is_complete = item.first not in withheld and item.second not in withheld
    return replace(item, disagreements=disagreements, all_disagreements=is_complete)
