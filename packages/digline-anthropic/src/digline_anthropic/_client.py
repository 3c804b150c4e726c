"""The SDK's client, with digline's rule for keys."""

import json
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from digline.core import InputError
from digline.targets import NO_KEY, Model

if TYPE_CHECKING:
    import anthropic
    import httpx2

VENDOR = "api.anthropic.com"

_KEY_HEADERS = {"authorization", "x-api-key"}
_SDK_HEADER = re.compile(r"accept|content-type|user-agent|anthropic-version|x-stainless-.*")


def _offline(**settings: Any) -> "anthropic.Anthropic":
    """A client that reads the SDK's settings and has no connection to send anything on."""
    import anthropic
    import httpx2

    http = httpx2.Client(transport=httpx2.MockTransport(lambda _: httpx2.Response(204)), trust_env=False)
    return anthropic.Anthropic(http_client=http, open_telemetry=False, **settings)


class AnthropicModel(Model):
    provider = "anthropic"

    @property
    def is_vendor(self) -> bool:
        return self.hostname == VENDOR

    def _default_url(self) -> str:
        # A profile can name a host, and the SDK reads profiles only when it is given no key.
        with _offline(api_key=NO_KEY if self.has_key else None) as client:
            return str(client.base_url)

    def _open(self) -> None:
        import anthropic

        http = anthropic.DefaultAioHttpClient(**self._client_options())
        self._on_close(http.aclose)
        http.event_hooks["response"].append(self._connection.watch)  # The SDK has an `auth` of its own for profiles.
        # A key that was given is sent with each request, where it outranks anything in the environment.
        client = self._sdk_client(http, NO_KEY if self.has_key else None)
        if client.credentials is not None:
            http.event_hooks["request"].append(self._note_token)
        elif not _KEY_HEADERS & {name.lower() for name in client.default_headers}:
            if self.is_vendor:
                # The SDK complains of a missing key only when it is asked to send something.
                with _offline(base_url=self.url) as keyless:
                    keyless.post("/v1/messages", cast_to=bytes)
            client = self._sdk_client(http, NO_KEY)
        own = {name.lower() for name in self.headers}
        found = {name.lower(): value for name, value in client.default_headers.items() if name.lower() not in own}
        self._secret_headers({name: value for name, value in found.items() if isinstance(value, str)})
        self._found_headers = [name for name in found if not _SDK_HEADER.fullmatch(name)]
        self._client = client

    def _sdk_client(self, http: "httpx2.AsyncClient", key: str | None) -> "anthropic.AsyncAnthropic":
        import anthropic

        try:
            return anthropic.AsyncAnthropic(
                api_key=key,
                base_url=self.url,
                default_headers=self.headers,
                http_client=http,
                timeout=http.timeout,
                max_retries=0,
                open_telemetry=False,
            )
        except anthropic.CredentialsError as error:
            if self.is_vendor:
                raise
            said = str(error).replace(self.url, self.hostname)
        # Raised out here, so that the SDK's exception, which may quote a private URL, is not chained to it.
        raise InputError(f"{said} Pass api_key to leave the profile alone, or api_key=NO_KEY if none is needed.")

    async def _note_token(self, request: "httpx2.Request") -> None:
        """A profile's token is fetched and renewed as requests go out, so it is first seen here."""
        for token in request.headers.get("authorization", "").split()[-1:]:
            self._secret(token)

    async def _key_headers(self) -> dict[str, Any]:
        """A given key replaces the environment's. `NO_KEY` also drops its other headers: any may be a credential."""
        import anthropic

        key = await self._key()
        if key is None:
            return {}
        headers: dict[str, Any] = {
            name: anthropic.omit for name in self._found_headers if key == NO_KEY or name in _KEY_HEADERS
        }
        if not any(name.lower() == "authorization" for name in self.headers):
            headers["authorization"] = f"Bearer {key}"
        return headers

    async def _post(self, path: str, body: Mapping[str, Any]) -> bytes:
        """The SDK's typed methods cost more CPU than the rest of a call, so this goes below them."""
        return await self._client.post(
            self.url + path,
            content=json.dumps(body, ensure_ascii=False).encode(errors="replace"),
            cast_to=bytes,
            options={"headers": await self._key_headers()},
        )
