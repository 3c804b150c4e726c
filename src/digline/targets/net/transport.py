"""Sending one request on aiohttp, and reading a reply of bounded size."""

import asyncio
import codecs
import logging
import re
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, Self

from digline.calls import Host
from digline.targets.net.endpoint import Endpoint
from digline.targets.net.failures import ModelError, ReplyTooLarge

if TYPE_CHECKING:
    import aiohttp

CONNECT_TIMEOUT = 10.0
MOST_CONNECTIONS = 4096
KEEP_ALIVE = 30.0

_LINE_END = re.compile(r"\r\n|\r|\n")
_log = logging.getLogger("digline.http")


class Reply(NamedTuple):
    """A whole reply. Its `headers` are found by a name in any case."""

    status: int
    headers: Mapping[str, str]
    body: bytes

    @property
    def text(self) -> str:
        """The body as UTF-8."""
        return self.body.decode(errors="replace")

    def raise_for_status(self) -> "Reply":
        """Return a success, and raise the `ModelError` that any other reply means."""
        if self.status >= 300:
            raise ModelError.from_http(self.status, self.text, self.headers)
        return self


class Event(NamedTuple):
    """A server-sent event. One that was given no name is a `message`."""

    name: str
    data: str


class Stream:
    """A reply whose body is still arriving. The request is sent as its `async with` block is entered.

    Args:
        sending: The request.
        limit: Past this many bytes, after decompression, reading the reply is an error.
        on_headers: Is given the reply's headers.
    """

    def __init__(
        self, sending: "Awaitable[aiohttp.ClientResponse]", limit: int, on_headers: Callable[[Mapping[str, str]], None]
    ) -> None:
        self._sending = sending
        self._limit = limit
        self._on_headers = on_headers
        self._size = 0

    async def __aenter__(self) -> Self:
        self._response = response = await self._sending
        self.status = response.status
        self.headers: Mapping[str, str] = response.headers
        _log.debug("%s to %s: HTTP %d", response.method, response.url.host, response.status)
        self._on_headers(self.headers)
        return self

    async def __aexit__(self, *error: object) -> None:
        self._response.release()
        await self._response.wait_for_close()

    async def _next_chunk(self) -> bytes:
        chunk = await self._response.content.readany()
        self._size += len(chunk)
        if self._size > self._limit:
            raise ReplyTooLarge(self._limit, self.status)
        return chunk

    async def read(self) -> Reply:
        """The whole reply."""
        chunks = []
        while chunk := await self._next_chunk():
            chunks.append(chunk)
        return Reply(self.status, self.headers, b"".join(chunks))

    async def events(self) -> AsyncIterator[Event]:
        """The server-sent events, each as it arrives. An error reply raises its `ModelError`."""
        if self.status >= 300:
            (await self.read()).raise_for_status()
        name, data = "", []
        async for line in self._lines():
            field, _, value = line.partition(":")
            if field == "event":
                name = value.removeprefix(" ")
            elif field == "data":
                data.append(value.removeprefix(" "))
            elif not line:
                if data or name:  # LangServe's `end` has no data.
                    yield Event(name or "message", "\n".join(data))
                name, data = "", []
        if data or name:
            yield Event(name or "message", "\n".join(data))

    async def _lines(self) -> AsyncIterator[str]:
        decoder = codecs.getincrementaldecoder("utf-8-sig")(errors="replace")
        begun: list[str] = []
        after_return = False
        while chunk := await self._next_chunk():
            text = decoder.decode(chunk)
            # The two characters of one line end can arrive apart.
            *whole, rest = _LINE_END.split(text.removeprefix("\n") if after_return else text)
            after_return = text.endswith("\r")
            for ending in whole:
                yield "".join([*begun, ending])
                begun = []
            begun.append(rest)
        yield "".join(begun)


class Transport:
    """A pool of connections. It follows no redirect, keeps no cookie, and uses no proxy but the endpoint's."""

    def __init__(self, endpoint: Endpoint, context: ssl.SSLContext, timeout: float) -> None:
        import aiohttp
        from yarl import URL

        self._proxy = endpoint.proxy
        self._context = context
        self._seconds = timeout
        self._limits = partial(aiohttp.ClientTimeout, sock_connect=min(timeout, CONNECT_TIMEOUT))
        self._timeout = self._limits(total=timeout)
        self._session: aiohttp.ClientSession | None = None
        self._url = URL

    def _connect(self) -> "aiohttp.ClientSession":
        """A session can only be made on the loop that will use it."""
        import aiohttp

        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(
                ssl=self._context,
                limit=MOST_CONNECTIONS,
                keepalive_timeout=KEEP_ALIVE,
                resolver=aiohttp.ThreadedResolver(),  # The watch cannot see aiodns, which aiohttp would prefer.
            ),
            cookie_jar=aiohttp.DummyCookieJar(),
            trust_env=False,
        )
        # aiohttp would repeat a GET whose connection was dropped, and that request would be on no bill.
        self._session._retry_connection = False
        return self._session

    def request(
        self, method: str, url: str, headers: Mapping[str, str], body: bytes | None, longest: float | None
    ) -> "Awaitable[aiohttp.ClientResponse]":
        """`url` is sent as it is written, since a signature may cover it. `longest` is as in `Connection.request`."""
        timeout = self._timeout if longest is None else self._limits(total=longest, sock_read=self._seconds)
        session = self._session or self._connect()
        return session.request(
            method,
            self._url(url, encoded=True),
            data=body,
            headers=headers,
            proxy=self._proxy,
            allow_redirects=False,
            timeout=timeout,
        )

    async def close(self) -> None:
        if self._session is not None:
            await self._session.close()


async def failure_to_connect(host: Host) -> OSError | None:
    """Why a host accepts no connection, or `None` if it does. One that is just starting gets a few tries."""
    failure = None
    for wait in (0, 0.2, 0.6):
        await asyncio.sleep(wait)
        try:
            _, writer = await asyncio.wait_for(asyncio.open_connection(*host), CONNECT_TIMEOUT)
        except TimeoutError as error:
            return error
        except OSError as error:
            failure = error
        else:
            writer.close()
            return None
    return failure
