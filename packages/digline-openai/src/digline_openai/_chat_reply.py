"""A chat completion as a `Completion`. It needs pydantic, so it is imported on first use."""

import json
from dataclasses import dataclass, field
from typing import Any

from pydantic import OnErrorOmit

from digline.targets import Completion, ModelError
from digline_openai._usage import Served, billed

_ENDED = ("", "stop", "stop_sequence", "end", "end_turn", "eos", "eos_token", "complete", "completed", "finished")
_CUT_OFF = ("length", "max_tokens", "model_length")
_UNUSABLE = {
    "content_filter": "The endpoint's content filter refused the reply, or cut it short.",
    "tool_calls": "The model asked to use a tool instead of answering, and digline runs no tools.",
    "function_call": "The model asked to use a tool instead of answering, and digline runs no tools.",
}


@dataclass
class _Part:
    type: str = "text"
    text: str | None = None
    thinking: Any = None


@dataclass
class _Message:
    content: str | list[_Part] | None = None
    refusal: str | None = None
    reasoning_content: Any = None
    reasoning: Any = None
    reasoning_details: Any = None
    thinking: Any = None


@dataclass
class _Alternative:
    token: str
    logprob: float | None


@dataclass
class _Token:
    top_logprobs: list[_Alternative] | None = None


@dataclass
class _Logprobs:
    content: list[_Token] | None = None


@dataclass
class _Choice:
    message: _Message = field(default_factory=_Message)
    finish_reason: str | None = None
    logprobs: _Logprobs | list[Any] | None = None
    error: Any = None


class ChatReply(Served, total=False):
    choices: OnErrorOmit[list[_Choice]]


def completion_of(reply: ChatReply) -> Completion:
    """Raises `ModelError` if nothing was served."""
    choice = next(iter(reply.get("choices", [])), None)
    bill = billed(reply)
    finish = (choice.finish_reason or "").lower() if choice else ""
    error = reply.get("error") or (choice and choice.error)
    if choice is None or error or finish in ("error", "abort"):
        failure = ModelError.from_http(200, json.dumps({"error": error or "The reply has no finished choice"}))
        if not bill.get("input_tokens") and not bill["cost_usd"]:
            raise failure
        return Completion(problem=str(failure), **bill)
    if finish not in _ENDED and finish not in _CUT_OFF and not (finish == "refusal" and choice.message.refusal):
        unknown = f"The reply was ended early, for the reason {str(choice.finish_reason)[:80]!r}."
        return Completion(problem=_UNUSABLE.get(finish, unknown), **bill)
    content, refusal = choice.message.content, choice.message.refusal
    if isinstance(content, list):
        content = "".join(part.text or "" for part in content if part.type in ("text", "output_text"))
    tokens = choice.logprobs.content if isinstance(choice.logprobs, _Logprobs) else None
    alternatives = (tokens[0].top_logprobs or []) if tokens else []
    return Completion(
        text=refusal or content,
        reasoning=_reasoning(choice.message) or None,
        stop="refusal" if refusal else "length" if finish in _CUT_OFF else "end",
        logprobs=tuple((item.token, item.logprob) for item in alternatives if item.logprob is not None),
        **bill,
    )


def _reasoning(message: _Message) -> str:
    """Hosts that give it in several fields give the same in each."""
    for given in (message.reasoning_content, message.reasoning, message.thinking, message.reasoning_details):
        if text := _text_in(given):
            return text
    parts = message.content if isinstance(message.content, list) else []
    return "".join(_text_in(part.thinking or part.text) for part in parts if part.type in ("thinking", "reasoning"))


def _text_in(given: Any) -> str:
    """Text, or a list of blocks that have text or a summary."""
    if isinstance(given, list):
        texts = [block.get("text") or block.get("summary") for block in given if isinstance(block, dict)]
        return "".join(text for text in texts if isinstance(text, str))
    return given if isinstance(given, str) else ""
