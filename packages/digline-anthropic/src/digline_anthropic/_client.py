"""The SDK finds the address, the credentials and their headers. digline's own connection sends."""

import json
from collections.abc import AsyncIterator, Mapping
from contextlib import aclosing, asynccontextmanager, suppress
from typing import TYPE_CHECKING, Any

from digline.core import InputError
from digline.targets import NO_KEY, Model, ModelError

if TYPE_CHECKING:
    import anthropic
    import httpx2

VENDOR = "api.anthropic.com"
API_VERSION = "2026-10-21"
"""The version of the API whose requests this plugin writes and whose replies it reads."""

_KEY_HEADERS = {"authorization", "x-api-key"}


def _sdk_client(**settings: Any) -> "anthropic.Anthropic":
    """A client that reads the SDK's settings, and has no connection to send anything on."""
    import anthropic
    import httpx2

    http = httpx2.Client(transport=httpx2.MockTransport(lambda _: httpx2.Response(204)), trust_env=False)
    return anthropic.Anthropic(http_client=http, open_telemetry=False, **settings)


class AnthropicModel(Model):
    provider = "anthropic"

    @property
    def is_vendor(self) -> bool:
        return self.hostname == VENDOR

    @property
    def _has_key_header(self) -> bool:
        return any(name.lower() in _KEY_HEADERS for name in self.headers)

    def _default_url(self) -> str:
        # A profile can name a host, and the SDK reads profiles only when it is given no key.
        with _sdk_client(api_key=NO_KEY if self.has_key else None) as client:
            return str(client.base_url)

    def _open(self) -> None:
        self._connection.open()
        self._profile_auth: httpx2.Auth | None = None
        # With NO_KEY the SDK has nothing to add, and it is slow to import.
        found = {} if self._options.get("api_key") == NO_KEY else self._headers_from_sdk()
        self._sdk_headers = {**found, "accept": "application/json", "anthropic-version": API_VERSION}

    def _headers_from_sdk(self) -> dict[str, str]:
        has_own_key = self.has_key or self._has_key_header
        client = self._resolved_client(NO_KEY if has_own_key else None)
        # The x-stainless ones describe this machine, which is no business of the endpoint's.
        headers = {
            name.lower(): value.strip()
            for name, value in client.default_headers.items()
            if isinstance(value, str) and not name.lower().startswith("x-stainless")
        }
        self._secret_headers(headers)
        if has_own_key:
            return {name: value for name, value in headers.items() if name not in _KEY_HEADERS}
        if client.credentials is not None:
            self._client, self._profile_auth = client, client.custom_auth  # The client owns what renews its tokens.
        elif not _KEY_HEADERS & headers.keys():
            if self.is_vendor:
                # The SDK complains of a missing key only when it is asked to send something.
                client.post("/v1/messages", cast_to=bytes)
            headers["authorization"] = f"Bearer {NO_KEY}"
        return headers

    def _resolved_client(self, key: str | None) -> "anthropic.Anthropic":
        import anthropic

        try:
            return _sdk_client(api_key=key, base_url=self.url)
        except anthropic.CredentialsError as error:
            if self.is_vendor:
                raise
            said = str(error).replace(self.url, self.hostname)
        # Raised out here, so that the SDK's exception, which may quote a private URL, is not chained to it.
        raise InputError(f"{said} Pass api_key to leave the profile alone, or api_key=NO_KEY if none is needed.")

    @asynccontextmanager
    async def _authorized(self) -> AsyncIterator[Mapping[str, str]]:
        """The headers of one request. A profile's token is fetched when it is due, and dropped if it is refused."""
        if self._profile_auth is None:
            key = await self._key()
            sends_key = key is not None and not (key == NO_KEY and self._has_key_header)
            yield {**self._sdk_headers, "authorization": f"Bearer {key}"} if sends_key else self._sdk_headers
            return
        import httpx2

        request = httpx2.Request("POST", self.url, headers=self._sdk_headers)
        async with aclosing(self._profile_auth.async_auth_flow(request)) as flow:
            headers = (await anext(flow)).headers
            token = {name: headers[name] for name in ("authorization", "anthropic-beta") if name in headers}
            self._secret_headers(token)
            try:
                yield {**self._sdk_headers, **token}
            except ModelError as error:
                with suppress(StopAsyncIteration):
                    await flow.asend(httpx2.Response(error.status or 500))
                raise

    async def _post(self, path: str, body: Mapping[str, Any], longest: float | None = None) -> bytes:
        """With `longest`, the timeout bounds only a silence, and the whole reply may take that many seconds."""
        data = json.dumps(body, ensure_ascii=False).encode(errors="replace")
        async with self._authorized() as headers:
            reply = await self._connection.send("POST", path, data, headers, longest=longest)
            return reply.raise_for_status().body
