"""A Converse reply as a `Completion`. It needs pydantic, so it is imported on first use."""

from dataclasses import replace
from typing import Annotated, Any

from pydantic import AliasPath, Field, OnErrorOmit
from typing_extensions import TypedDict

from digline.targets import Completion, ModelError
from digline_bedrock._conversation import is_call
from digline_bedrock._names import short_id

_Count = Annotated[int, Field(ge=0, strict=True)]

_ENDED = ("end_turn", "stop_sequence")
_UNUSABLE = {
    "tool_use": "The model stopped to use a tool, but the reply has no tool call.",
    "guardrail_intervened": "A guardrail blocked or changed the request or the reply.",
    "content_filtered": "The content filter refused the reply, or cut it short.",
    "malformed_model_output": "Bedrock could not read what the model wrote.",
    "malformed_tool_use": "Bedrock could not read the model's tool call.",
    "model_context_window_exceeded": "The reply was cut off because the model's context window is full.",
}


class _CacheWrite(TypedDict):
    ttl: str
    inputTokens: _Count


class _Usage(TypedDict, total=False):
    inputTokens: _Count | None
    outputTokens: _Count | None
    cacheReadInputTokens: _Count | None
    cacheWriteInputTokens: _Count | None
    cacheDetails: list[_CacheWrite] | None


def _at(*path: str) -> Any:
    """Marks a field as read from this path in the JSON."""
    return Field(validation_alias=AliasPath(*path))


class _Text(TypedDict, total=False):
    text: str | None


class _Block(_Text, total=False):
    thought: Annotated[str | None, _at("reasoningContent", "reasoningText", "text")]
    cited: Annotated[list[_Text], _at("citationsContent", "content")]


class Reply(TypedDict, total=False):
    """A field that is malformed counts as missing, so that a fault in the answer does not lose the bill."""

    blocks: Annotated[OnErrorOmit[list[_Block]], _at("output", "message", "content")]
    received: Annotated[Any, _at("output", "message", "content")]  # The same blocks, whole.
    stopReason: OnErrorOmit[str]
    usage: OnErrorOmit[_Usage]
    service_tier: Annotated[OnErrorOmit[str], _at("serviceTier", "type")]
    latency: Annotated[OnErrorOmit[str], _at("performanceConfig", "latency")]
    routed_to: Annotated[OnErrorOmit[str], _at("trace", "promptRouter", "invokedModelId")]
    Output: Any  # AWS's answer, with 200, to a path that it does not know.


def completion_of(reply: Reply) -> Completion:
    """Raises `ModelError` if nothing was served."""
    billed = _billed(reply)
    if "blocks" not in reply:
        if "Output" in reply:
            raise ModelError(kind="missing", advice="It does not know this path. Check the base URL.")
        return billed.without_answer("The reply has no message")
    blocks, received = reply["blocks"], reply["received"]
    uses = [block["toolUse"] for block in received if is_call(block)]
    reason = reply.get("stopReason")
    if reason not in (*_ENDED, "max_tokens") and not (reason == "tool_use" and uses):
        unknown = f"The reply stopped for a reason that is not known: {str(reason)[:80]!r}."
        return replace(billed, problem=_UNUSABLE.get(str(reason), unknown))
    parts = [part.get("text") for block in blocks for part in block.get("cited", [block])]
    texts = [text for text in parts if text is not None]
    thoughts = [block.get("thought") for block in blocks]
    return replace(
        billed,
        text="".join(texts) if texts else None,
        stop="length" if reason == "max_tokens" else "end",
        reasoning="\n\n".join(filter(None, thoughts)) or None,
        tool_calls=tuple(
            {"id": use.get("toolUseId"), "name": use.get("name"), "arguments": use.get("input")} for use in uses
        ),
        replay={"converse": received} if uses else None,
    )


def _billed(reply: Reply) -> Completion:
    """The wire counts cached tokens apart, and names a model only if a router chose it."""
    usage = reply.get("usage", {})
    fresh = usage.get("inputTokens")
    read, written = usage.get("cacheReadInputTokens") or 0, usage.get("cacheWriteInputTokens") or 0
    return Completion(
        model=short_id(reply["routed_to"]) if "routed_to" in reply else None,
        input_tokens=None if fresh is None else (fresh + read + written or None),
        output_tokens=usage.get("outputTokens"),
        cache_read_tokens=read,
        cache_write_tokens=written,
    )


def price_context(reply: Reply) -> dict[str, str]:
    """The settings that have prices of their own."""
    context = {"service_tier": reply.get("service_tier", "default"), "latency": reply.get("latency", "standard")}
    return {name: value for name, value in context.items() if value not in ("default", "standard")}


def charged_apart(reply: Reply) -> dict[str, int]:
    """What was used beyond plain tokens, by genai-prices' names."""
    writes = reply.get("usage", {}).get("cacheDetails") or ()
    for_an_hour = sum(write["inputTokens"] for write in writes if write["ttl"] == "1h")
    return {"cache_write_1h_tokens": for_an_hour} if for_an_hour else {}
