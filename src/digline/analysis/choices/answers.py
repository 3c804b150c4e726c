"""A run's answers to a pack without their documents or text, read in one pass."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import mode
from typing import Any, NamedTuple

from digline.analysis.choices.calibration import Forecasts
from digline.analysis.stats.marks import answers_passing
from digline.core import Answer, CaseResult, Decision, Response, Run, Verdict
from digline.core.checks import OPEN, choice_of
from digline.core.values import DecisionType, Severity, Status, grade_of, probability_of_choice

_UNGRADED = Verdict("ungraded")
_Attempt = tuple[bool | None, str | None, bool, str | None]
"""One answer: whether it is right, its choice, whether that is known, and how it was asked for."""


class Key(NamedTuple):
    """A closed question's type, its options' keys in order, and those that are accepted."""

    type: DecisionType
    options: tuple[str, ...]
    accepted: Sequence[str] | None


@dataclass(frozen=True, slots=True, eq=False)
class Answered:
    """What one target made of one question. Questions that were answered alike share one of these.

    Attributes:
        status: That of the assertion that accuracy is about.
        case_status: The status of the whole case.
        open_status: The judge's, for an open scenario.
        skipped: Whether it was suspended for this target.
        severity: The case's.
        right: How many of its answers were right.
        judged: How many were graded. It is 0 if its `status` is an error.
        key: Its options and answer key, unless it is open or redacted.
        is_open: Whether it has an expected answer in place of options.
        rights: Whether each answer passed, or `None` if that is not known. Redaction removes the answers.
        choices: Each answer's choice where that is known, and `None` for an unreadable one.
        choice: The commonest of them.
        asked_by: How each answer was asked for, where that is known.
        shuffle_changed: Whether the choice changed with the options' order. `None` unless both could be read.
    """

    status: Status
    case_status: Status
    open_status: Status
    skipped: bool
    severity: Severity | None
    right: int
    judged: int
    key: Key | None
    is_open: bool
    rights: tuple[bool | None, ...]
    choices: tuple[str | None, ...]
    choice: str | None
    asked_by: tuple[str, ...]
    shuffle_changed: bool | None

    def chose_otherwise(self, other: "Answered") -> bool:
        """Whether both were graded, and their usual choices are known to differ."""
        return self.choice != other.choice and bool(self.judged and other.judged and self.choices and other.choices)

    def confusion_cells(self) -> Iterator[tuple[str, str | None]]:
        """For each graded answer, the accepted option and the choice. Select-all questions have none.

        Of several accepted options, the chosen one counts as the truth, or else the first.
        """
        if self.judged and self.key and self.key.accepted and self.key.type != "multi":
            for choice in self.choices:
                yield (choice if choice is not None and choice in self.key.accepted else self.key.accepted[0]), choice


class Answers:
    """One run's answers by case id. Its results are added one at a time, so that a stored run is read only once.

    Attributes:
        run: The run.
        assertion: The assertion that accuracy is about.
        questions: What the target made of each question.
        first_decisions: The probabilities of each question's first answer, as they were given.
        first_costs: What that answer cost.
        least_sure: For a question with no right answer, the lowest probability that any answer gave its choice.
        forecasts: The graded answers that have probabilities, scored.
        no_key: The questions that ended in an error, and that the assertion could not have graded anyway.
    """

    def __init__(self, run: Run, assertion: str) -> None:
        self.run, self.assertion = run, assertion
        self.questions: dict[str, Answered] = {}
        self.first_decisions: dict[str, Answer | None] = {}
        self.first_costs: dict[str, float | None] = {}
        self.least_sure: dict[str, float] = {}
        self.forecasts = Forecasts()
        self.no_key: set[str] = set()
        self._alike: dict[tuple[Any, ...], Answered] = {}

    def add(self, result: CaseResult) -> None:
        """Keep what the figures need of one result."""
        run, case_id = self.run, result.case_id
        verdict = _UNGRADED
        statuses: tuple[str, ...] = ()
        for each in result.verdicts:
            statuses += each.name, each.status
            if each.name == self.assertion:
                verdict = each
        decision = result.case.decision if result.case else None
        passes = answers_passing(run, result, verdict)
        own_verdicts = iter(verdict.repeats if run.samples > 1 else (verdict,))
        attempts: tuple[_Attempt, ...] = ()
        for response in result.responses:
            own = next(own_verdicts, None)
            if response is None:
                continue
            choice, is_known = _choice(response, own, decision)
            is_right = _is_right(own, verdict, choice, decision)
            attempts += ((is_right, choice, is_known, _asked_by(run, response)),)
            if len(attempts) == 1:
                self.first_decisions[case_id], self.first_costs[case_id] = response.decision, response.cost_usd
            if True not in passes and (sure := probability_of_choice(response.decision)) is not None:
                self.least_sure[case_id] = min(sure, self.least_sure.get(case_id, sure))
            if passes and decision:
                self.forecasts.add(case_id, response.decision, decision.accepted, bool(is_right))
        key = decision and (decision.type, tuple(decision.criteria), decision.accepted)
        shuffle_changed = _shuffle_changed(result, decision) if result.shuffled else None
        is_open = bool(result.case and grade_of(result.case))
        likeness = statuses, result.skipped, result.severity, passes, key, is_open, attempts, shuffle_changed
        if (answered := self._alike.get(likeness)) is None:
            choices = tuple(choice for _, choice, is_known, _ in attempts if is_known)
            answered = self._alike[likeness] = Answered(
                status=verdict.status,
                case_status=result.status,
                open_status=next((each.status for each in result.verdicts if each.name == OPEN), "ungraded"),
                skipped=result.skipped,
                severity=result.severity,
                right=sum(passes),
                judged=len(passes),
                key=Key(*key) if key else None,
                is_open=is_open,
                rights=tuple(is_right for is_right, _, _, _ in attempts),
                choices=choices,
                choice=mode(choices or [None]),
                asked_by=tuple(way for _, _, _, way in attempts if way),
                shuffle_changed=shuffle_changed,
            )
        self.questions[case_id] = answered
        if verdict.status == "error" and self._has_no_key(result, decision):
            self.no_key.add(case_id)

    def changed_when_shuffled(self) -> list[str]:
        """The ids of the questions whose choice changed with the order of their options."""
        return [case_id for case_id, item in self.questions.items() if item.shuffle_changed]

    def _has_no_key(self, result: CaseResult, decision: Decision | None) -> bool:
        if result.case is None or (self.run.redacted and not self.run.disclosure.inputs):
            return False
        if self.assertion == OPEN:
            return decision is not None
        return not grade_of(result.case) if decision is None else decision.accepted is None


def _choice(response: Response, verdict: Verdict | None, decision: Decision | None) -> tuple[str | None, bool]:
    """What was chosen, and whether that is known. The verdict has what was read when the answer was graded."""
    if verdict is not None and "choice" in verdict.metadata:
        choice = verdict.metadata["choice"]
        return (None if choice is None else str(choice)), True
    if decision is not None:
        return choice_of(response, decision), True
    if response.decision is not None:
        return response.decision.choice, True
    return None, False


def _is_right(own: Verdict | None, folded: Verdict, choice: str | None, decision: Decision | None) -> bool | None:
    if own is not None:
        return None if own.score is None else own.status == "pass"
    if folded.score is None:
        return None
    if len(set(folded.samples)) == 1:
        return folded.status == "pass"
    if decision is None or decision.accepted is None:
        return None
    if decision.type == "multi":
        return choice is not None and selection_in(choice, tuple(decision.criteria)) == set(decision.accepted)
    return choice in decision.accepted


def selection_in(choice: str, options: Sequence[str]) -> set[str]:
    """The options in the choice of a select-all question, which lists them with commas. Keys may have commas too."""
    rest, selected = f", {choice}, ", set()
    for option in sorted(options, key=len, reverse=True):
        if f", {option}, " in rest:
            selected.add(option)
            rest = rest.replace(f", {option}, ", ", ", 1)
    return selected


def _asked_by(run: Run, response: Response) -> str | None:
    if run.redacted and not response.metadata:
        return None
    if run.target.name == "recorded":
        return "recorded"
    return str(response.metadata.get("asked_by", "its own code" if response.decision else "text"))


def _shuffle_changed(result: CaseResult, decision: Decision | None) -> bool | None:
    first = result.responses[0] if result.responses else None
    if decision is None or first is None or result.shuffled is None:
        return None
    before, after = choice_of(first, decision), choice_of(result.shuffled, decision)
    if before is None or after is None:
        return None
    return before != after
