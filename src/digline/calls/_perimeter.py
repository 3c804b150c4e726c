"""The hosts that may see a run's payload."""

import re
from collections.abc import Iterable, Sequence
from ipaddress import ip_address
from typing import NamedTuple

from digline.core import InputError

_ENTRY = re.compile(r"(?P<wild>\*\.)?(?P<name>\w[\w.-]*|\[[\da-fA-F:.]+\])(?::(?P<port>\d{1,5}))?")


def _canonical(name: str) -> str:
    name = name.strip("[]").rstrip(".").lower()
    try:
        return str(ip_address(name))
    except ValueError:
        return name.encode("idna").decode()


class Host(NamedTuple):
    name: str
    port: int

    @classmethod
    def of(cls, name: str, port: int) -> "Host":
        return cls(_canonical(name), port)

    def __str__(self) -> str:
        return f"[{self.name}]:{self.port}" if ":" in self.name else f"{self.name}:{self.port}"

    @property
    def is_loopback(self) -> bool:
        try:
            return ip_address(self.name).is_loopback
        except ValueError:
            return self.name == "localhost"


class _Entry(NamedTuple):
    text: str
    name: str
    subdomains: bool
    port: int | None

    @classmethod
    def parse(cls, text: str) -> "_Entry":
        text = text.strip()
        bare_ipv6 = text.count(":") > 1 and re.fullmatch(r"[\da-fA-F:.]+", text)
        match = _ENTRY.fullmatch(f"[{text}]" if bare_ipv6 else text)
        if match is None or ".." in text or int(match["port"] or 0) > 65535:
            # A URL may hold a key, so it is not repeated.
            shown = "a URL" if "/" in text else repr(text)
            raise InputError(
                f"A perimeter lists hosts, as 'llm.example', 'llm.example:8000' or '*.example'; got {shown}."
            )
        return cls(text, _canonical(match["name"]), bool(match["wild"]), int(match["port"]) if match["port"] else None)

    def allows(self, host: Host) -> bool:
        named = host.name.endswith(f".{self.name}") if self.subdomains else host.name == self.name
        return named and self.port in (None, host.port)


class Perimeter:
    """A host must be on every list given, so a further list can only narrow it. `None` is no list."""

    def __init__(self, *lists: Sequence[str] | None) -> None:
        self._lists = [[_Entry.parse(text) for text in hosts] for hosts in lists if hosts is not None]

    def check(self, who: str, route: Iterable[Host]) -> None:
        """`route` is the endpoint, then the proxy if there is one."""
        for step, host in enumerate(route):
            for entries in self._lists:
                if not any(entry.allows(host) for entry in entries):
                    allowed = ", ".join(entry.text for entry in entries) or "no host"
                    way = f"through the proxy {host}" if step else f"to {host}"
                    remedy = "Exempt the endpoint with NO_PROXY" if step else "Point it at a host inside"
                    raise InputError(
                        f"{who} would send data {way}, which is outside the perimeter ({allowed}). "
                        f"{remedy}, or add this host to the perimeter."
                    )
