"""Questions whose answer key is in doubt, because targets that are seldom wrong are sure of the same other answer."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from digline.analysis.choices.answers import Answered, Answers
from digline.core.values import probability_of_choice

CONFIDENT = 0.8
_BELIEVED, _FEWEST_RIGHT = 0.8, 4
"""The least share of a target's sure answers that are right, and their least number, for it to be believed."""
_ENOUGH_WITHOUT_PROBABILITIES = 3


@dataclass(frozen=True, slots=True)
class LikelyWrongLabel:
    """A question for a person to check.

    Attributes:
        case_id: The question's id.
        accepted: What its key says. `None` if redaction removed that.
        choice: What every target chose.
        probability: The lowest that any target gave that choice. `None` if none gave probabilities.
    """

    case_id: str
    accepted: Sequence[str] | None
    choice: str
    probability: float | None


class _Record:
    """How often one target is right when it is sure. An answer with no probabilities counts as sure."""

    def __init__(self, answers: Answers) -> None:
        self._questions = answers.questions
        self._sure: Counter[Sequence[str] | None] = Counter()
        self._right: Counter[Sequence[str] | None] = Counter()
        for case_id, item in answers.questions.items():
            if (
                item.judged
                and item.choice is not None
                and _is_sure(probability_of_choice(answers.first_decisions[case_id]))
            ):
                self._sure[_accepted(item)] += 1
                self._right[_accepted(item)] += 2 * item.right > item.judged

    def is_believed(self, case_id: str) -> bool:
        """Whether its other sure answers earn it a say on a question that it was sure of and got wrong.

        Those with the same key count apart too, or always giving the commonest answer would put every other in doubt.
        """
        key, right = _accepted(self._questions[case_id]), self._right.total()
        is_good = right >= _FEWEST_RIGHT and right / max(1, self._sure.total() - 1) >= _BELIEVED
        return is_good and 2 * self._right[key] >= self._sure[key] - 1


def likely_wrong_labels(answers: Sequence[Answers]) -> list[LikelyWrongLabel]:
    """The surest first. All that were asked must agree, and two be believed, or three if they give no probabilities."""
    if len(answers) < 2:
        return []
    found, record_of = [], cache(_Record)  # Most packs have no such question, and then need no record.
    for case_id, first in answers[0].questions.items():
        if first.right:
            continue
        asked = [own for own in answers if not own.questions[case_id].skipped]
        choice = _shared_wrong_choice([own.questions[case_id] for own in asked])
        lowest = min((own.least_sure[case_id] for own in answers if case_id in own.least_sure), default=None)
        if choice is None or not _is_sure(lowest):
            continue
        believed = [own for own in asked if record_of(own).is_believed(case_id)]
        has_probabilities = any(case_id in own.least_sure for own in believed)
        if len(believed) >= (2 if has_probabilities else _ENOUGH_WITHOUT_PROBABILITIES):
            found.append(LikelyWrongLabel(case_id, _accepted(first), choice, lowest))
    return sorted(found, key=lambda item: -(item.probability or 0.0))


def _is_sure(probability: float | None) -> bool:
    return probability is None or probability >= CONFIDENT


def _accepted(item: Answered) -> Sequence[str] | None:
    return item.key.accepted if item.key else None


def _shared_wrong_choice(asked: Sequence[Answered]) -> str | None:
    if any(item.right or not item.judged or not item.choices for item in asked):
        return None
    choices = {choice for item in asked for choice in item.choices}
    return choices.pop() if len(choices) == 1 else None
