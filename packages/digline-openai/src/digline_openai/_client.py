"""The SDK's client, with digline's rule for keys."""

import json
import re
from collections.abc import Mapping
from functools import cache
from typing import Any, TypeVar

from digline.targets import NO_KEY, Model, ModelError

T = TypeVar("T")


@cache
def _reader(shape: Any) -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(shape).validate_json


class OpenAIModel(Model):
    provider = "openai"

    @property
    def is_vendor(self) -> bool:
        return f".{self.hostname}".endswith(".api.openai.com")

    def _default_url(self) -> str:
        import openai

        http = openai.DefaultAioHttpClient(trust_env=False)
        return str(openai.AsyncOpenAI(api_key=NO_KEY, http_client=http).base_url)

    def _open(self) -> None:
        import openai

        http = openai.DefaultAioHttpClient(**self._client_options())
        self._on_close(http.aclose)
        settings: dict[str, Any] = {
            "base_url": self.url,
            "default_headers": self.headers,
            "http_client": http,
            "timeout": http.timeout,
            "max_retries": 0,
        }
        # A key that was given is sent with each request, where it outranks anything in the environment.
        key = NO_KEY if self.has_key else self._found_key(settings)
        self._client = openai.AsyncOpenAI(api_key=key, **settings)
        for name, value in self._client.default_headers.items():
            if isinstance(value, str) and value.strip() and re.search("auth|key|token", name, re.IGNORECASE):
                self._secret(value.split()[-1])

    def _found_key(self, settings: Mapping[str, Any]) -> str:
        import openai

        try:
            key = openai.AsyncOpenAI(**settings).api_key.strip()
        except openai.OpenAIError:
            if self.is_vendor:
                raise
            key = ""
        return self._secret(key if key or self.is_vendor else NO_KEY)

    async def _post(self, path: str, body: Mapping[str, Any], shape: type[T]) -> T:
        """The SDK's typed methods cost more CPU than the rest of a call, so this goes below them."""
        key = await self._key()
        own = key is None or any(name.lower() == "authorization" for name in self.headers)
        reply = await self._client.post(
            self.url + path,
            content=json.dumps(body, ensure_ascii=False).encode(errors="replace"),
            cast_to=bytes,
            options={} if own else {"headers": {"Authorization": f"Bearer {key}"}},
        )
        try:
            parsed: T = _reader(shape)(reply)  # type: ignore[arg-type]
        except ValueError:
            raise ModelError.from_http(200, reply.decode(errors="replace")) from None
        return parsed
