"""Chat completions, and the ways in which compatible servers differ."""

import json
import re
from dataclasses import dataclass, field
from typing import Any, Unpack

from digline.targets import Completion, ModelError, ModelOptions, Request
from digline_openai._client import OpenAIModel
from digline_openai._transport import StatusError
from digline_openai._usage import Usage

_AZURE = (".openai.azure.com", ".cognitiveservices.azure.com", ".services.ai.azure.com")
_CUT_OFF = ("length", "max_tokens", "model_length")
_UNUSABLE = {
    "content_filter": "The endpoint's content filter refused the reply, or cut it short.",
    "tool_calls": "The model asked to use a tool instead of answering, and digline runs no tools.",
    "function_call": "The model asked to use a tool instead of answering, and digline runs no tools.",
}
_QUIRKS = {
    "temperature": r"temperature",
    "reasoning_effort": r"reasoning[_ .]effort|think",
    "top_logprobs": r"top_logprobs.*\b5\b|logprobs.*greater than",
    "token_limit": r"max_completion_tokens|(?:unsupported|unknown|unrecognized).*max_tokens",
}
"""Parameters that an endpoint may turn down, and how it says so."""


@dataclass
class _Part:
    type: str = "text"
    text: str | None = None


@dataclass
class _Message:
    content: str | list[_Part] | None = None
    refusal: str | None = None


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


@dataclass
class _Reply:
    choices: list[_Choice] | None = None
    usage: Usage | None = None
    model: str | None = None
    error: Any = None


class ChatModel(OpenAIModel):
    asked_by = "logprobs"

    def __init__(self, name: str, **options: Unpack[ModelOptions]) -> None:
        super().__init__(name, **options)
        self._quirks: frozenset[str] = frozenset()

    def _price_list(self) -> str | None:
        return "openai" if self.is_vendor else None

    def _reports_cost(self) -> bool:
        return self.hostname == "openrouter.ai"

    async def _complete(self, request: Request) -> Completion:
        quirks = self._quirks
        while True:
            body = self._body(request, quirks)
            try:
                reply = await self._post("/chat/completions", body, _Reply)
                break
            except StatusError as error:
                refusal = error.response
                quirk = _quirk_in(refusal.text, body, quirks) if refusal.status_code in (400, 422) else None
                if quirk is None:
                    raise
                quirks |= {quirk}
        self._quirks |= quirks
        if "temperature" in quirks and self.temperature is not None:
            self._warn(f"{self.label} does not take a temperature, so it ran at its own.")
        return _completion(reply)

    def _body(self, request: Request, quirks: frozenset[str]) -> dict[str, Any]:
        system = [{"role": "system", "content": request.system}] if request.system else []
        body: dict[str, Any] = {}
        if request.max_tokens is not None:
            # Ollama silently ignores the newer name, and OpenAI's newer models reject the older one.
            newer = (self.is_vendor or self.hostname.endswith(_AZURE)) != ("token_limit" in quirks)
            body["max_completion_tokens" if newer else "max_tokens"] = request.max_tokens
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
        return {**body, **self.extra_body, "model": self.name, "messages": [*system, *map(dict, request.messages)]}

    def _advice(self) -> str:
        if self.url.endswith("/chat/completions"):
            return "Leave /chat/completions out of the base URL."
        return "" if re.search(r"/v\d", self.url) else "An OpenAI-compatible base URL usually ends in /v1."


def _quirk_in(said: str, body: dict[str, Any], known: frozenset[str]) -> str | None:
    sent = {*body, *(["token_limit"] if body.keys() & {"max_tokens", "max_completion_tokens"} else [])}
    found = (name for name, sign in _QUIRKS.items() if name in sent - known and re.search(sign, said[:2000], re.I))
    return next(found, None)


def _completion(reply: _Reply) -> Completion:
    choice = reply.choices[0] if reply.choices else None
    counts = reply.usage.counts() if reply.usage else {}
    error = reply.error or (choice and choice.error)
    if choice is None or error or choice.finish_reason in ("error", "abort"):
        failure = ModelError.from_http(200, json.dumps({"error": error or "The reply has no finished choice"}))
        if not counts.get("input_tokens") and not counts.get("cost_usd"):
            raise failure
        return Completion(problem=str(failure), model=reply.model, **counts)
    if problem := _UNUSABLE.get(choice.finish_reason or ""):
        return Completion(problem=problem, model=reply.model, **counts)
    content, refusal = choice.message.content, choice.message.refusal
    if isinstance(content, list):
        content = "".join(part.text or "" for part in content if part.type in ("text", "output_text"))
    tokens = choice.logprobs.content if isinstance(choice.logprobs, _Logprobs) else None
    alternatives = (tokens[0].top_logprobs or []) if tokens else []
    return Completion(
        text=refusal or content,
        stop="refusal" if refusal else "length" if choice.finish_reason in _CUT_OFF else "end",
        logprobs=tuple((item.token, item.logprob) for item in alternatives if item.logprob is not None),
        model=reply.model,
        **counts,
    )
