"""From a service's whole reply to the parts of a response."""

import json
import re
from contextlib import suppress
from email.message import Message as Header
from typing import Any

from digline.core.messages import UnknownShape, is_reply
from digline.targets.http.draft import Draft, Parts
from digline.targets.http.outcome import finish_reason_in, raise_for_failure, raise_for_no_success, raise_for_silence
from digline.targets.http.paths import Paths, collect, require_all
from digline.targets.net.transport import Reply

_WEB_PAGE = re.compile(r"\s*<(?:!doctype html|html)\b", re.IGNORECASE)
_EVENTS = re.compile(r"\s*(?:(?:event|id|retry|):.*\n\s*)*data:.*\n(?:data:.*\n)*\r?\n")
_VERCELS_LINES = re.compile(r'(?:[0-9a-k]:["{\[].*["}\]]\r?\n)+')
_SAID_AND_CALLED = ("messages", "tool_calls", "steps")
_OF_A_PIECE = {"done", "delta", "chunk", "choices", "token"}


def read_reply(reply: Reply, paths: Paths, found: Parts) -> None:
    """Put what each path matches in `found`, which keeps the cost even if this raises `ValueError` or `ModelError`."""
    kind, text = _text_of(reply)
    if not text.strip():
        raise ValueError(f"The reply (HTTP {reply.status}) is empty. The service must answer in its reply.")
    if not paths and "json" not in kind and not _is_an_envelope(text):
        found["output"] = text
        return
    try:
        data = json.loads(text)
    except (ValueError, RecursionError):
        advice = "If the service answers in plain text, leave out `output` and the other paths." if paths else ""
        raise ValueError(f"The reply ({kind}, {len(text):,} characters) is not JSON. {advice}".strip()) from None
    if data is None:
        raise ValueError("The reply is `null`. The service must answer in its reply.")
    if "output" not in paths:
        found["output"] = data
    _match(paths, data, found)
    if "output" not in paths or paths["output"].expression != "@":
        _look_into(data, paths, found)
    require_all(paths, found, [data])


def read_refusal(reply: Reply, paths: Paths, found: Parts) -> None:
    """The same for one of `answer_statuses`. It seldom has an answer's form, so no path need match."""
    _, text = _text_of(reply)
    found |= {"output": text.strip() or f"HTTP {reply.status}", "status": reply.status}
    if (data := parsed(text)) is not None:
        found["output"] = data
        _match(paths, data, found)


def parsed(text: str) -> Any:
    """The JSON data in a text, or `None` if it is not JSON."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def _match(paths: Paths, data: Any, found: Parts) -> None:
    calls = Draft()
    collect(paths, data, found, calls)
    found |= calls.parts()


def _look_into(data: Any, paths: Paths, found: Parts) -> None:
    """Heed what the reply says of how it ended, and read an answer that is made of messages."""
    draft, output = Draft(), found.get("output")
    if isinstance(data, dict):
        # A field that the suite asks for is part of the answer, whatever its name.
        asked_for = re.findall(r"\w+", paths["output"].expression) if "output" in paths else ["status"]
        fields = {name: value for name, value in data.items() if name not in asked_for}
        raise_for_failure(fields)
        if output in (None, "") and "error" not in asked_for:
            raise_for_silence(data)
        raise_for_no_success(data, asked_for)
        draft.finish(finish_reason_in(data))
    holders = _around(output, data)
    for holder in holders:
        draft.finish(finish_reason_in(holder))
    if isinstance(output, dict | list) and is_reply(output):
        try:
            found["output"] = draft.take_messages(output)
        except UnknownShape as error:
            raise ValueError(f'{error} Or set `output` to the answer\'s path, or to "@" for the whole JSON.') from None
        if found["output"] is None:
            raise ValueError("The reply's messages do not end in an answer.")
    found |= draft.parts() | found
    if "output" in paths:
        found |= _beside_the_answer(holders or [data]) | found


def _beside_the_answer(holders: list[Any]) -> Parts:
    """The messages and tool calls of the outermost of `holders` that has them in a known form, for checks to see."""
    for holder in holders:
        draft = Draft()
        with suppress(UnknownShape):
            if is_reply(holder):
                draft.take_messages(holder)
        with suppress(UnknownShape):
            if not draft.calls and isinstance(holder, dict) and isinstance(holder.get("tool_calls"), list):
                (listed := Draft()).add_calls(holder["tool_calls"])
                draft = listed
        # Finding no call here does not show that the service reports its calls.
        if parts := {name: part for name, part in draft.parts().items() if part and name in _SAID_AND_CALLED}:
            return parts
    return {}


def _is_an_envelope(text: str) -> bool:
    """Whether text is the JSON of messages or of an error. Go and Flask label JSON as text unless they are told."""
    data = parsed(text)
    return isinstance(data, dict) and (bool(data.get("error")) or data.get("success") is False or is_reply(data))


def _is_a_stream_of_lines(text: str) -> bool:
    """Whether each line is a piece of an answer, as in Ollama's stream or that of Vercel's `ai` 4."""
    try:
        pieces = [json.loads(line) for line in text.split("\n") if line.strip()]
    except (ValueError, RecursionError):
        return _VERCELS_LINES.fullmatch(text) is not None
    objects = [piece for piece in pieces if isinstance(piece, dict)]
    return len(objects) > 1 and any(piece.keys() & _OF_A_PIECE or is_reply(piece) for piece in objects)


def _around(output: Any, data: Any) -> list[Any]:
    """The objects and lists that the answer lies in, such as its message and that one's choice."""
    for inner in data.values() if isinstance(data, dict) else data if isinstance(data, list) else ():
        if inner is output and output is not None:
            return [data]
        if holders := _around(output, inner):
            return [data, *holders]
    return []


def _text_of(reply: Reply) -> tuple[str, str]:
    """The reply's media type and its text."""
    header = Header()
    header["content-type"] = reply.headers.get("content-type", "text/plain")
    charset = header.get_content_charset("utf-8")
    try:
        text = reply.body.decode(charset).removeprefix("\ufeff")
    except (UnicodeError, LookupError):
        raise ValueError(f"The reply is not text in {charset[:20]}. Check the service's Content-Type.") from None
    if header.get_content_type() == "text/event-stream" or _EVENTS.match(text):
        raise ValueError("The reply is a stream of server-sent events. Set `stream` to true, or to its protocol.")
    if _is_a_stream_of_lines(text):
        raise ValueError("The reply is a stream of JSON lines. Ask the service for one reply, or server-sent events.")
    if _WEB_PAGE.match(text):
        raise ValueError("The reply is a web page, not an answer. Check the url, and whether it needs a login.")
    return header.get_content_type(), text
