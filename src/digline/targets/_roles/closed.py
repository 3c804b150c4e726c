"""Reading a model's reply to a closed question."""

from collections.abc import Mapping
from typing import Any

from digline.calls._ledger import current_slot
from digline.core import Answer, Decision, Response
from digline.core._present import option_text
from digline.core._reading.reasoning import strip_reasoning
from digline.targets._model.caller import Caller
from digline.targets._model.wire import Completion, Question, Request
from digline.targets._roles.base import response_from

# For a verdict or a choice. With no limit, a model that loops runs up the bill and holds the server until the timeout.
MAX_TOKENS = 2048
CUT_OFF = "The reply was cut off at the token limit. Raise `max_tokens` (for a pack, --max-tokens)."

_UNFINISHED = {
    "length": "hit its token limit on some answers, which were graded as far as they got",
    "refusal": "refused some cases, and its words of refusal were graded as the answers",
}


def text_of(completion: Completion, decision: Decision | None, label: str) -> str:
    """A target's text. One that was cut off before it answered is an error, not a wrong answer."""
    if completion.stop == "length":
        answer = (strip_reasoning(completion.text or "") or "").lstrip()
        # Half a key can be another key, so the first line must be whole or too long to be one.
        if not answer or (decision is not None and "\n" not in answer and len(answer) < 200):
            raise ValueError(CUT_OFF)
    if completion.text is None or (completion.stop == "refusal" and not completion.text):
        raise ValueError("The model refused to answer." if completion.stop == "refusal" else "The reply has no text.")
    if completion.stop != "end":
        current_slot().ledger.warn(f"{label} {_UNFINISHED[completion.stop]}.")
    return completion.text


def answer_to(question: Question, completion: Completion) -> Answer:
    """A native answer, checked against what was offered."""
    answer = completion.answers.get(question.id)
    if answer is None:
        refused = completion.stop == "refusal"
        raise ValueError("The model refused the question." if refused else "The reply does not answer the question.")
    for key in (answer.choice, *(answer.probabilities or ())):
        if key not in question.options:
            raise ValueError(f"The answer names {key[:80]!r}, which was not offered.")
    if answer.probabilities is None:
        return answer
    ordered = {key: answer.probabilities.get(key, 0.0) for key in question.options}
    return Answer(answer.choice, ordered, answer.confidence)


def chosen(completion: Completion, decision: Decision, answer: Answer, asked: str, **metadata: Any) -> Response:
    output = option_text(answer.choice, decision.criteria[answer.choice])
    return response_from(completion, output, asked, answer, **metadata)


async def answer_natively(caller: Caller, decision: Decision, state: Mapping[str, Any] | str) -> Response:
    question = Question(decision.id, "choice", decision.instructions, decision.criteria)
    request = Request(state=state, questions=[question])
    return await caller.ask(
        request, lambda reply: chosen(reply, decision, answer_to(question, reply), request.text, asked_by="questions")
    )
