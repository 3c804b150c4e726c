"""One answer, checked against its question and against itself. It is imported on first use."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from digline.core import Answer
from digline.targets import Question
from digline_systemone._body import wire_type

_ROUNDING = 0.0101
"""Some hosts round each probability to two decimals."""

_Probability = Annotated[float, Field(ge=0, le=1)]


class _Answer(BaseModel):
    model_config = ConfigDict(strict=True, allow_inf_nan=False)

    type: str | None = None
    choice: str | None = None
    noul: _Probability | None = None
    score: float | None = None
    probabilities: dict[str, _Probability] | None = None
    confidence: float | None = None


def read_answer(data: Any, question: Question, measured: bool) -> Answer | float:
    """An answer or a bare level. Raises `ValueError` for a refusal, and for an answer that cannot be trusted.

    Without `measured`, the host made its probabilities up from text, and they are dropped.
    """
    try:
        answer = _Answer.model_validate(data)
    except ValidationError as error:
        fault = error.errors()[0]
        raise ValueError(f"The answer's {(*fault['loc'], 'form')[0]} cannot be read: {fault['msg']}.") from None
    expected = wire_type(question)
    if answer.type == "refusal":
        raise ValueError("The model refused the question.")
    if answer.type not in (None, expected):
        raise ValueError(f"A {expected} question got an answer of type {str(answer.type)[:80]!r}.")
    if question.type == "yes_no":
        if answer.noul is None:
            raise ValueError("The answer has no probability of yes.")
        chances = {"yes": answer.noul, "no": 1 - answer.noul}
        return Answer("yes" if answer.noul > 0.5 else "no", chances if measured else None, answer.confidence)
    shares = answer.probabilities if measured and answer.probabilities else None
    for key in shares or ():
        _offered(key, question)
    return _choice(answer, shares, question) if question.type == "choice" else _level(answer, shares, question)


def _offered(key: str, question: Question) -> None:
    if key not in question.options:
        raise ValueError(f"The answer names {key[:80]!r}, which was not offered.")


def _choice(answer: _Answer, shares: Mapping[str, float] | None, question: Question) -> Answer:
    if answer.choice is None:
        raise ValueError("The answer has no choice.")
    _offered(answer.choice, question)
    if shares and shares.get(answer.choice, 0.0) < shares[top := max(shares, key=shares.__getitem__)] - _ROUNDING:
        raise ValueError(f"The answer contradicts itself: it chooses {answer.choice!r}, but finds {top!r} likelier.")
    return Answer(answer.choice, shares, answer.confidence)


def _level(answer: _Answer, shares: Mapping[str, float] | None, question: Question) -> Answer | float:
    highest = len(question.options) - 1
    if shares is None:
        if answer.score is None or not 0 <= answer.score <= highest:
            raise ValueError(f"The answer needs probabilities or a score from 0 to {highest}, got {answer.score}.")
        return answer.score
    read = Answer(max(shares, key=shares.__getitem__), shares, answer.confidence)
    level = sum(int(key) * share for key, share in shares.items())
    if answer.score is not None and abs(answer.score - level) > 0.5:
        raise ValueError(f"The answer contradicts itself: it scores {answer.score}, its probabilities {level:.2f}.")
    return read
