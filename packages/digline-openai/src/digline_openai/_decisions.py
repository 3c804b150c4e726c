"""OpenAI's Decisions API. It needs pydantic, so it is imported only for `native=True`."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from pydantic import BaseModel, OnErrorOmit, ValidationError

from digline.core import Answer
from digline.targets import Completion, ModelError, Question, Request
from digline_openai._client import OpenAIModel
from digline_openai._usage import Served, billed

MAX_OPTIONS = 255
_WIRE_TYPES = {"choice": "choice", "yes_no": "predicate", "levels": "score"}


class DecisionsModel(OpenAIModel):
    asked_by = "questions"
    takes_images = True
    max_questions = 400

    def _price_list(self) -> str | None:
        return "openai-decisions" if self.is_vendor else None

    def _check(self, request: Request) -> None:
        for question in request.questions:
            if len(question.options) > MAX_OPTIONS:
                raise ModelError(f"The question has {len(question.options)} options; the limit is {MAX_OPTIONS}.")

    async def _complete(self, request: Request) -> Completion:
        questions = [_question(question) for question in request.questions]
        body = {**self.extra_body, "model": self.name, "input": _input(request), "questions": questions}
        return _completion_of(self._parsed(await self._post("/decisions", body), _Reply), request.questions)


def _input(request: Request) -> Any:
    if not request.images:
        return request.state_text
    pictures = [{"type": "input_image", "image_url": url} for url in request.images]
    return [{"role": "user", "content": [*pictures, {"type": "input_text", "text": request.state_text}]}]


def _question(question: Question) -> dict[str, Any]:
    asked = {"name": question.id, "instructions": question.instructions}
    options = question.options.items()
    if question.type == "levels":
        return {"type": "score", **asked, "levels": [{"label": description or key} for key, description in options]}
    if question.type == "yes_no":
        # A predicate has no criteria, so what yes and no stand for goes with the question.
        meanings = [f"{key}: {description}" for key, description in options if description]
        return {"type": "predicate", **asked, "instructions": "\n".join([question.instructions, *meanings])}
    choices = [
        {"value": key, "description": description} if description else {"value": key} for key, description in options
    ]
    return {"type": "choice", **asked, "choices": choices}


class _Share(BaseModel):
    value: str | int
    probability: float


class _Answer(BaseModel, allow_inf_nan=False):
    type: str | None = None
    name: str | None = None
    choice: str | None = None
    probability: float | None = None
    score: float | None = None
    confidence: float | None = None
    probabilities: list[_Share] | None = None


class _Reply(Served, total=False):
    answers: OnErrorOmit[list[Any]]


def _completion_of(reply: _Reply, questions: Sequence[Question]) -> Completion:
    """Raises `ModelError` if nothing was served. An answer that cannot be used costs only its own question."""
    bill = billed(reply)
    if "answers" not in reply:
        return bill.without_answer(reply.get("error") or "The reply has no answers")
    if len(reply["answers"]) != len(questions):
        asked = "one question" if len(questions) == 1 else f"{len(questions)} questions"
        return replace(bill, problem=f"The reply has {len(reply['answers'])} answers to {asked}.")
    given = {question.id: data for question, data in zip(questions, reply["answers"], strict=True)}
    return bill.with_answers(questions, lambda question: _read(given[question.id], question, given))


def _read(data: Any, question: Question, names: Collection[str]) -> Answer | float:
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
    shares = {str(share.value): share.probability for share in answer.probabilities or ()}
    return question.read(
        choice=answer.choice,
        yes=answer.probability,
        score=answer.score,
        probabilities=shares,
        confidence=answer.confidence,
    )
