"""Where the watch meets Python: its audit events, and wrappers for what those miss or report too late."""

import os
import re
import socket
import ssl
import sys
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import wraps
from typing import Any, Protocol

from digline.calls.perimeter.events import Event, Purpose, host_of, is_address, remember

_INTERNET = (socket.AF_INET, socket.AF_INET6)
_ASKS_A_PROXY = re.compile(
    rb"(?:CONNECT |[A-Z]{3,7} (http|ws)(s?)://(?:[^/ @]*@)?)(\[[^\]]+\]|[^/ :?]+)(?::(\d{1,5}))?(?: HTTP/|[/?])"
)
_ASK_ABOUT_THE_MACHINE = ("platform", "ctypes.util", "uuid")
"""These modules of Python's run `uname` and its like for any library that asks, with none of the user's data."""


class Observer(Protocol):
    """Each method may raise, to stop what is about to happen."""

    def happens(self, event: Event) -> None: ...

    def connects(self, sock: socket.socket, address: Any) -> None: ...

    def sends(self, sock: socket.socket, address: Any) -> None: ...

    def carried(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """`function`, to be run in another thread as a part of what this one is doing."""


class Hooks:
    """An audit hook cannot be removed, so while it is off it has no event to look for. The wrappers are removed."""

    def __init__(self, observer: Observer) -> None:
        self._observer = observer
        self._handlers: dict[str, Callable[..., None]] = {}
        self._wrapped: list[tuple[Any, str, Any, Any]] = []
        self._added = False

    def turn_on(self) -> None:
        from multiprocessing.process import BaseProcess

        if self._handlers:
            return
        handlers = self._handlers

        def audit(name: str, arguments: tuple[Any, ...]) -> None:
            if handler := handlers.get(name):
                handler(*arguments)

        if not self._added:
            sys.addaudithook(audit)
            self._added = True
        handlers.update(
            {
                "socket.connect": self._connect,
                "socket.sendto": self._datagram,
                "socket.sendmsg": self._datagram,
                "socket.getaddrinfo": self._lookup,
                "socket.gethostbyname": self._lookup,
                "socket.gethostbyaddr": self._reverse_lookup,
                "socket.getnameinfo": lambda address: self._reverse_lookup(address[0]),
                "os.system": lambda command: self._program("cmd" if os.name == "nt" else "sh"),
                "os.spawn": lambda mode, path, *rest: self._program(path),
                **dict.fromkeys(("os.fork", "os.forkpty"), lambda: self._program(sys.executable)),
                **dict.fromkeys(("subprocess.Popen", "os.exec", "os.posix_spawn", "os.startfile"), self._program),
            }
        )
        # A socket resolves a name that it is given before it raises its event.
        for name in ("connect", "connect_ex", "sendto"):
            self._before(socket.socket, name, lambda sock, *arguments: self._named(sock, *arguments[-1:]))
        # Sending on an open connection raises none.
        for name in ("send", "sendall", "sendfile"):
            self._before(socket.socket, name, self._send)
        for name in ("send", "write"):
            self._before(ssl.SSLSocket, name, self._send)
        if hasattr(socket.socket, "sendmsg"):
            self._wrap(socket.socket, "sendmsg", self._sendmsg)
        self._before(BaseProcess, "start", lambda process: self._program(sys.executable))
        self._wrap(socket, "getaddrinfo", self._getaddrinfo)
        # asyncio resolves names in a pool, whose threads have no context.
        self._wrap(ThreadPoolExecutor, "submit", self._submit)

    def turn_off(self) -> None:
        self._handlers.clear()
        while self._wrapped:
            owner, name, original, wrapper = self._wrapped.pop()
            if vars(owner).get(name) is not wrapper:
                continue  # Someone else's wrapper is around it, and it does nothing while no run is active.
            if original is None:
                delattr(owner, name)
            else:
                setattr(owner, name, original)

    def _wrap(self, owner: Any, name: str, around: Callable[..., Any]) -> None:
        inner = getattr(owner, name)

        @wraps(inner)
        def wrapper(*arguments: Any, **options: Any) -> Any:
            return around(inner, *arguments, **options)

        self._wrapped.append((owner, name, vars(owner).get(name), wrapper))
        setattr(owner, name, wrapper)

    def _before(self, owner: Any, name: str, check: Callable[..., None]) -> None:
        def around(inner: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
            check(*arguments)
            return inner(*arguments, **options)

        self._wrap(owner, name, around)

    def _submit(self, inner: Any, pool: Any, function: Any, /, *arguments: Any, **options: Any) -> Any:
        return inner(pool, self._observer.carried(function), *arguments, **options)

    def _getaddrinfo(self, inner: Any, /, host: Any, port: Any, *arguments: Any, **options: Any) -> Any:
        self._lookup(host, port)
        found = inner(host, port, *arguments, **options)
        if host:
            for *_, address in found:
                remember(host_of(host, 0).name, str(address[0]))
        return found

    def _lookup(self, name: Any, port: Any = None, *rest: Any) -> None:
        if not name or not isinstance(name, str | bytes | bytearray):
            return
        host = host_of(name, int(port) if str(port).isdecimal() else 0)
        if not is_address(host.name):
            self._observer.happens(Event("lookup", *host))

    def _reverse_lookup(self, name: str) -> None:
        host = host_of(name, 0)
        if not host.is_loopback:
            self._observer.happens(Event("lookup", *host))

    def _named(self, sock: socket.socket, address: Any = None) -> None:
        if isinstance(address, tuple) and sock.family in _INTERNET:
            self._lookup(*address[:2])

    def _connect(self, sock: socket.socket, address: Any) -> None:
        if sock.family in _INTERNET:
            self._observer.connects(sock, address)
        elif isinstance(address, str | bytes):
            self._observer.happens(Event("local socket", os.fsdecode(address)))

    def _datagram(self, sock: socket.socket, address: Any) -> None:
        if address is not None and sock.family in _INTERNET:
            self._observer.sends(sock, address)

    def _sendmsg(self, inner: Any, sock: socket.socket, buffers: Any, *rest: Any) -> Any:
        buffers = list(buffers)
        self._named(sock, *rest[2:3])
        self._send(sock, *buffers[:1])
        return inner(sock, buffers, *rest)

    def _send(self, sock: socket.socket, data: Any = None, *rest: Any) -> None:
        try:
            address = sock.getpeername()
        except OSError:
            return
        if not isinstance(address, tuple) or sock.family not in _INTERNET:
            return
        self._observer.sends(sock, address)
        asked = None
        with suppress(TypeError, BufferError):  # A file.
            asked = _ASKS_A_PROXY.match(data, 0, 1000)
        if asked:
            _, secure, name, port = asked.groups()
            self._observer.happens(Event("request", *host_of(name, int(port or (443 if secure else 80)))))

    def _program(self, program: Any, command: Any = "", *rest: Any) -> None:
        if program is None:  # Windows gives the whole command line.
            program = command.split('"')[1] if command.startswith('"') else command.partition(" ")[0]
        modules = (frame.f_globals.get("__name__") for frame, _ in traceback.walk_stack(sys._getframe()))
        routine = any(module in _ASK_ABOUT_THE_MACHINE for module in modules)
        name = str(program) if isinstance(program, int) else os.fsdecode(program)
        self._observer.happens(Event("program", name, need=Purpose("for_python") if routine else None))
