"""Chat completions, and the ways in which compatible servers differ."""

import re
from importlib import import_module
from typing import Any, Unpack

from digline.targets import Completion, ModelError, ModelOptions, Request
from digline_openai._client import OpenAIModel

_AZURE = (".openai.azure.com", ".cognitiveservices.azure.com", ".services.ai.azure.com")
_STANDARD_TIERS = ("default", "auto")
_FEW_TOKENS = 16
"""For a host that refuses a limit of one token. Only the first token's logprobs are read."""

_QUIRKS = {
    "system": r"(?:system|developer)\W{0,2}(?:role|message|prompt|instruction)s?.{0,40}(?:not |un)(?:supp|allow|enabl)"
    r"|(?:not support|unsupported|invalid role|unknown role).{0,40}\bsystem\b"
    r"|roles must alternate|only user and assistant",
    "temperature": r"temperature",
    "reasoning_effort": r"reasoning[_ .]effort|think",
    "top_logprobs": r"top_logprobs.*\b5\b|logprobs.*greater than",
    "one_token": r"output limit was reached|(?:higher|increase).{0,20}max_\w*tokens"
    r"|max_\w*tokens.{0,80}(?:minimum|at least|>=|greater|higher|too (?:low|small))",
    "token_limit": r"max_completion_tokens|(?:unsupported|unknown|unrecognized).*max_tokens",
}
"""What an endpoint may turn down, and how it says so."""


class ChatModel(OpenAIModel):
    asked_by = "logprobs"

    def __init__(self, name: str, **options: Unpack[ModelOptions]) -> None:
        super().__init__(name, **options)
        self._quirks: frozenset[str] = frozenset()

    def _open(self) -> None:
        super()._open()
        import_module("digline_openai._chat_reply")  # Here, so that the time it takes is not a call's latency.

    def _price_list(self) -> str | None:
        return "openai" if self.is_vendor else None

    def _reports_cost(self) -> bool:
        return self.hostname == "openrouter.ai"

    async def _complete(self, request: Request) -> Completion:
        from digline_openai._chat_reply import ChatReply, completion_of

        quirks = self._quirks
        while True:
            body = self._body(request, quirks)
            try:
                reply = await self._post("/chat/completions", body, ChatReply)
                break
            except ModelError as error:
                quirk = _quirk_in(error, body, quirks)
                if quirk is None:
                    raise
                quirks |= {quirk}
        self._quirks |= quirks
        if "temperature" in quirks and self.temperature is not None:
            self._warn(f"{self.label} does not take a temperature, so it ran at its own.")
        if "system" in quirks:
            self._warn(f"{self.label} takes no system message, so that text was put before the user's.")
        completion, tier = completion_of(reply), reply.get("service_tier", "default")
        return completion if tier in _STANDARD_TIERS else self._priced(completion, {"service_tier": tier})

    def _body(self, request: Request, quirks: frozenset[str]) -> dict[str, Any]:
        system = [{"role": "system", "content": request.system}] if request.system else []
        body: dict[str, Any] = {}
        if request.max_tokens is not None:
            # Ollama silently ignores the newer name, and OpenAI's newer models reject the older one.
            newer = (self.is_vendor or self.hostname.endswith(_AZURE)) != ("token_limit" in quirks)
            limit = _FEW_TOKENS if request.max_tokens == 1 and "one_token" in quirks else request.max_tokens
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
        if self.is_vendor:
            body["store"] = False
        messages: list[dict[str, Any]] = [*system, *map(dict, request.messages)]
        if "system" in quirks:
            messages = _without_system_role(messages)
        return {**body, **self.extra_body, "model": self.name, "messages": messages}

    def _advice(self) -> str:
        if self.url.endswith("/chat/completions"):
            return "Leave /chat/completions out of the base URL."
        return "" if re.search(r"/v\d", self.url) else "An OpenAI-compatible base URL usually ends in /v1."


def _quirk_in(error: ModelError, body: dict[str, Any], known: frozenset[str]) -> str | None:
    """The part of `body` that the endpoint objects to, if it can be sent in another way."""
    sent = set(body)
    limit = body.get("max_tokens", body.get("max_completion_tokens"))
    if limit is not None:
        sent.add("token_limit")
    if limit == 1:
        sent.add("one_token")
    if any(message["role"] == "system" for message in body["messages"]):
        sent.add("system")
    if error.status == 500:  # llama.cpp's status for a chat template that objects.
        sent &= {"system"}
    elif error.status not in (400, 422):
        return None
    said = error.body[:2000]
    return next((name for name, sign in _QUIRKS.items() if name in sent - known and re.search(sign, said, re.I)), None)


def _without_system_role(messages: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The system text goes at the start of the user's first message."""
    system = "\n\n".join(message["content"] for message in messages if message["role"] == "system")
    others = [message for message in messages if message["role"] != "system"]
    if not system:
        return others
    if not others or others[0]["role"] != "user":
        return [{"role": "user", "content": system}, *others]
    content = others[0]["content"]
    joined = f"{system}\n\n{content}" if isinstance(content, str) else [{"type": "text", "text": system}, *content]
    return [{**others[0], "content": joined}, *others[1:]]
