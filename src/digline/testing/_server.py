"""The provider that the conformance suite plays for a plugin, and the loopback HTTP server that it answers on."""

import json
import socket
import ssl
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from digline.core.values import as_text
from digline.targets import Completion, Model, ModelError, Request


@dataclass(frozen=True)
class Received:
    """Header names are in lower case."""

    path: str
    headers: Mapping[str, str]
    raw: bytes

    @property
    def json(self) -> Any:
        return json.loads(self.raw)


@dataclass(frozen=True)
class Sent:
    """`body` is JSON data, or bytes to send as they are. Status 0 drops the connection."""

    status: int = 200
    body: Any = b""
    headers: Mapping[str, str] = field(default_factory=dict)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: "Server"

    def do_POST(self) -> None:
        raw = self.rfile.read(int(self.headers.get("content-length", 0)))
        received = Received(self.path, {name.lower(): value for name, value in self.headers.items()}, raw)
        self.server.received.append(received)
        sent = self.server.answer(received)
        sent = sent if isinstance(sent, Sent) else Sent(200, sent)
        if not sent.status:
            self.close_connection = True
            return
        body = sent.body if isinstance(sent.body, bytes) else json.dumps(sent.body).encode()
        self.send_response(sent.status)
        for name, value in {"content-type": "application/json", **sent.headers}.items():
            self.send_header(name, value)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_CONNECT = do_POST

    def handle(self) -> None:
        self.server.connections.add(self.connection)
        with suppress(OSError):
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        pass


class Server(ThreadingHTTPServer):
    """Keeps what it received. `answer` takes a `Received` and gives a `Sent`, or JSON data to send with 200."""

    request_queue_size = 512

    def __init__(
        self, answer: Callable[[Received], Any], address: str = "127.0.0.1", tls: ssl.SSLContext | None = None
    ) -> None:
        super().__init__((address, 0), _Handler)
        self.answer = answer
        self.received: list[Received] = []
        self.connections: set[socket.socket] = set()
        self.host = f"{address}:{self.socket.getsockname()[1]}"
        self.url = f"{'https' if tls else 'http'}://{self.host}"
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)

    def server_bind(self) -> None:
        # The base class would also look the address up in DNS.
        self.socket.bind(self.server_address)

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *error: object) -> None:
        self.shutdown()
        self.server_close()
        for connection in list(self.connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


@dataclass
class FakeProvider:
    """Plays the provider: `failures` are given first, one to a request, and then `text` for ever.

    `calling` gives the reply to a request's body in place of `text`, once.

    `seen` has each request as text, as it went on the wire or, in process, as it reached `_complete`.
    """

    respond: Callable[[Any, str, bool], Any]
    text: str = "yes"
    cut_off: bool = False
    torn: bool = False
    calling: Callable[[Any], Any] | None = None
    failures: list[Sent] = field(default_factory=list)
    seen: list[str] = field(default_factory=list)

    def answer(self, received: Received) -> Sent:
        self.seen.append(f"{received.path} {received.headers} {json.dumps(received.json, ensure_ascii=False)}")
        if self.failures:
            return self.failures.pop(0)
        if self.calling is not None:
            calling, self.calling = self.calling, None
            return Sent(200, calling(received.json))
        body = json.dumps(self.respond(received.json, self.text, self.cut_off)).encode()
        return Sent(200, body[: len(body) * 2 // 3] if self.torn else body)

    def wrap(self, model: Model) -> None:
        """For a model in this process, which has no wire."""
        complete = model._complete

        async def watched(request: Request) -> Completion:
            self.seen.append(as_text(request))
            if not self.failures:
                return await complete(request)
            sent = self.failures.pop(0)
            if not sent.status:
                raise ConnectionResetError
            raise ModelError.from_http(sent.status, json.dumps(sent.body), sent.headers)

        model._complete = watched  # type: ignore[method-assign]
