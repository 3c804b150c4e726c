"""A loopback HTTP server that answers by a function and keeps what it received."""

import json
import socket
import ssl
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self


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
    """`answer` takes a `Received` and gives a `Sent`, or JSON data to send with 200."""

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
