"""A Messages reply as a `Completion`. It needs pydantic, so it is imported on first use."""

from dataclasses import replace
from typing import Annotated, Any

from pydantic import AliasPath, BaseModel, Field, OnErrorOmit
from typing_extensions import TypedDict

from digline.targets import Completion, Request

_Count = Annotated[int, Field(ge=0, strict=True)]

_ENDED = (None, "end_turn", "stop_sequence")
_UNUSABLE = {
    "tool_use": "The model stopped to use a tool, but the reply has no tool call.",
    "pause_turn": "The server paused the turn before the model had answered.",
    "model_context_window_exceeded": "The reply was cut off because the model's context window is full.",
    "schema_enforcement_failed": "The server could not keep the reply to its schema.",
}


def _at(*path: str) -> Any:
    """Marks a field as read from this path in the JSON."""
    return Field(validation_alias=AliasPath(*path))


class Usage(BaseModel):
    input_tokens: _Count | None = None
    output_tokens: _Count | None = None
    cache_read_input_tokens: _Count | None = None
    cache_creation_input_tokens: _Count | None = None
    cache_write_1h_tokens: Annotated[_Count | None, _at("cache_creation", "ephemeral_1h_input_tokens")] = None
    web_searches: Annotated[_Count | None, _at("server_tool_use", "web_search_requests")] = None
    service_tier: str | None = None
    speed: str | None = None
    inference_geo: str | None = None

    def billed(self, model: str | None) -> Completion:
        """The wire counts cached tokens apart. A prompt of no tokens means that nothing was counted."""
        read, written = self.cache_read_input_tokens or 0, self.cache_creation_input_tokens or 0
        total = None if self.input_tokens is None else self.input_tokens + read + written
        return Completion(
            model=model,
            input_tokens=total or None,
            output_tokens=self.output_tokens,
            cache_read_tokens=read,
            cache_write_tokens=written,
        )

    @property
    def price_context(self) -> dict[str, str]:
        """The settings that have prices of their own."""
        context = {name: value for name in ("speed", "service_tier") if (value := getattr(self, name))}
        if self.inference_geo == "us":
            context["inference_geo"] = "us"
        return {name: value for name, value in context.items() if value != "standard"}

    @property
    def charged_apart(self) -> dict[str, int]:
        """What was used beyond plain tokens, by genai-prices' names."""
        return {name: count for name in ("cache_write_1h_tokens", "web_searches") if (count := getattr(self, name))}


class _Block(BaseModel, extra="allow"):
    type: str
    text: str | None = None
    thinking: Any = None
    id: Any = None
    name: Any = None
    input: Any = None


class Message(TypedDict, total=False):
    """A field that is malformed counts as missing, so that a fault in the answer does not lose the bill."""

    id: OnErrorOmit[str]
    model: OnErrorOmit[str]
    usage: OnErrorOmit[Usage]
    content: OnErrorOmit[list[_Block]]
    stop_reason: Any
    refusal_category: Annotated[OnErrorOmit[str], _at("stop_details", "category")]
    refusal_explanation: Annotated[OnErrorOmit[str], _at("stop_details", "explanation")]
    error: Any


def completion_of(message: Message, usage: Usage, request: Request) -> Completion:
    """Raises `ModelError` if nothing was served."""
    billed = usage.billed(message.get("model"))
    if message.get("error") or "content" not in message:
        return billed.without_answer(message.get("error") or "The reply is not a message")
    blocks = message["content"]
    texts = [block.text for block in blocks if block.type == "text" and block.text is not None]
    thoughts = [block.thinking for block in blocks if isinstance(block.thinking, str) and block.thinking]
    billed = replace(billed, reasoning="\n\n".join(thoughts) or None)
    text, reason = "".join(texts) if texts else None, message.get("stop_reason")
    calls = tuple(
        {"id": block.id, "name": block.name, "arguments": block.input} for block in blocks if block.type == "tool_use"
    )
    if calls and reason in (*_ENDED, "tool_use"):
        received = [block.model_dump(exclude_unset=True) for block in blocks]
        return replace(billed, text=text, tool_calls=calls, replay={"anthropic": received})
    if reason in _ENDED:
        return replace(billed, text=text)
    if reason == "max_tokens":
        return replace(billed, text=text, tool_calls=calls, stop="length")
    if reason != "refusal":
        unknown = f"The reply stopped for a reason that is not known: {str(reason)[:80]!r}."
        return replace(billed, problem=_UNUSABLE.get(str(reason), unknown))
    # Words of refusal are a target's answer. Where a schema was asked for, the text is half an object.
    if text and request.schema is None:
        return replace(billed, text=text, stop="refusal")
    why = ": ".join(filter(None, [message.get("refusal_category"), message.get("refusal_explanation")])).rstrip(".")
    problem = f"The model refused to answer ({why})." if why else "The model refused to answer."
    return replace(billed, stop="refusal", problem=problem)
