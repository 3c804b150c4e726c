"""A model that writes text, on chat completions or on the Responses API."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Any, Literal, Unpack

from digline.targets import Completion, ModelError, ModelOptions, Request
from digline_openai import _chat, _responses
from digline_openai._client import OpenAIModel

Api = Literal["chat", "responses"]

_AZURE = (".openai.azure.com", ".cognitiveservices.azure.com", ".services.ai.azure.com")
_STANDARD_TIERS = ("default", "auto")
_OLLAMAS_ID = re.compile(r"resp_\d{1,6}")
_NEEDS_RESPONSES = re.compile(r"\buse \W?/v1/responses|only supported in \W?v1/responses", re.I)
_QUIRKS = {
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
"""What a compatible server may turn down, and how it says so."""
_BOUNDS = ("minimum", "maximum", "maxItems")


class ChatModel(OpenAIModel):
    asked_by = "logprobs"
    takes_tools = True
    takes_images = True
    takes_bounds = True

    def __init__(self, name: str, *, api: Api = "chat", **options: Unpack[ModelOptions]) -> None:
        if api not in ("chat", "responses"):
            raise ValueError(f'api must be "chat" or "responses", got {api!r}.')
        super().__init__(name, **options)
        self._uses_responses = api == "responses"

    @property
    def takes_choices(self) -> bool:  # type: ignore[override]
        """The field for them is vLLM's, on chat completions."""
        return not (self._uses_responses or self._is_hosted_openai)

    @property
    def _is_hosted_openai(self) -> bool:
        return self.is_vendor or self.hostname.endswith(_AZURE)

    def _open(self) -> None:
        # Here, so that the time it takes is not a call's latency.
        import_module("digline_openai._responses_reply" if self._uses_responses else "digline_openai._chat_reply")

    def _settings(self) -> Any:
        return [*super()._settings(), "responses"] if self._uses_responses else super()._settings()

    def _price_list(self) -> str | None:
        return "openai" if self.is_vendor else None

    def _reports_cost(self) -> bool:
        return self.hostname == "openrouter.ai"

    async def _complete(self, request: Request) -> Completion:
        body_for = partial(self._body, request)
        reply: Mapping[str, Any]
        if self._uses_responses:
            from digline_openai._responses_reply import ResponsesReply, charged_apart, has_phases, read_response

            reply = self._parsed(await self._post_adapted("/responses", body_for), ResponsesReply)
            if has_phases(reply):
                self._quirks |= {"phases"}
            limit = self.extra_body.get("max_output_tokens", _responses.token_limit(request))
            completion, usage = read_response(reply, limit), charged_apart(reply)
        else:
            from digline_openai._chat_reply import ChatReply, read_chat

            reply = self._parsed(await self._post_adapted("/chat/completions", body_for), ChatReply)
            completion, usage = read_chat(reply), {}
        tier = reply.get("service_tier", "default")
        completion = self._priced(completion, {} if tier in _STANDARD_TIERS else {"service_tier": tier}, **usage)
        if _is_vllms(reply):
            return await self._checked_on_vllm(completion, request)
        return await self._checked_on_ollama(completion, request) if _is_ollamas(reply) else completion

    def _quirks_in(self, error: ModelError) -> list[str]:
        named = [name for name, sign in _QUIRKS.items() if re.search(sign, error.body[:2000], re.I)]
        if error.status == 500:  # llama.cpp's status for a chat template that objects.
            return [name for name in named if name == "system"]
        return named if error.status in (400, 422) else []

    def _body(self, request: Request, quirks: frozenset[str]) -> dict[str, Any]:
        # Azure lists bounds among the keywords that its strict mode does not support.
        if request.schema and ("bounds" in quirks or self.hostname.endswith(_AZURE)):
            request = replace(request, schema=_without_bounds(request.schema))
        if self._uses_responses:
            body = self._with_extra_body(_responses.body_of(request, quirks))
            return {**body, "model": self.name, "input": _responses.input_of(request, quirks)}
        body = _chat.body_of(request, quirks, self._is_hosted_openai)
        if self.is_vendor:
            body["store"] = False
        return {**self._with_extra_body(body), "model": self.name, "messages": _chat.messages_of(request, quirks)}

    def _with_extra_body(self, body: dict[str, Any]) -> dict[str, Any]:
        """The user's fields outrank the role's, but for those to which both can add."""
        merged = {**body, **self.extra_body}
        for name in ("tools", "include"):
            if name in body and isinstance(self.extra_body.get(name), list | tuple):
                merged[name] = [*body[name], *self.extra_body[name]]
        for name in ("text", "reasoning"):
            if name in body and isinstance(self.extra_body.get(name), Mapping):
                merged[name] = {**body[name], **self.extra_body[name]}
        if "instructions" in body and "instructions" in self.extra_body:
            merged["instructions"] = f"{self.extra_body['instructions']}\n\n{body['instructions']}"
        return merged

    def _classify(self, error: Exception, request: Request) -> ModelError | None:
        if self._uses_responses or not isinstance(error, ModelError) or error.status not in (400, 404):
            return None
        if _NEEDS_RESPONSES.search(error.body[:2000]) and not _NEEDS_RESPONSES.search(request.text):
            return error.meaning("fatal", 'Pass api="responses".')
        return None

    def _advice(self) -> str:
        for ending in ("/chat/completions", "/responses"):
            if self.url.endswith(ending):
                return f"Leave {ending} out of the base URL."
        if not re.search(r"/v\d", self.url):
            return "An OpenAI-compatible base URL usually ends in /v1."
        return 'If the server lacks the Responses API, leave api="responses" out.' if self._uses_responses else ""


def _without_bounds(schema: Mapping[str, Any]) -> Mapping[str, Any]:
    """An object's schema with no bounds on its properties."""
    properties = {
        name: {keyword: value for keyword, value in rule.items() if keyword not in _BOUNDS}
        for name, rule in schema["properties"].items()
    }
    return {**schema, "properties": properties}


def _is_vllms(reply: Mapping[str, Any]) -> bool:
    """Its fingerprint can be turned off, and the Responses API has none."""
    return "kv_transfer_params" in reply or reply.get("system_fingerprint", "").startswith("vllm")


def _is_ollamas(reply: Mapping[str, Any]) -> bool:
    """On the Responses API it gives no fingerprint, but has ids of its own and a field that OpenAI lacks."""
    if "frequency_penalty" in reply and _OLLAMAS_ID.fullmatch(reply.get("id", "")):
        return True
    return reply.get("system_fingerprint") == "fp_ollama"
