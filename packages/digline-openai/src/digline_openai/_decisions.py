"""OpenAI's Decisions API."""

import json
from dataclasses import dataclass
from typing import Any

from digline.core import Answer
from digline.targets import Completion, ModelError, Request
from digline_openai._client import OpenAIModel
from digline_openai._usage import Usage

MAX_OPTIONS = 255


@dataclass
class _Share:
    value: str
    probability: float


@dataclass
class _Answer:
    type: str = "choice"
    choice: str | None = None
    confidence: float | None = None
    probabilities: list[_Share] | None = None


@dataclass
class _Reply:
    answers: list[_Answer] | None = None
    usage: Usage | None = None
    model: str | None = None
    error: Any = None


class DecisionsModel(OpenAIModel):
    asked_by = "questions"

    def _price_list(self) -> str | None:
        return "openai-decisions" if self.is_vendor else None

    def _check(self, request: Request) -> None:
        for question in request.questions:
            if len(question.options) > MAX_OPTIONS:
                raise ModelError(f"The question has {len(question.options)} options; the limit is {MAX_OPTIONS}.")

    async def _complete(self, request: Request) -> Completion:
        (question,) = request.questions
        choices = [
            {"value": key, "description": description} if description else {"value": key}
            for key, description in question.options.items()
        ]
        asked = {"type": "choice", "name": question.id, "instructions": question.instructions, "choices": choices}
        body = {**self.extra_body, "model": self.name, "input": request.state_text, "questions": [asked]}
        reply = await self._post("/decisions", body, _Reply)
        if reply.answers is None:
            raise ModelError.from_http(200, json.dumps({"error": reply.error or "The reply has no answers"}))
        served = {"model": reply.model, **(reply.usage.counts() if reply.usage else {})}
        if len(reply.answers) != 1:
            return Completion(problem=f"The reply has {len(reply.answers)} answers to one question.", **served)
        (answer,) = reply.answers
        if answer.type == "refusal":
            return Completion(stop="refusal", **served)
        shares = {share.value: share.probability for share in answer.probabilities or ()}
        try:
            read = Answer(answer.choice or "", shares or None, answer.confidence)
        except ValueError as error:
            return Completion(problem=str(error), **served)
        return Completion(answers={question.id: read}, **served)
