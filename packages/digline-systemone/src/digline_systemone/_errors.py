"""Error replies whose status alone would lead to the wrong next step."""

import json
import re

from digline.targets import ModelError

_WRAPPED = re.compile(r"HTTP Error (4(?!08|29)\d\d)")
_ECHO = re.compile(r""",? ?(?:'input': |input_value=)""")


def misleading_error(status: int, body: str) -> ModelError | None:
    """`None` for a reply that `Model` reads rightly by itself."""
    if status >= 500 and (wrapped := _WRAPPED.search(body)):
        return ModelError(
            f"HTTP {status}: the server behind it refused the request with HTTP {wrapped[1]}. "
            "The request may be longer than the model's context."
        )
    if status == 400 and "max_tokens_exceeded" in body:
        return ModelError("HTTP 400: max_tokens_exceeded. The state and questions are too long for the model.")
    # No other request can succeed either, so these stop the run.
    if status == 501 or (status == 400 and "api_usage_error" in body and _names_no_model(body)):
        return ModelError(str(ModelError.from_http(status, body)), "missing")
    # A validation error written out as text goes on to quote the request.
    if status in (400, 422) and (echo := _ECHO.search(message := _message(body))):
        return ModelError.from_http(status, json.dumps({"error": message[: echo.start()]}))
    return None


def _names_no_model(body: str) -> bool:
    return bool(re.search(r"(?:unknown|invalid|unsupported|no such) model|model.{0,80}not (?:found|exist)", body, re.I))


def _message(body: str) -> str:
    try:
        return str(json.loads(body)["error"]["message"])
    except (ValueError, LookupError, TypeError, RecursionError):
        return ""
