"""A reply of the Decisions API as a `Completion`. It needs pydantic, so it is imported on first use."""

import json
from dataclasses import dataclass

from pydantic import OnErrorOmit

from digline.core import Answer
from digline.targets import Completion, ModelError, Question
from digline_openai._usage import Served, billed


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


class DecisionsReply(Served, total=False):
    answers: OnErrorOmit[list[_Answer]]


def completion_of(reply: DecisionsReply, question: Question) -> Completion:
    """Raises `ModelError` if nothing was served."""
    bill = billed(reply)
    if "answers" not in reply:
        failure = ModelError.from_http(200, json.dumps({"error": reply.get("error") or "The reply has no answers"}))
        if not bill.get("input_tokens"):
            raise failure
        return Completion(problem=str(failure), **bill)
    if len(reply["answers"]) != 1:
        return Completion(problem=f"The reply has {len(reply['answers'])} answers to one question.", **bill)
    (answer,) = reply["answers"]
    if answer.type == "refusal":
        return Completion(stop="refusal", **bill)
    shares = {share.value: share.probability for share in answer.probabilities or ()}
    try:
        read = Answer(answer.choice or "", shares or None, answer.confidence)
    except ValueError as error:
        return Completion(problem=str(error), **bill)
    return Completion(answers={question.id: read}, **bill)
