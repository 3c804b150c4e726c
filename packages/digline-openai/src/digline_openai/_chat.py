"""A request as chat completions take it."""

from collections.abc import Mapping
from typing import Any

from digline.targets import ModelError, Request

FEW_TOKENS = 16
"""For a host that refuses a limit of one token. Only the first token's logprobs are read."""
_UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}
"""What Gemini takes in place of its signature, on a tool call that it did not make in this turn."""


def body_of(request: Request, quirks: frozenset[str], prefers_newer_limit: bool) -> dict[str, Any]:
    """All but the model's name and the user's own fields. `quirks` are what the endpoint has turned down."""
    body: dict[str, Any] = {}
    if request.max_tokens is not None:
        # Ollama silently ignores the newer name, and OpenAI's newer models reject the older one.
        newer = prefers_newer_limit != ("token_limit" in quirks)
        limit = FEW_TOKENS if request.max_tokens == 1 and "one_token" in quirks else request.max_tokens
        body["max_completion_tokens" if newer else "max_tokens"] = limit
    if request.temperature is not None and "temperature" not in quirks:
        body["temperature"] = request.temperature
    if request.schema is not None:
        schema = {"name": "reply", "schema": request.schema, "strict": True}
        body["response_format"] = {"type": "json_schema", "json_schema": schema}
    if request.logprobs:
        body |= {"logprobs": True, "top_logprobs": 5 if "top_logprobs" in quirks else 20}
        if "reasoning_effort" not in quirks:
            body["reasoning_effort"] = "none"
    if request.choices:
        body["structured_outputs"] = {"choice": list(request.choices)}
    if request.tools:
        body["tools"] = [{"type": "function", "function": dict(tool)} for tool in request.tools]
    if request.tool_choice in ("required", "none"):
        body["tool_choice"] = request.tool_choice
    elif request.tool_choice:
        body["tool_choice"] = {"type": "function", "function": {"name": request.tool_choice}}
    return body


def messages_of(request: Request, quirks: frozenset[str]) -> list[dict[str, Any]]:
    """The conversation, with the system prompt first."""
    system = [{"role": "system", "content": request.system}] if request.system else []
    messages = [*system, *map(_message, request.messages)]
    if "signature" in quirks:
        messages = list(map(_signed, messages))
    return without_system_role(messages) if "system" in quirks else messages


def _signed(message: dict[str, Any]) -> dict[str, Any]:
    """Only the first of a message's calls has a signature."""
    if not message.get("tool_calls"):
        return message
    first, *others = message["tool_calls"]
    return {**message, "tool_calls": [{"extra_content": _UNSIGNED, **first}, *others]}


def _message(given: Mapping[str, Any]) -> dict[str, Any]:
    message = dict(given)
    if message.get("is_error"):
        message["content"] = text_of(message)
    message.pop("is_error", None)
    replay = (message.pop("replay", None) or {}).get("chat")
    if replay:
        message |= replay["message"]
        calls = zip(message["tool_calls"], replay["calls"], strict=True)
        message["tool_calls"] = [{**call, **signature} for call, signature in calls]
    return message


def without_system_role(messages: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The system text goes at the start of the user's first message."""
    systems = [message for message in messages if message["role"] == "system"]
    parts = [part for message in systems if isinstance(message["content"], list) for part in message["content"]]
    if any("image_url" in part for part in parts):
        raise ModelError("A system message has a picture, and this model takes no such message. Put it in a user's.")
    system = "\n\n".join(map(text_of, systems))
    others = [message for message in messages if message["role"] != "system"]
    if not system:
        return others
    if not others or others[0]["role"] != "user":
        return [{"role": "user", "content": system}, *others]
    content = others[0]["content"]
    joined = f"{system}\n\n{content}" if isinstance(content, str) else [{"type": "text", "text": system}, *content]
    return [{**others[0], "content": joined}, *others[1:]]


def text_of(message: dict[str, Any]) -> str:
    """A message's text. Neither API can mark a tool's result as a failure, so the text of one says that it is."""
    content = message.get("content") or ""
    text = content if isinstance(content, str) else "\n\n".join(part["text"] for part in content if "text" in part)
    return f"Error: {text}" if message.get("is_error") else text
