"""What a target is shown of a case, as data and as text."""

from collections.abc import Mapping, Sequence
from typing import Any

from digline.core._values.case import Case, document_texts
from digline.core._values.messages import Message, transcript_text
from digline.core._values.plain import as_text, paragraphs

KEY_FIRST = "Write the key of one option, alone, on the first line. You may explain on the lines after it."


def state_of(case: Case) -> dict[str, Any]:
    """All that a model is given to decide on: the decision's state and the documents' text."""
    state = dict(case.decision.state or {}) if case.decision else {}
    if case.documents:
        own = state.get("documents", [])
        state["documents"] = [*(own if isinstance(own, list | tuple) else [own]), *document_texts(case)]
    return state


def state_text(state: Mapping[str, Any]) -> str:
    """A state as paragraphs, for a model that reads text."""
    parts = []
    for name, value in state.items():
        if name == "documents" and isinstance(value, list):
            parts += [f"Document {number}:\n{as_text(text)}" for number, text in enumerate(value, 1)]
        else:
            parts.append(f"{name}: {as_text(value)}")
    return "\n\n".join(parts)


def option_text(key: str, description: str | None) -> str:
    return f"{key}: {description}" if description else key


def question_text(case: Case, closing: str = KEY_FIRST) -> str | None:
    """State, documents, then the case's own prompt or else its closed question. `None` if it has neither."""
    if case.prompt is not None:
        return paragraphs(state_text(state_of(case)), case.prompt)
    if case.decision is None:
        return None
    options = "".join(f"\n- {option_text(*option)}" for option in case.decision.criteria.items())
    return paragraphs(
        state_text(state_of(case)),
        f"Question: {case.decision.instructions.strip()}",
        f"Options:{options}",
        closing,
    )


def asked_in(messages: Sequence[Message]) -> Message | None:
    """The message to answer, if the conversation ends in one."""
    return messages[-1] if messages and messages[-1]["role"] == "user" else None


def opening(case: Case) -> tuple[Message, ...]:
    """The conversation up to the first answer: the case's own `messages`, ending in a question."""
    messages = tuple(case.messages)
    if asked_in(messages):
        return messages
    text = question_text(case)
    return messages if text is None else (*messages, {"role": "user", "content": text})


def input_text(case: Case) -> str:
    """What a case asks, for a reader who did not see the request."""
    if messages := opening(case):
        return transcript_text(messages)
    return "\n".join(f"{name}: {as_text(value)}" for name, value in case.vars.items())
