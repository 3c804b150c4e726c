"""What the watch can see happen, and whether a perimeter allows it."""

import json
import mmap
import os
import shutil
import socket
import sys
from collections.abc import Sequence
from contextlib import suppress
from ipaddress import ip_address
from typing import Literal, NamedTuple

from digline.calls._hosts import Host, Perimeter

_MOST_ADDRESSES = 10_000

_names: dict[str, tuple[str, ...]] = {}
"""The names that were resolved to each address, latest first. Clients cache lookups from one run to the next."""


class Purpose(NamedTuple):
    """Why digline does something for itself: a `kind` of `BlindSpot`, such as `for_git`, and the `model` if any."""

    kind: str
    model: str = ""


class Event(NamedTuple):
    """`name` is a host, a program or a path. `need` is set when digline did it for a purpose of its own, and `case`
    when it was blocked. `request` is a host that a proxy was asked for, and `server` an address that was listened at.
    The last three kinds are seen only by the seal."""

    kind: Literal[
        "connection", "lookup", "request", "program", "local socket", "server", "raw socket", "unreadable address"
    ]
    name: str
    port: int = 0
    need: Purpose | None = None
    blocked: bool = False
    case: str = ""


class EventLog:
    """A file with no name, to which all the processes of a run append events.

    Attributes:
        position: Where the next event to be read starts.
    """

    def __init__(self, descriptor: int, position: int = 0) -> None:
        self._descriptor, self.position = descriptor, position

    def append(self, event: Event) -> None:
        os.write(self._descriptor, f"{json.dumps(event)}\n".encode())

    def unread(self) -> list[Event]:
        """The events that have been appended since the last call."""
        size = os.fstat(self._descriptor).st_size
        if size == self.position:
            return []
        with mmap.mmap(self._descriptor, size, access=mmap.ACCESS_READ) as content:
            *lines, unfinished = content[self.position :].split(b"\n")
        self.position = size - len(unfinished)
        events = (Event(*json.loads(line)) for line in lines)
        return [event._replace(need=event.need and Purpose(*event.need)) for event in events]


def host_of(name: str | bytes | bytearray, port: int) -> Host:
    """A host as a perimeter spells it. A name that is no valid one is kept, and matches no exact entry."""
    text = name if isinstance(name, str) else name.decode(errors="replace")
    with suppress(ValueError):
        address = ip_address(text)
        text = str(getattr(address, "ipv4_mapped", None) or address).partition("%")[0]
    try:
        return Host.of(text, port)
    except ValueError:
        return Host(text, port)


def is_address(name: str) -> bool:
    try:
        ip_address(name)
    except ValueError:
        return False
    return True


def names_of(address: str) -> tuple[str, ...]:
    """The names that are known to have resolved to `address`."""
    return _names.get(address, ())


def remember(name: str, address: str) -> None:
    address = host_of(address, 0).name
    if name == address:
        return
    if len(_names) >= _MOST_ADDRESSES:
        _names.clear()
    _names[address] = tuple(dict.fromkeys((name, *names_of(address))))[:100]


class Rules:
    """What a run may reach.

    Attributes:
        perimeter: The hosts.
        enforce: Whether anything else is blocked, and not only noted.
        programs: The programs that may be started where the kernel does not follow them.
        supervised: Whether the kernel reports every process's connections. Any program may then be started.
    """

    def __init__(
        self, perimeter: Perimeter, enforce: bool, programs: Sequence[str] = (), supervised: bool = False
    ) -> None:
        self.perimeter, self.enforce, self.programs, self.supervised = perimeter, enforce, programs, supervised
        self._unresolved = {name for name in perimeter.exact_names if not is_address(name)}
        self._looked_up: set[str] = set()
        self._inside: dict[Host, Host] = {}

    def allows(self, event: Event) -> bool:
        if event.need or event.kind == "local socket":
            return True
        if event.kind == "program":
            return self.supervised or self._allows_program(event.name)
        if event.kind == "lookup":
            return self._allows_lookup(event.name)
        return self._inside_as(Host(event.name, event.port)) is not None

    def host(self, event: Event) -> Host:
        """The host of an event by the name that the user knows, where it has only an address."""
        host = Host(event.name, event.port)
        if event.kind != "connection":
            return host
        name = next((name for name in names_of(host.name) if name in self._looked_up), host.name)
        return self._inside.get(host) or Host(name, host.port)

    def _allows_program(self, program: str) -> bool:
        path = shutil.which(program)
        names = {program, path, os.path.basename(program).removesuffix(".exe")}
        if path == sys.executable:
            names.add("python")
        return not names.isdisjoint(self.programs)

    def _allows_lookup(self, name: str) -> bool:
        if len(self._looked_up) < _MOST_ADDRESSES and name not in self._looked_up:
            self._looked_up.add(name)
            if self.perimeter.allows_name(name):
                self._unresolved.add(name)
        return self.may_look_up(name)

    def may_look_up(self, name: str) -> bool:
        """The machine's own names tell nobody anything. A connection to one is still judged."""
        return name in ("localhost", socket.gethostname().lower()) or self.perimeter.allows_name(name)

    def _inside_as(self, host: Host) -> Host | None:
        found = self._inside.get(host) or self._listed_as(host)
        if found is None and is_address(host.name):
            # The lookup may have been made earlier, or by native code. Asking for a name inside leaks nothing.
            for name in list(self._unresolved):
                with suppress(OSError, ValueError):
                    for *_, address in socket.getaddrinfo(name, None):
                        remember(name, str(address[0]))
                self._unresolved.discard(name)
            found = self._listed_as(host)
        if found is not None:
            self._inside[host] = found
        return found

    def _listed_as(self, host: Host) -> Host | None:
        names = [host.name, *names_of(host.name)]
        if host.name == "::1" and "localhost" in self._looked_up:
            names.append("127.0.0.1")  # A client tries both of localhost's addresses.
        return next((named for name in names if self.perimeter.allows(named := Host(name, host.port))), None)
