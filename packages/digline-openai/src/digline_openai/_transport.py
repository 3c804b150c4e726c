"""Sending on aiohttp, the SDK's own fast transport, without the layers above it, which double a case's CPU."""

from base64 import b64encode
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    import aiohttp


class Refusal(NamedTuple):
    status_code: int
    text: str
    headers: Mapping[str, str]


class StatusError(Exception):
    """Shaped like an SDK's, which is how digline tells what a status means."""

    def __init__(self, response: Refusal) -> None:
        super().__init__(response.status_code)
        self.response = response


class Transport:
    """`options` are a model's `_client_options()`. It follows no redirect, and uses no proxy but theirs."""

    def __init__(self, headers: Mapping[str, str], options: Mapping[str, Any]) -> None:
        import aiohttp

        self._headers = dict(headers)
        self._options = options
        self._timeout = aiohttp.ClientTimeout(total=options["timeout"].read, sock_connect=options["timeout"].connect)
        self._session: aiohttp.ClientSession | None = None
        if options["auth"]:
            self._headers["authorization"] = f"Basic {b64encode(':'.join(options['auth']).encode()).decode()}"

    def _connect(self) -> "aiohttp.ClientSession":
        """A session can only be made on the loop that will use it."""
        import aiohttp

        limits = self._options["limits"]
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(
                ssl=self._options["verify"], limit=limits.max_connections, keepalive_timeout=limits.keepalive_expiry
            ),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=self._timeout,
            trust_env=False,
        )
        return self._session

    async def post(self, url: str, content: bytes, key: str | None) -> bytes:
        """`key` replaces the one in the headers, unless the URL has a login."""
        options = self._options
        headers = (
            self._headers if key is None or options["auth"] else self._headers | {"authorization": f"Bearer {key}"}
        )
        async with (self._session or self._connect()).post(
            url, data=content, headers=headers, params=options["params"], proxy=options["proxy"], allow_redirects=False
        ) as response:
            body = await response.read()
        if response.status >= 300:
            raise StatusError(Refusal(response.status, body.decode(errors="replace"), response.headers))
        return body

    async def close(self) -> None:
        if self._session is not None:
            await self._session.close()
