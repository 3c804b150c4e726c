"""The SDK's client, with digline's rule for keys."""

import json
import re
from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

from digline.targets import NO_KEY, Model, ModelError

if TYPE_CHECKING:
    import httpx2

T = TypeVar("T")

_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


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

        self._http = openai.DefaultAioHttpClient(**self._client_options())
        self._on_close(self._http.aclose)
        settings: dict[str, Any] = {"base_url": self.url, "default_headers": self.headers, "http_client": self._http}
        client = openai.AsyncOpenAI(api_key=NO_KEY if self.has_key else self._found_key(settings), **settings)
        # The x-stainless ones describe this machine, which is no business of the endpoint's.
        self._sdk_headers = {
            name.lower(): value
            for name, value in {**client.auth_headers, **client.default_headers}.items()
            if isinstance(value, str) and not name.lower().startswith("x-stainless")
        }
        for name, value in self._sdk_headers.items():
            if value.strip() and re.search("auth|key|token", name):
                self._secret(value.split()[-1])
        self._blanks: dict[str, tuple[str | None, httpx2.Request]] = {}

    def _found_key(self, settings: Mapping[str, Any]) -> str:
        import openai

        try:
            key = openai.AsyncOpenAI(**settings).api_key.strip()
        except openai.OpenAIError:
            if self.is_vendor:
                raise
            key = ""
        return self._secret(key if key or self.is_vendor else NO_KEY)

    def _blank(self, path: str, key: str | None) -> "httpx2.Request":
        """A request with no body, kept until the key changes. A given key outranks any in the environment."""
        if path not in self._blanks or self._blanks[path][0] != key:
            headers = dict(self._sdk_headers)
            if key is not None and not any(name.lower() == "authorization" for name in self.headers):
                headers["authorization"] = f"Bearer {key}"
            blank = self._http.build_request("POST", self.url + path, headers=headers)
            del blank.headers["content-length"]
            self._blanks[path] = key, blank
        return self._blanks[path][1]

    async def _post(self, path: str, body: Mapping[str, Any], shape: type[T]) -> T:
        """Sent on the SDK's HTTP client with the SDK's headers. Its own request methods would double a call's CPU."""
        blank = self._blank(path, await self._key())
        content = _encode(body).encode(errors="replace")
        request = type(blank)("POST", blank.url, headers=blank.headers, content=content, extensions=blank.extensions)
        response = await self._http.send(request)
        response.raise_for_status()
        try:
            parsed: T = _reader(shape)(response.content)  # type: ignore[arg-type]
        except ValueError:
            raise ModelError.from_http(200, response.text) from None
        return parsed
