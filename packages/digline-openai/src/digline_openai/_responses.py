"""A request as the Responses API takes it."""

from collections.abc import Mapping, Sequence
from typing import Any

from digline.targets import Request
from digline_openai._chat import FEW_TOKENS, text_of, without_system_role


def body_of(request: Request, quirks: frozenset[str]) -> dict[str, Any]:
    """All but the model's name, the input and the user's own fields. `quirks` are what the endpoint has turned down."""
    body: dict[str, Any] = {"store": False}
    include = []
    if request.system and "system" not in quirks:
        body["instructions"] = request.system
    if request.max_tokens is not None:
        body["max_output_tokens"] = token_limit(request)
    if request.temperature is not None and "temperature" not in quirks:
        body["temperature"] = request.temperature
    if request.schema is not None:
        body["text"] = {"format": {"type": "json_schema", "name": "reply", "schema": request.schema, "strict": True}}
    if request.logprobs:
        include.append("message.output_text.logprobs")
        body["top_logprobs"] = 5 if "top_logprobs" in quirks else 20
        if "reasoning_effort" not in quirks:
            body["reasoning"] = {"effort": "none"}
    if request.tools:
        # Left to itself, this API makes a tool's optional arguments required.
        body["tools"] = [{"type": "function", "strict": False, **tool} for tool in request.tools]
        if "encrypted_reasoning" not in quirks:
            include.append("reasoning.encrypted_content")
    if request.tool_choice in ("required", "none"):
        body["tool_choice"] = request.tool_choice
    elif request.tool_choice:
        body["tool_choice"] = {"type": "function", "name": request.tool_choice}
    return {**body, "include": include} if include else body


def token_limit(request: Request) -> int | None:
    """This API refuses a limit of one token."""
    return FEW_TOKENS if request.max_tokens == 1 else request.max_tokens


def input_of(request: Request, quirks: frozenset[str]) -> list[dict[str, Any]]:
    """The conversation as a list of items."""
    messages = [dict(message) for message in request.messages]
    if "system" in quirks:
        system = [{"role": "system", "content": request.system}] if request.system else []
        messages = without_system_role([*system, *messages])
    return [item for message in messages for item in _items(message, "phases" in quirks)]


def _items(message: dict[str, Any], has_phases: bool) -> list[dict[str, Any]]:
    role, content = message["role"], message.get("content")
    if role == "tool":
        return [{"type": "function_call_output", "call_id": message["tool_call_id"], "output": text_of(message)}]
    if role != "assistant":
        return [{"role": role, "content": [_part(part) for part in content] if isinstance(content, list) else content}]
    calls = [
        {"type": "function_call", "call_id": call["id"], **call["function"]} for call in message.get("tool_calls") or ()
    ]
    if received := (message.get("replay") or {}).get("responses"):
        return _as_received(received, calls)
    if calls and not content:
        return calls
    # llama.cpp refuses an assistant's message that has no `type`.
    said = {"type": "message", "role": role, "content": text_of(message)}
    if has_phases or message.get("phase"):
        said["phase"] = message.get("phase") or ("commentary" if calls else "final_answer")
    return [said, *calls]


def _as_received(received: Sequence[dict[str, Any]], calls: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """The model's own items, reasoning included. Each call has the id and arguments that its result goes with."""
    remaining = iter(calls)
    return [item | next(remaining) if item.get("type") == "function_call" else item for item in received]


def _part(part: Mapping[str, Any]) -> Mapping[str, Any]:
    if part.get("type") == "text":
        return {"type": "input_text", "text": part["text"]}
    if part.get("type") == "image_url":
        picture = part["image_url"]
        return {"type": "input_image", "image_url": picture["url"], "detail": picture.get("detail", "auto")}
    return part
