"""Why a request failed, and so what to do about it."""

import socket
import ssl
import sys
from collections.abc import Mapping

from digline.calls import CallFailed
from digline.targets.net.error_replies import ErrorReply, Kind


class ModelError(CallFailed):
    """A model call that gave no usable reply. One that reaches the user never holds a key.

    `kind` says what is done about it:

    - `call`: only this call fails.
    - `rejected`: the same, after one more try without a schema or logprobs, if it asked for either.
    - `forbidden`: only this call fails, but twenty in a row stop the run.
    - `throttled`, `transient`, `timeout`: it is retried. `throttled` also lowers the concurrency.
    - `starting`: the model is being loaded. It is waited for as a quota is, with no change to the concurrency.
    - `unreachable`: it is retried, and then stops the run.
    - `missing`: it stops the run, unless the model has already answered.
    - `fatal`: it stops the run.

    `message` may quote the host, and so the payload. `advice` follows it in the error's text and must quote nothing:
    it is all that a run records of why it stopped. `retry_after` is the seconds that the host asked to wait.

    One made by `from_http` has the reply's `status`, and for a plugin's `_classify` its `body`, its `headers` and a
    `summary`: the message without the advice.
    """

    status: int | None = None
    body: str = ""
    headers: Mapping[str, str] | None = None

    def __init__(
        self, message: str = "", kind: Kind = "call", retry_after: float | None = None, *, advice: str = ""
    ) -> None:
        super().__init__(f"{message} {advice}".strip())
        self.summary = message
        self.advice = advice
        self.kind = kind
        self.retry_after = retry_after

    def meaning(self, kind: Kind, advice: str = "") -> "ModelError":
        """The same failure with another `kind` and `advice`, for a host whose reply digline would misread."""
        error = ModelError(self.summary, kind, self.retry_after, advice=advice)
        error.status = self.status
        return error

    @classmethod
    def from_http(
        cls, status: int, body: str, headers: Mapping[str, str] | None = None, *, sent: str = ""
    ) -> "ModelError":
        """Read any host's error reply. For an error sent with 200, the status in its body counts.
        Words that are also in `sent`, the request's text, are taken for a quotation."""
        refusal = ErrorReply(status, body, headers or {}, sent)
        error = cls(refusal.said, refusal.kind, refusal.wait, advice=refusal.advice)
        error.status, error.body, error.headers = status, body, headers
        error._as_read = (str(error), error.kind)
        return error

    _as_read: tuple[str, Kind] | None = None

    def _in_reply_to(self, sent: str) -> "ModelError":
        """The reply read again, knowing what was sent. What a plugin has changed stands."""
        if self.status is None or self._as_read != (str(self), self.kind):
            return self
        again = ModelError.from_http(self.status, self.body, self.headers, sent=sent)
        return self if again.kind == self.kind else again


class ReplyTooLarge(ModelError):
    """A reply was given up at `max_reply_bytes`."""

    def __init__(self, limit: int, status: int) -> None:
        super().__init__(
            f"The reply (HTTP {status}) is too large: it was given up at {limit:,} bytes. "
            "If replies of that size are expected, raise `max_reply_bytes`."
        )
        self.status = status


def diagnose(error: Exception, sent: str = "") -> ModelError:
    """The meaning of an exception from aiohttp, httpx2, httpx or a socket, or of one that was raised from those."""
    if isinstance(error, ModelError):
        return error._in_reply_to(sent)
    response = getattr(error, "response", None)
    if isinstance(status := getattr(response, "status_code", None), int) and response is not None:
        try:
            body = response.text
        except RuntimeError:  # A streamed body that was never read.
            body = ""
        return ModelError.from_http(status, body, response.headers, sent=sent)
    chain: list[BaseException] = [error]
    while (cause := chain[-1].__cause__ or chain[-1].__context__) and cause not in chain:
        chain.append(cause)
    too_large = next((link for link in chain if isinstance(link, ReplyTooLarge)), None)
    return too_large or _network_failure(chain) or ModelError(f"{type(error).__name__}: {_said(error)}")


def may_have_been_served(kind: Kind, status: int | None) -> bool:
    """Whether a host may charge for a request that failed so. It does not for one that it refused or never got."""
    was_refused = status is not None and (300 <= status < 500 or status == 503)
    return kind in ("timeout", "transient", "call") and not was_refused


def _said(error: BaseException) -> str:
    try:
        return str(error)
    except Exception:
        return ""


def _network_failure(chain: list[BaseException]) -> ModelError | None:
    def holds(*classes: type[BaseException]) -> bool:
        return any(isinstance(link, classes) for link in chain)

    detail = next(filter(None, map(_said, reversed(chain))), type(chain[0]).__name__).rstrip(".")
    lost = ModelError(f"The connection was lost ({detail}).", "transient")
    if holds(ssl.SSLCertVerificationError):
        advice = f"Its certificate is not trusted ({detail}). For a private CA, pass `verify`."
        return ModelError(kind="fatal", advice=advice)
    if "WRONG_VERSION_NUMBER" in detail or "RECORD_LAYER_FAILURE" in detail:
        return ModelError(kind="fatal", advice="It does not speak TLS. Try http:// in the base URL.")
    # First, since httpx2 on aiohttp reports a dropped connection as a ConnectError.
    if holds(ConnectionResetError, BrokenPipeError, *_aiohttp("ServerDisconnectedError", "ClientPayloadError")):
        return lost
    not_connected = _aiohttp("ClientConnectorError", "ConnectionTimeoutError", "ClientHttpProxyError")
    if holds(ConnectionRefusedError, socket.gaierror, *not_connected):
        return unreachable(chain[-1])
    if holds(*_httpx("ConnectError", "ProxyError")) and not holds(*_aiohttp("ClientError")):
        return unreachable(chain[-1])
    if holds(TimeoutError, *_httpx("ReadTimeout", "WriteTimeout")):
        return ModelError(
            kind="timeout", advice="It did not answer in time. Raise `timeout`, or lower the concurrency."
        )
    return lost if holds(ConnectionError, *_httpx("TransportError"), *_aiohttp("ClientError")) else None


def _classes(library: str, names: tuple[str, ...]) -> list[type[BaseException]]:
    """A library that has not been imported has raised nothing."""
    module = sys.modules.get(library)
    return [getattr(module, name) for name in names if hasattr(module, name)]


def _aiohttp(*names: str) -> list[type[BaseException]]:
    return _classes("aiohttp", names)


def _httpx(*names: str) -> list[type[BaseException]]:
    return _classes("httpx2", names) + _classes("httpx", names)


def unreachable(cause: BaseException) -> ModelError:
    """The error for a host to which no connection could be made."""
    if isinstance(cause, socket.gaierror):
        why = "the host's name is not known"
    else:
        why = "timed out" if isinstance(cause, TimeoutError) else "connection refused or failed"
    advice = f"Cannot connect ({why}). Check that the server is running, and the base URL."
    return ModelError(kind="unreachable", advice=advice)
