"""What a compatible server may turn down, and how it says so."""

import re
from collections.abc import Mapping
from typing import Any

from digline.targets import ModelError

_SIGNS = {
    "system": r"(?:system|developer)\W{0,2}(?:role|message|prompt|instruction)s?.{0,40}(?:not |un)(?:supp|allow|enabl)"
    r"|(?:not support|unsupported|invalid role|unknown role).{0,40}\bsystem\b"
    r"|roles must alternate|only user and assistant",
    "signature": r"thought.?signature",
    "temperature": r"temperature",
    "encrypted_reasoning": r"encrypted.content",
    "reasoning_effort": r"reasoning[_ .]effort|think|parameter\W{1,3}reasoning",
    "top_logprobs": r"top_logprobs.*\b5\b|logprobs.*greater than",
    "one_token": r"output limit was reached|(?:higher|increase).{0,20}max_\w*tokens"
    r"|max_\w*tokens.{0,80}(?:minimum|at least|>=|greater|higher|too (?:low|small))",
    "token_limit": r"max_completion_tokens|(?:unsupported|unknown|unrecognized).*max_tokens",
    "bounds": r"\b(?:minimum|maximum)\b(?! (?:context|model|value))|max_?items|keyword|features not supported"
    r"|too many states",
}
_BOUNDS = ("minimum", "maximum", "maxItems")


def quirks_in(error: ModelError) -> list[str]:
    """The parts of a request that an error reply may object to."""
    named = [name for name, sign in _SIGNS.items() if re.search(sign, error.body[:2000], re.I)]
    if error.status == 500:  # llama.cpp's status for a chat template that objects.
        return [name for name in named if name == "system"]
    return named if error.status in (400, 422) else []


def without_bounds(schema: Mapping[str, Any]) -> Mapping[str, Any]:
    """An object's schema with no bounds on its properties."""
    properties = {
        name: {keyword: value for keyword, value in rule.items() if keyword not in _BOUNDS}
        for name, rule in schema["properties"].items()
    }
    return {**schema, "properties": properties}


def without_system_role(messages: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The system text goes at the start of the user's first message."""
    system = "\n\n".join(text_of(message) for message in messages if message["role"] == "system")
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
