"""Why a request failed, and so what to do about it."""

import json
import re
import socket
import ssl
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, Literal

from digline.calls._ledger import CallFailed

Kind = Literal["call", "rejected", "throttled", "transient", "timeout", "unreachable", "missing", "fatal"]

_NO_CREDIT = re.compile(
    r"insufficient_quota|exceeded your current quota|billing_(?:hard_limit|error|not_active)|credit balance"
    r"|insufficient (?:credits?|balance|funds)|spend(?:ing)?.limit|usage limits?\b",
    re.IGNORECASE,
)
_BAD_KEY = re.compile(r"api[ _]key[ _](?:not valid|invalid)|invalid[ _]api[ _]key", re.IGNORECASE)
_ABOUT_CONTENT = re.compile(
    r"content[ _](?:filter|policy|management)|moderation|flagged|context[ _](?:length|size|window)"
    r"|prompt is too long|maximum model length|max_tokens_exceeded",
    re.IGNORECASE,
)
_ABOUT_FORMAT = re.compile(r"schema|grammar|response_format|output_config|logprobs", re.IGNORECASE)
_TRY_AGAIN = re.compile(r"retry ?(?:in|after|delay)|try again in", re.IGNORECASE)
_NO_CONNECTION = {"ConnectionRefusedError", "gaierror", "ConnectError", "ProxyError"} | {
    "ClientConnectorError",
    "ConnectionTimeoutError",
    "ClientHttpProxyError",
}
"""The names of the standard library's and httpx2's exceptions for it, and of aiohttp's."""


class ModelError(CallFailed):
    """A model call that gave no usable reply. It never holds a key.

    `kind` says what is done about it:

    - `call`: only this call fails.
    - `rejected`: the same, after one more try without a schema or logprobs, if it asked for either.
    - `throttled`, `transient`, `timeout`: it is retried. `throttled` also lowers the concurrency.
    - `unreachable`: it is retried, and then stops the run.
    - `missing`: it stops the run, unless the model has already answered.
    - `fatal`: it stops the run.
    """

    def __init__(self, message: str, kind: Kind = "call", retry_after: float | None = None) -> None:
        super().__init__(message)
        self.kind = kind
        self.retry_after = retry_after

    @classmethod
    def from_http(cls, status: int, body: str, headers: Mapping[str, str] | None = None) -> "ModelError":
        """Read any host's error reply. For an error sent with 200, the status in its body counts."""
        said, code = _read_body(body)
        if status < 300:
            status, body = code or status, _failure_in(body)
        # A 422 quotes the request, whose words must not pass for the server's.
        wait = _retry_after(headers or {})
        kind, hint = _classify(status, (said if status == 422 else body)[:4000], wait is not None)
        lead = f"HTTP {status}" if status >= 300 else f"HTTP {status}, but no usable reply"
        message = f"{lead}: {said.rstrip('.')}." if said else f"{lead}."
        return cls(f"{message} {hint}".strip(), kind, wait)


def _failure_in(body: str) -> str:
    """The part of a body sent with 200 that is the server's own words, and not a model's answer."""
    try:
        data = json.loads(body)
    except (ValueError, RecursionError):
        return "" if body.lstrip().startswith(("{", "[", "data:")) else body
    return json.dumps([data.get(name) for name in ("error", "detail")] if isinstance(data, dict) else None)


def _classify(status: int, body: str, names_a_wait: bool = False) -> tuple[Kind, str]:
    if status < 300:
        if re.search(r"unexpected endpoint|^\s*<", body, re.IGNORECASE):
            return "missing", "That is not a model's reply, so check the base URL."
        if _NO_CREDIT.search(body):
            return _classify(402, body)
        return ("transient" if re.search(r"overloaded|rate.limit|server_error", body) else "call"), ""
    if status < 400:
        return "missing", "Redirects are never followed, so set the base URL to the final address."
    if status == 429 and (names_a_wait or _TRY_AGAIN.search(body)) and "insufficient_quota" not in body:
        return "throttled", ""  # Some hosts call a limit for each minute a quota.
    if status == 402 or (status < 500 and _NO_CREDIT.search(body)):
        return "fatal", "The account's quota or credit is used up."
    if status in (401, 407) or (status < 500 and _BAD_KEY.search(body)):
        return "fatal", "Check the API key."
    if status == 429:
        return "throttled", ""
    if status == 413 or _ABOUT_CONTENT.search(body):
        return "call", ""
    about_format = _ABOUT_FORMAT.search(body) or (status != 500 and "parameters" in body.lower())
    if status in (400, 422) or (status in (404, 500, 501) and about_format):
        return "rejected", ""
    if status == 403:
        return "missing", "Check that the API key may use this model."
    if status in (404, 405):
        if "model" in body.lower():
            return "missing", "Check the model's name, and that the server has it (on Ollama: `ollama pull`)."
        return "missing", "Check the base URL."
    return ("transient" if status == 408 or (status >= 500 and status != 501) else "call"), ""


def _read_body(body: str) -> tuple[str, int | None]:
    try:
        data = json.loads(body)
    except (ValueError, RecursionError):
        return " ".join(re.sub(r"<[^<>]*>", " ", body[:4000]).split()), None
    error = data.get("error") if isinstance(data, dict) else None
    code = error.get("code") if isinstance(error, dict) else None
    return "; ".join(_messages(data, 0)), code if isinstance(code, int) and 400 <= code < 600 else None


def _messages(data: Any, depth: int) -> Iterator[str]:
    """Only a body's messages: a validation error's other fields can echo the request."""
    if isinstance(data, str):
        yield data
    elif isinstance(data, list) and depth < 6:
        for item in data[:5]:
            yield from _messages(item, depth + 1)
    elif isinstance(data, dict) and depth < 6:
        names = ("error", "detail", "message", "msg", "error_type", "type", "code")
        found = next((data[name] for name in names if data.get(name)), None)
        place = ".".join(map(str, data["loc"])) + ": " if isinstance(data.get("loc"), list) else ""
        yield from (place + message for message in _messages(found, depth + 1))


def _retry_after(headers: Mapping[str, str]) -> float | None:
    from email.utils import parsedate_to_datetime

    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            return max(0.0, float(headers[name]) * unit)
    with suppress(KeyError, ValueError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None


def diagnose(error: Exception) -> ModelError:
    """Any exception from an SDK or an HTTP client, told apart without importing either."""
    if isinstance(error, ModelError):
        return error
    response = getattr(error, "response", None)
    if isinstance(status := getattr(response, "status_code", None), int) and response is not None:
        return ModelError.from_http(status, response.text, response.headers)
    chain: list[BaseException] = [error]
    while (cause := chain[-1].__cause__ or chain[-1].__context__) and cause not in chain:
        chain.append(cause)
    families = {kind.__name__ for link in chain for kind in type(link).__mro__}
    detail = next((str(link) for link in reversed(chain) if str(link)), type(error).__name__).rstrip(".")
    if any(isinstance(link, ssl.SSLCertVerificationError) for link in chain):
        return ModelError(f"Its certificate is not trusted ({detail}). For a private CA, pass `verify`.", "fatal")
    if "WRONG_VERSION_NUMBER" in detail or "RECORD_LAYER_FAILURE" in detail:
        return ModelError("It does not speak TLS. Try http:// in the base URL.", "fatal")
    if families & _NO_CONNECTION and "ConnectionResetError" not in families:
        return unreachable(chain[-1])
    if families & {"TimeoutError", "ReadTimeout", "WriteTimeout"}:
        return ModelError("It did not answer in time. Raise `timeout`, or lower the concurrency.", "timeout")
    if families & {"ConnectionError", "TransportError", "ClientError"}:
        return ModelError(f"The connection was lost ({detail}).", "transient")
    return ModelError(f"{type(error).__name__}: {error}")


def unreachable(cause: BaseException) -> ModelError:
    if isinstance(cause, socket.gaierror):
        why = "the host's name is not known"
    else:
        why = "timed out" if isinstance(cause, TimeoutError) else "connection refused or failed"
    return ModelError(f"Cannot connect ({why}). Check that the server is running, and the base URL.", "unreachable")
