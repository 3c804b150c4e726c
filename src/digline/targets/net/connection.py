"""`Connection`: one host's address, secrets, perimeter check, limits and retries."""

import os
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar
from urllib.parse import quote, urlencode

from digline.calls import Host, Ledger, Limiter, Sent, close_with, current_slot
from digline.core import InputError
from digline.core.values import as_bytes, digest
from digline.targets.net.endpoint import Endpoint, shown
from digline.targets.net.failures import ModelError, diagnose, may_have_been_served, unreachable
from digline.targets.net.hiding import Secrets, scrub_logs
from digline.targets.net.keys import Keys
from digline.targets.net.options import MAX_REPLY_BYTES, TIMEOUT, ConnectionOptions, check_options
from digline.targets.net.retry import Retries
from digline.targets.net.secrecy import routing_headers
from digline.targets.net.transport import Stream, Transport, failure_to_connect
from digline.targets.net.waits import used_up_for

T = TypeVar("T")
Query = Mapping[str, str] | Sequence[tuple[str, str]]

GIVE_UP_AFTER = 20
"""Calls in a row that are forbidden or run out of retries before an endpoint counts as down."""


class Connection:
    """A client for one host. `call` makes one call, with its retries, and `request` one request within it.

    `label` names the caller in errors. With no `base_url` there is no host, and `call` applies its limits to work in
    this process, shared by all of one `group`. Unless it is `idempotent`, only an unserved request is repeated.
    """

    def __init__(
        self,
        label: str,
        options: ConnectionOptions,
        *,
        idempotent: bool = True,
        max_in_flight: int | None = None,
        group: str = "",
        secrets: Secrets | None = None,
    ) -> None:
        self.label = label
        self.secrets = secrets or Secrets()
        self.headers = check_options(options, self.secrets)
        self.keys = Keys(options.get("api_key"), self.headers, self.secrets)
        self.timeout = options.get("timeout") or TIMEOUT
        self.max_reply_bytes = options.get("max_reply_bytes") or MAX_REPLY_BYTES
        url = options.get("base_url")
        self._endpoint = None if url is None else Endpoint.parse(url, self.secrets)
        self.route: Sequence[Host] = self._endpoint.route if self._endpoint else ()
        self._options = options
        self._idempotent = idempotent
        self._max_in_flight = max_in_flight
        self._group = self.route[0] if self.route else group
        self._has_answered = False
        self._opened_in: int | None = None

    # Where it goes.

    @property
    def endpoint(self) -> Endpoint:
        """The base URL, taken apart."""
        if self._endpoint is None:
            raise InputError(f"{self.label} needs a base_url.")
        return self._endpoint

    def identity(self, settings: Any) -> str:
        """A digest of all that can change an answer. It leaves keys out, so that replies are kept when one changes."""
        parts = [self.label, self._endpoint and self._endpoint.url, routing_headers(self.headers), settings]
        query = self._endpoint and self._endpoint.routing_query
        return digest([*parts, query] if query else parts)

    def address(self) -> str:
        """A digest of where requests go, with nothing in it that may be a key. Empty with no host."""
        if self._endpoint is None:
            return ""
        headers = sorted((name.lower(), value) for name, value in routing_headers(self.headers).items())
        return digest([shown(self._endpoint.url), self._endpoint.routing_query, headers])

    async def probe(self) -> None:
        """Raise `ModelError` if the first host on the way accepts no connection. Nothing is sent."""
        if self.route and (error := await failure_to_connect(self.route[-1])):
            raise self.named(unreachable(error))

    # One call.

    def limiter(self, ledger: Ledger) -> Limiter:
        """The limits that this shares with a run's other roles on its host, lowered to its own rates."""
        limiter = ledger.limiter(self._group, self._max_in_flight)
        if self._max_in_flight:
            limiter.lower_to(self._max_in_flight)
        limiter.pace.lower_to(self._options.get("requests_per_minute"), self._options.get("tokens_per_minute"))
        return limiter

    async def call(
        self,
        attempt: Callable[[], Awaitable[T]],
        *,
        text: Callable[[], str] = str,
        tokens: Callable[[T], int | None] = lambda _: None,
        classify: Callable[[Exception], ModelError | None] = lambda _: None,
        advice: Callable[[], str] = str,
        usd: float | None = None,
    ) -> tuple[T, float]:
        """Await `attempt` inside the perimeter and the limits, again if it fails in a way that may pass. Returns its
        result and the milliseconds that it took, or raises a `ModelError`, and stops the run if need be.

        `text` gives the request's words, and `tokens` what a result used. `classify` says what an exception means,
        or leaves that to `diagnose`. `advice` is added to an error that suggests a wrong address. `usd` is the
        price of one request, if that is fixed. Each try is journalled first, and the caller enters the result's `Call`.
        """
        slot = current_slot()
        ledger = slot.ledger
        ledger.perimeter.check(self.label, self.route)
        limiter = self.limiter(ledger)
        estimate = len(text()) // 4 if limiter.pace.counts_tokens else 0
        retries = None
        while True:
            async with limiter:
                reserved = await limiter.pace.wait(ledger, self.label, estimate)
                with await ledger.send(Sent(slot.side, usd), self.route) as request:
                    answered, start = limiter.answered, time.perf_counter()
                    key_was_withheld = self.keys.withheld is not None
                    try:
                        result = await attempt()
                    except Exception as caught:
                        plain = diagnose(caught, text())
                        error = classify(caught) or plain
                        status, real_status = error.status or plain.status, plain.status
                    else:
                        elapsed_ms = (time.perf_counter() - start) * 1000
                        self._has_answered = True
                        limiter.succeeded()
                        if limiter.pace.counts_tokens:
                            limiter.pace.settle(estimate, reserved, tokens(result))
                        return result, elapsed_ms
                    if not may_have_been_served(error.kind, status):
                        request.withdraw()
                if error.kind == "throttled":
                    limiter.refused()
            if key_was_withheld and status == 401 and self.keys.release():
                continue
            retries = retries or Retries(answered, self._idempotent)
            outcome = retries.after(error, limiter.answered)
            if isinstance(outcome, ModelError):
                break
            await ledger.pause(outcome)
        if outcome.kind == "forbidden" or (retries.tries > 1 and outcome.kind != "rejected"):
            limiter.given_up += 1
        # Raised out here, so that the client's exception, which may hold the key, is not chained to it.
        hints = [advice()] if outcome.kind == "missing" else []
        hints.append(self.keys.advice(outcome.kind, status))
        error = self.named(outcome, " ".join(filter(None, hints)))
        if (
            error.kind in ("fatal", "unreachable")
            or (error.kind == "missing" and not self._has_answered)
            or limiter.given_up >= GIVE_UP_AFTER
        ):
            ledger.stop(self._stop_reason(error, real_status))
        raise error

    def named(self, error: ModelError, more_advice: str = "") -> ModelError:
        """The error with this connection's label and place, without its keys, and with no chain that could hold one."""
        said = self.secrets.from_error(str(error).removesuffix(error.advice).rstrip()[:8000])
        said = said if len(said) <= 700 else f"{said[:500]} … {said[-150:]}"
        advice = f"{self.secrets.from_error(error.advice)} {more_advice}".strip()
        named = ModelError(f"{self._who}: {said}".strip(), error.kind, error.retry_after, advice=advice)
        named.status = error.status
        return named

    def _stop_reason(self, error: ModelError, status: int | None) -> str:
        """It goes into logs and `--json`, so it has none of the host's words. The case's own error has those."""
        answer = f" HTTP {status}." if status else ""
        advice = error.advice or "Its calls fail. The cases' errors say why."
        return f"{self._who}:{answer} {advice}"

    @property
    def _who(self) -> str:
        return f"{self.label} at {' through '.join(map(str, self.route))}" if self.route else self.label

    # One request.

    def open(self) -> None:
        """Get ready to send. It is slow, so call it in a thread before the first request, whose latency it would be."""
        if self._opened_in == os.getpid():
            return
        endpoint = self.endpoint
        self._transport = Transport(endpoint, endpoint.ssl_context(self._options.get("verify", True)), self.timeout)
        close_with(self, self._transport.close)
        scrub_logs("aiohttp")
        self._given_headers = {name.lower(): value for name, value in self.headers.items()}
        if endpoint.login:
            self._given_headers["authorization"] = endpoint.login
        self._opened_in = os.getpid()

    def request(
        self,
        method: str,
        path: str | None,
        body: bytes | None,
        headers: Mapping[str, str],
        *,
        query: Query = (),
        longest: float | None = None,
    ) -> Stream:
        """Make one request to `endpoint.url_for(path)`, and give its reply as it arrives, whatever its status. A body
        is labelled JSON unless `headers` say otherwise. The user's headers outrank `headers`, and a URL's login both.

        The timeout covers the whole reply. With `longest` it bounds only a silence, and the whole may take that long.
        """
        self.open()
        sent = {} if body is None else {"content-type": "application/json"}
        sent |= {name.lower(): value for name, value in headers.items()}
        url = self.endpoint.url_for(path, urlencode(query, quote_via=quote) if query else "")
        sending = self._transport.request(method, url, sent | self._given_headers, body, longest)
        return Stream(sending, self.max_reply_bytes, self._note_quota)

    async def post_to_root(self, path: str, body: Mapping[str, Any]) -> bytes:
        """Send JSON and the key to a server's own API, which lies beside its `/v1`. Gives any reply's body."""
        key = await self.keys.key()
        headers = {} if key is None else {"authorization": f"Bearer {key}"}
        root = Connection(self.label, self._options, secrets=self.secrets)
        root._endpoint = replace(self.endpoint, url=self.endpoint.url.removesuffix("/v1"))
        async with root.request("POST", path, as_bytes(body), headers) as stream:
            return (await stream.read()).body

    def _note_quota(self, headers: Mapping[str, str]) -> None:
        if wait := used_up_for(headers):
            self.limiter(current_slot().ledger).pace.hold(self.label, wait)

    def client_options(self) -> dict[str, Any]:
        """Arguments for an `httpx2.AsyncClient` that keeps to the checked route and to `max_reply_bytes`."""
        from digline.targets.net.httpx_client import client_options

        context = self.endpoint.ssl_context(self._options.get("verify", True))
        return client_options(self.endpoint, context, self.timeout, self.max_reply_bytes, self._note_quota)
