"""A reply of the Decisions API as a `Completion`. It needs pydantic, so it is imported on first use."""

import json
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel, ConfigDict, OnErrorOmit, ValidationError

from digline.core import Answer
from digline.targets import Completion, ModelError, Question
from digline_openai._usage import Served, billed

_WIRE_TYPES = {"choice": "choice", "yes_no": "predicate", "levels": "score"}
_ROUNDING = 0.0101


class _Share(BaseModel):
    value: str | int
    probability: float


class _Answer(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    type: str | None = None
    name: str | None = None
    choice: str | None = None
    probability: float | None = None
    score: float | None = None
    confidence: float | None = None
    probabilities: list[_Share] | None = None


class DecisionsReply(Served, total=False):
    answers: OnErrorOmit[list[Any]]


def completion_of(reply: DecisionsReply, questions: Sequence[Question]) -> Completion:
    """Raises `ModelError` if nothing was served. An answer that cannot be used costs only its own question."""
    bill = billed(reply)
    if "answers" not in reply:
        failure = ModelError.from_http(200, json.dumps({"error": reply.get("error") or "The reply has no answers"}))
        if not bill.get("input_tokens"):
            raise failure
        return Completion(problem=str(failure), **bill)
    if len(reply["answers"]) != len(questions):
        asked = "one question" if len(questions) == 1 else f"{len(questions)} questions"
        return Completion(problem=f"The reply has {len(reply['answers'])} answers to {asked}.", **bill)
    answers, levels, problems = {}, {}, {}
    names = {question.id for question in questions}
    for question, data in zip(questions, reply["answers"], strict=True):
        try:
            answer = _read(data, question, names)
        except ValueError as error:
            problems[question.id] = str(error)
            continue
        if isinstance(answer, Answer):
            answers[question.id] = answer
        else:
            levels[question.id] = answer
    return Completion(answers=answers, levels=levels, problems=problems, **bill)


def _read(data: Any, question: Question, names: set[str]) -> Answer | float:
    """An answer, or a bare level. Raises `ValueError` for a refusal, and for one that cannot be trusted."""
    try:
        answer = _Answer.model_validate(data)
    except ValidationError as error:
        fault = error.errors()[0]
        raise ValueError(f"The answer's {(*fault['loc'], 'form')[0]} cannot be read: {fault['msg']}.") from None
    if answer.name in names and answer.name != question.id:
        raise ValueError("The answers are not in the order of the questions.")
    if answer.type == "refusal":
        raise ValueError("The model refused the question.")
    if answer.type not in (None, _WIRE_TYPES[question.type]):
        raise ValueError(f"A {_WIRE_TYPES[question.type]} question got an answer of type {str(answer.type)[:80]!r}.")
    if question.type == "yes_no":
        if answer.probability is None:
            raise ValueError("The answer has no probability of yes.")
        chances = {"yes": answer.probability, "no": 1 - answer.probability}
        return Answer("yes" if answer.probability > 0.5 else "no", chances, answer.confidence)
    shares = {str(share.value): share.probability for share in answer.probabilities or ()}
    likeliest = max(shares, key=shares.__getitem__, default=None)
    if question.type == "choice":
        choice = answer.choice or ""
        if (
            likeliest is not None
            and choice in question.options
            and shares.get(choice, 0) < shares[likeliest] - _ROUNDING
        ):
            raise ValueError(f"The answer contradicts itself: it chooses {choice!r}, but finds another likelier.")
        return Answer(choice, shares or None, answer.confidence)
    if likeliest is not None:
        return Answer(likeliest, shares, answer.confidence)
    highest = len(question.options) - 1
    if answer.score is None or not 0 <= answer.score <= highest:
        raise ValueError(f"The answer needs probabilities or a score from 0 to {highest}, got {answer.score}.")
    return answer.score
