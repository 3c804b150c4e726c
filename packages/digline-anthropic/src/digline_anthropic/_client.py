"""The SDK finds the address, the credentials and their headers. digline's own connection sends."""

import re
from collections.abc import AsyncIterator, Mapping
from contextlib import aclosing, asynccontextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from digline.core import InputError
from digline.targets import NO_KEY, FoundKey, Model, ModelError

if TYPE_CHECKING:
    import anthropic

VENDOR = "api.anthropic.com"


def _sdk_client(**settings: Any) -> "anthropic.Anthropic":
    """A client that reads the SDK's settings, and has no connection to send anything on."""
    import anthropic
    import httpx2

    http = httpx2.Client(transport=httpx2.MockTransport(lambda _: httpx2.Response(204)), trust_env=False)
    return anthropic.Anthropic(http_client=http, open_telemetry=False, **settings)


class AnthropicModel(Model):
    provider = "anthropic"
    other_key_header = "x-api-key"

    @property
    def is_vendor(self) -> bool:
        return self.hostname == VENDOR

    def _default_url(self) -> str:
        # A profile can name a host, and the SDK reads profiles only when it is given no key.
        with _sdk_client(api_key=NO_KEY if self.has_key else None) as client:
            return str(client.base_url)

    def _find_key(self, is_needed: bool) -> FoundKey:
        client = self._client_at_home(None if is_needed else NO_KEY)
        headers = {name: value for name, value in client.default_headers.items() if isinstance(value, str)}
        if client.credentials is not None:
            sign = partial(_with_token, client, headers)
            return FoundKey("Anthropic's profile", headers=headers, sign=sign, issuer=VENDOR)
        if is_needed and self.is_vendor and not {"authorization", "x-api-key"} & set(map(str.lower, headers)):
            # The SDK complains of a missing key only when it is asked to send something.
            client.post("/v1/messages", cast_to=bytes)
        key = client.api_key or client.auth_token
        source = "ANTHROPIC_API_KEY" if client.api_key else "ANTHROPIC_AUTH_TOKEN"
        return FoundKey(source if key else "ANTHROPIC_CUSTOM_HEADERS", key, headers)

    def _client_at_home(self, key: str | None) -> "anthropic.Anthropic":
        """It is not told the base URL, since it would go there with a profile's secrets to renew a token."""
        import anthropic

        try:
            return _sdk_client(api_key=key)
        except anthropic.CredentialsError as error:
            if self.is_vendor:
                raise
            said = re.sub(r"\w+://\S+", "its address", str(error))
        # Raised out here, so that the SDK's exception, which may quote a private URL, is not chained to it.
        raise InputError(f"{said} Pass api_key to leave the profile alone, or api_key=NO_KEY if none is needed.")


@asynccontextmanager
async def _with_token(
    client: "anthropic.Anthropic", usual: Mapping[str, str], url: str, body: bytes
) -> AsyncIterator[Mapping[str, str]]:
    """A profile's token is fetched when it is due, and dropped if it is refused."""
    import httpx2

    assert client.custom_auth is not None
    request = httpx2.Request("POST", url, headers=usual)
    async with aclosing(client.custom_auth.async_auth_flow(request)) as flow:
        headers = (await anext(flow)).headers
        try:
            yield {name: headers[name] for name in ("authorization", "anthropic-beta") if name in headers}
        except ModelError as error:
            with suppress(StopAsyncIteration):
                await flow.asend(httpx2.Response(error.status or 500))
            raise
