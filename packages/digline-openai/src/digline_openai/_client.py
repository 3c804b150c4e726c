"""The SDK's settings, with digline's rule for keys."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar

from digline.targets import NO_KEY, Model, ModelError
from digline_openai._transport import Transport

T = TypeVar("T")

_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


@cache
def _reader(shape: Any) -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(shape).validate_json


def _sdk_client(**settings: Any) -> Any:
    """A client that reads the SDK's settings, and has no connection to send anything on."""
    import httpx2
    import openai

    http = httpx2.Client(transport=httpx2.BaseTransport(), trust_env=False)
    return openai.OpenAI(http_client=http, **settings)


class OpenAIModel(Model):
    provider = "openai"

    @property
    def is_vendor(self) -> bool:
        return f".{self.hostname}".endswith(".api.openai.com")

    def _default_url(self) -> str:
        return str(_sdk_client(api_key=NO_KEY).base_url)

    def _open(self) -> None:
        key = NO_KEY if self.has_key else self._found_key()
        client = _sdk_client(api_key=key, base_url=self.url, default_headers=self.headers)
        # The x-stainless ones describe this machine, which is no business of the endpoint's.
        headers = {
            name.lower(): value
            for name, value in {**client.auth_headers, **client.default_headers}.items()
            if isinstance(value, str) and not name.lower().startswith("x-stainless")
        }
        for name, value in headers.items():
            if value.strip() and re.search("auth|key|token", name):
                self._secret(value.split()[-1])
        self._sends_key = not any(name.lower() == "authorization" for name in self.headers)
        self._transport = Transport(headers, self._client_options())
        self._on_close(self._transport.close)

    def _found_key(self) -> str:
        import openai

        try:
            key = _sdk_client(base_url=self.url).api_key.strip()
        except openai.OpenAIError:
            if self.is_vendor:
                raise
            key = ""
        return self._secret(key if key or self.is_vendor else NO_KEY)

    async def _post(self, path: str, body: Mapping[str, Any], shape: type[T]) -> T:
        """A key that was given goes with each request, where it outranks any in the environment."""
        key = await self._key() if self._sends_key else None
        reply = await self._transport.post(self.url + path, _encode(body).encode(errors="replace"), key)
        try:
            parsed: T = _reader(shape)(reply)  # type: ignore[arg-type]
        except ValueError:
            parsed = _sound_parts(shape, reply)
        return parsed


def _sound_parts(shape: Any, reply: bytes) -> Any:
    """A reply without the fields that are malformed, so that a fault in the answer does not lose the bill,
    nor one in the counts the answer. Half a character, as when a reply is cut inside an emoji, becomes `?`."""
    text = reply.decode(errors="replace")
    try:
        fields = json.loads(text).items()
    except (ValueError, AttributeError, RecursionError):
        raise ModelError.from_http(200, text) from None
    sound = {}
    for name, value in fields:
        with suppress(ValueError):
            _reader(shape)(_encode({name: value}).encode(errors="replace"))
            sound[name] = value
    return _reader(shape)(_encode(sound).encode(errors="replace"))
