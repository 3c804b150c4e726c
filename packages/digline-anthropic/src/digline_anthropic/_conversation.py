"""A conversation, with its pictures and tool calls, as the Messages API takes it."""

import json
import re
from collections.abc import Mapping, Sequence
from hashlib import blake2b
from typing import Any

from digline.targets import ModelError, Request

Block = dict[str, Any]


def system_texts(request: Request) -> list[str]:
    """The system prompt and the conversation's own system messages, which the API takes apart from it."""
    contents = [request.system, *(message["content"] for message in request.messages if message["role"] == "system")]
    blocks = [block for content in contents for block in _blocks(content)]
    if any(block.get("type") == "image" for block in blocks):
        raise ModelError("A system message has a picture, which this API cannot take. Put it in a user's message.")
    return [block["text"] for block in blocks if "text" in block]


def tool_choice(choice: str) -> dict[str, str]:
    """A request's `tool_choice` in the API's words."""
    named = {"type": "tool", "name": choice}
    return {"required": {"type": "any"}, "none": {"type": "none"}}.get(choice, named)


def turns(messages: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """The user's and the assistant's turns. All the results of one turn's calls go in the next."""
    found: list[dict[str, Any]] = []
    follows_a_result = False
    for message in messages:
        role, content = message["role"], message.get("content")
        if role == "system":
            continue
        if role == "tool" and follows_a_result:
            found[-1]["content"].append(_result(message))
        elif role == "tool":
            found.append({"role": "user", "content": [_result(message)]})
        elif message.get("tool_calls"):
            found.append({"role": role, "content": _calling(message)})
        else:
            found.append({"role": role, "content": content if isinstance(content, str) else _blocks(content)})
        follows_a_result = role == "tool"
    return found


def _blocks(content: str | Sequence[Mapping[str, Any]] | None) -> list[Block]:
    if content is None or isinstance(content, str):
        content = [{"type": "text", "text": content or ""}]
    return [_block(part) for part in content if not _is_blank(part)]


def _is_blank(block: Mapping[str, Any]) -> bool:
    """The API refuses a text block with no text, even one that it sent."""
    return block.get("type") == "text" and not (block.get("text") or "").strip()


def _block(part: Mapping[str, Any]) -> Block:
    if part.get("type") != "image_url":
        return dict(part)
    header, _, data = part["image_url"]["url"].partition(",")
    media_type = header.removeprefix("data:").partition(";")[0]
    return {"type": "image", "source": {"type": "base64", "media_type": media_type, "data": data}}


def _calling(message: Mapping[str, Any]) -> list[Block]:
    """A turn with tool calls. The model's own goes back as it came, since its thinking is signed."""
    calls = [
        {
            "type": "tool_use",
            "id": _call_id(call["id"]),
            "name": call["function"]["name"],
            "input": json.loads(call["function"]["arguments"]),
        }
        for call in message["tool_calls"]
    ]
    received = (message.get("replay") or {}).get("anthropic")
    if not received:
        return [*_blocks(message.get("content")), *calls]
    remaining = iter(calls)
    return [block | next(remaining) if block["type"] == "tool_use" else block for block in _blocks(received)]


def _result(message: Mapping[str, Any]) -> Block:
    block = {"type": "tool_result", "tool_use_id": _call_id(message["tool_call_id"]), "content": message["content"]}
    return {**block, "is_error": True} if message.get("is_error") else block


def _call_id(given: str) -> str:
    """A case's history can hold another host's ids, with characters that this one refuses."""
    if re.fullmatch(r"[\w-]+", given, re.ASCII):
        return given
    return f"call_{blake2b(given.encode(errors='replace'), digest_size=8).hexdigest()}"
