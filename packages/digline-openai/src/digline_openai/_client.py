"""The SDK's settings, with digline's rule for keys."""

import json
from collections.abc import Mapping
from functools import cache
from typing import Any, TypeVar

from digline.targets import NO_KEY, Model, ModelError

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
        self._connection.open()
        self._has_azure_key = any(name.lower() == "api-key" for name in self.headers)
        is_custom = self._options.get("base_url") and not self.is_vendor
        if not is_custom or (self._options.get("api_key") != NO_KEY and self._has_variables("OPENAI_")):
            self._sdk_headers = self._headers_from_sdk()
            return
        # The SDK has nothing to find, and is slow to import.
        self._sdk_headers = {"accept": "application/json"}
        if not self._has_azure_key:
            self._sdk_headers["authorization"] = f"Bearer {NO_KEY}"

    def _headers_from_sdk(self) -> dict[str, str]:
        key = NO_KEY if self.has_key or self._has_azure_key else self._found_key()
        client = _sdk_client(api_key=key, base_url=self.url)
        # The x-stainless ones describe this machine, which is no business of the endpoint's.
        headers = {
            name.lower(): value.strip()
            for name, value in {**client.auth_headers, **client.default_headers}.items()
            if isinstance(value, str) and not name.lower().startswith("x-stainless")
        }
        self._secret_headers(headers)
        if self._has_azure_key:
            headers.pop("authorization", None)
        return headers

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
        headers, key = self._sdk_headers, await self._key()
        if key is not None and not (key == NO_KEY and self._has_azure_key):
            headers = headers | {"authorization": f"Bearer {key}"}
        reply = await self._connection.send("POST", path, _encode(body).encode(errors="replace"), headers)
        parsed: T = _parsed(shape, reply.raise_for_status().body)
        return parsed


def _parsed(shape: Any, body: bytes) -> Any:
    try:
        return _reader(shape)(body)
    except ValueError:
        text = body.decode(errors="replace")
    try:
        # Half a character, as when a reply is cut inside an emoji, becomes `?`.
        return _reader(shape)(_encode(json.loads(text)).encode(errors="replace"))
    except (ValueError, RecursionError):
        raise ModelError.from_http(200, text) from None
