"""A chat completion as a `Completion`. It needs pydantic, so it is imported on first use."""

from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic import OnErrorOmit

from digline.targets import Completion
from digline_openai._usage import Served, at, billed

_ENDED = ("", "stop", "stop_sequence", "end", "end_turn", "eos", "eos_token", "complete", "completed", "finished")
_CUT_OFF = ("length", "max_tokens", "model_length")
_CALLING = ("tool_calls", "tool_call", "tool_use", "function_call")
FILTERED = "The endpoint's content filter refused the reply, or cut it short."

_SENT_BACK = ("reasoning_content", "reasoning", "reasoning_details", "thinking", "thinking_blocks", "extra_content")
"""What hosts want to see again beside the results of their tool calls."""


@dataclass
class _Part:
    type: str = "text"
    text: str | None = None
    thinking: Any = None


@dataclass
class _Function:
    name: str | None = None
    arguments: Any = None


@dataclass
class _Call:
    function: _Function = field(default_factory=_Function)
    id: str | int | None = None
    extra_content: Any = None  # Gemini's signature for its thinking.


@dataclass
class _Message:
    content: str | list[_Part] | None = None
    refusal: str | None = None
    reasoning_content: Any = None
    reasoning: Any = None
    reasoning_details: Any = None
    thinking: Any = None
    thinking_blocks: Any = None
    extra_content: Any = None
    tool_calls: list[_Call] | None = None
    function_call: _Function | None = None


@dataclass
class Alternative:
    token: str
    logprob: float | None


@dataclass
class _Choice:
    message: _Message = field(default_factory=_Message)
    finish_reason: str | None = None
    alternatives: Annotated[list[Alternative] | None, at("logprobs", "content", 0, "top_logprobs")] = None
    error: Any = None


class ChatReply(Served, total=False):
    choices: OnErrorOmit[list[_Choice]]


def read_chat(reply: ChatReply) -> Completion:
    """Raises `ModelError` if nothing was served."""
    choice = next(iter(reply.get("choices", [])), None)
    finish = (choice.finish_reason or "").lower() if choice else ""
    error = reply.get("error") or (choice and choice.error)
    if choice is None or error or finish in ("error", "abort"):
        return billed(reply).without_answer(error or "The reply has no finished choice")
    message = choice.message
    # Whatever the finish reason, since vLLM ends a forced call with `stop`.
    calls = message.tool_calls or ([_Call(message.function_call)] if message.function_call else [])
    if problem := _problem(choice, finish, calls):
        return billed(reply, problem=problem)
    content = message.content
    if isinstance(content, list):
        content = "".join(part.text or "" for part in content if part.type in ("text", "output_text"))
    return billed(
        reply,
        text=message.refusal or content,
        reasoning=_reasoning(message) or None,
        stop="refusal" if message.refusal else "length" if finish in _CUT_OFF else "end",
        logprobs=logprobs_of(choice.alternatives),
        tool_calls=tuple(
            {"id": str(call.id or ""), "name": call.function.name, "arguments": call.function.arguments}
            for call in calls
        ),
        replay=_replay(message, calls) if calls else None,
    )


def logprobs_of(alternatives: list[Alternative] | None) -> tuple[tuple[str, float], ...]:
    """What the first token could have been, each with its log probability."""
    return tuple((item.token, item.logprob) for item in alternatives or () if item.logprob is not None)


def _problem(choice: _Choice, finish: str, calls: list[_Call]) -> str | None:
    if finish in _ENDED or finish in _CUT_OFF or (finish == "refusal" and choice.message.refusal):
        return None
    if finish in _CALLING:
        return None if calls else "The model stopped to use a tool, but the reply has no tool call."
    if finish == "content_filter":
        return FILTERED
    return f"The reply was ended early, for the reason {str(choice.finish_reason)[:80]!r}."


def _replay(message: _Message, calls: list[_Call]) -> dict[str, Any] | None:
    fields = {name: value for name in _SENT_BACK if (value := getattr(message, name)) is not None}
    if isinstance(message.content, str) and "</think>" in message.content:
        fields["content"] = message.content
    signatures = [{"extra_content": call.extra_content} if call.extra_content else {} for call in calls]
    return {"chat": {"message": fields, "calls": signatures}} if fields or any(signatures) else None


def _reasoning(message: _Message) -> str:
    """Hosts that give it in several fields give the same in each."""
    for given in (message.reasoning_content, message.reasoning, message.thinking, message.reasoning_details):
        if given and (text := _text_in(given)):
            return text
    parts = message.content if isinstance(message.content, list) else []
    return "".join(_text_in(part.thinking or part.text) for part in parts if part.type in ("thinking", "reasoning"))


def _text_in(given: Any) -> str:
    """Text, or a list of blocks that have text or a summary."""
    if isinstance(given, list):
        texts = [block.get("text") or block.get("summary") for block in given if isinstance(block, dict)]
        return "".join(text for text in texts if isinstance(text, str))
    return given if isinstance(given, str) else ""
