"""Where a model's requests go: its URL taken apart, and the proxy if one applies."""

import os
import re
import ssl
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import SplitResult, parse_qsl, unquote, urlsplit

from digline.calls._perimeter import Host
from digline.core import InputError
from digline.targets._net.secrets import HIDDEN, Secrets

Verify = bool | str | os.PathLike[str] | ssl.SSLContext

_PORTS = {"http": 80, "https": 443}
_TOKEN = re.compile(r"(?<=/)(?:(?=[^/]*\d)[^/]{16,}|[^/]{24,}|sk-[^/]+)")
"""A path segment that may be a key."""


def _split(url: str, what: str) -> tuple[SplitResult, Host]:
    try:
        parts = urlsplit(url.strip())
        # Parsers disagree on where the host of a URL with a backslash or a space ends.
        if parts.scheme in _PORTS and parts.hostname and not re.search(r"[\\\s]", parts.netloc):
            return parts, Host.of(parts.hostname, parts.port or _PORTS[parts.scheme])
    except ValueError:
        pass
    raise InputError(f"{what} must be an http:// or https:// address, such as http://localhost:8000/v1.")


def shown(url: str) -> str:
    """A URL without the parts that may hold a key."""
    parts, _ = _split(url, "The base URL")
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{_TOKEN.sub(HIDDEN, parts.path)}"


@dataclass(frozen=True)
class Endpoint:
    """`url` has no login, query or final slash; `client_options` puts the first two back."""

    host: Host
    url: str = field(repr=False)
    proxy_host: Host | None
    _proxy: str | None = field(repr=False)
    _login: tuple[str, str] | None = field(repr=False)
    _query: Mapping[str, str] = field(repr=False)

    @classmethod
    def parse(cls, url: str, secrets: Secrets) -> "Endpoint":
        parts, host = _split(url, "The base URL")
        query = dict(parse_qsl(parts.query))
        for secret in [*_TOKEN.findall(parts.path), *(text for name, text in query.items() if "version" not in name)]:
            secrets.add(secret)
        proxy, proxy_host = _proxy_for(parts.scheme, host), None
        if proxy is not None:
            proxy_parts, proxy_host = _split(proxy, "The proxy in the environment")
            _login(proxy_parts, secrets)
        # Rebuilt from the host that was checked, so that the client cannot read another out of it.
        authority = str(host).removesuffix(f":{_PORTS[parts.scheme]}")
        clean = f"{parts.scheme}://{authority}{parts.path.rstrip('/')}"
        return cls(host, clean, proxy_host, proxy, _login(parts, secrets), query)

    @property
    def route(self) -> tuple[Host, ...]:
        return (self.host, self.proxy_host) if self.proxy_host else (self.host,)

    def client_options(self, verify: Verify, timeout: float) -> dict[str, Any]:
        import httpx2

        encrypted = self.url.startswith("https") or (self._proxy or "").startswith("https")
        return {
            "verify": _ssl_context(verify) if encrypted else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
            "proxy": self._proxy,
            "trust_env": False,
            "follow_redirects": False,
            "timeout": httpx2.Timeout(timeout, connect=min(timeout, 10)),
            "limits": httpx2.Limits(max_connections=4096, max_keepalive_connections=4096, keepalive_expiry=30),
            "auth": self._login,
            "params": self._query or None,
        }


def _login(parts: SplitResult, secrets: Secrets) -> tuple[str, str] | None:
    if parts.username is None:
        return None
    login = unquote(parts.username), unquote(parts.password or "")
    secrets.add_login(*login)
    return login


def _proxy_for(scheme: str, host: Host) -> str | None:
    if host.is_loopback:
        return None
    from urllib.request import getproxies, proxy_bypass

    proxies = getproxies()
    proxy = proxies.get(scheme) or proxies.get("all")
    if not proxy or proxy_bypass(str(host)):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _ssl_context(verify: Verify) -> ssl.SSLContext:
    import httpx2

    if isinstance(verify, bool | ssl.SSLContext):
        return httpx2.create_ssl_context(verify)
    try:
        if os.path.isdir(verify):
            return ssl.create_default_context(capath=verify)
        return ssl.create_default_context(cafile=verify)
    except OSError as error:
        raise InputError(f"verify must name a PEM file of CA certificates, and {verify} is not one: {error}") from None
