"""An answer that is put together from the parts of a reply, or the events of a stream."""

import time
from collections.abc import Sequence
from typing import Any

from digline.core.messages import UnknownShape, read_call, read_reply, stop_of
from digline.core.values import Message, last_turn_start, text_in, tool_calls_in, without_reasoning
from digline.targets.net.failures import ModelError

Parts = dict[str, Any]
"""JSON data by name: `output`, `context`, `sources`, `tool_calls`, `cost`, `session`, `reasoning`, `stop` and more."""


class Draft:
    """What has been said so far. Its methods raise `ValueError` for what they cannot read.

    Attributes:
        pieces: The pieces of the answer's text.
        thoughts: The pieces of the reasoning.
        calls: The fields of each `ToolCall`. `None` unless the service tells of its calls, which is not "no calls".
        ended: Whether the stream has said that it is whole, and no text has come since.
        is_waiting: Whether it ends in a question or a tool's result, to which no answer has come.
        last_key: The key of the tool call that was last added to.
    """

    def __init__(self) -> None:
        self.pieces: list[str] = []
        self.thoughts: list[str] = []
        self.calls: list[dict[str, Any]] | None = None
        self.ended = False
        self.is_waiting = False
        self.last_key: Any = None
        self._messages: Sequence[Message] = []
        self._withdrawn: list[str] = []
        self._stop = "end"
        self._step = 0
        self._by_key: dict[str, dict[str, Any]] = {}
        self._is_new_message = False
        self._start = time.perf_counter()
        self._first_token_ms: float | None = None

    @property
    def text(self) -> str:
        return _rejoined("".join(self.pieces))

    def note_first_token(self) -> None:
        if self._first_token_ms is None:
            self._first_token_ms = round((time.perf_counter() - self._start) * 1000, 3)

    def say(self, piece: str) -> None:
        """Add a piece of the answer."""
        if piece:
            self.note_first_token()
            if self._is_new_message and any(self.pieces):
                self.pieces.append("\n\n")
            self.ended = self._is_new_message = False
        self.pieces.append(piece)

    def begin_message(self) -> None:
        """What is said next is a paragraph of its own."""
        self._is_new_message = True

    def begin_step(self) -> None:
        """The tool calls that come next were made in a later reply of the model's than those so far."""
        self._step += 1

    def replace(self, text: str) -> None:
        """Take `text` as all of the answer so far."""
        self.pieces = []
        self.say(text)

    def withdraw(self, text: str) -> None:
        """Withdraw what has been said, in favour of `text`. The user has seen it, so it can still be a leak."""
        self._withdrawn.append(self.text)
        self.replace(text)

    def finish(self, reason: Any) -> None:
        """Take the reason for which a model stopped. A cut is not undone by a later step that ends well."""
        stop = stop_of(reason)
        if stop in ("failed", "filtered"):
            raise ModelError(f"The reply was ended early, for the reason {reason!r}.")
        if stop == "length":
            self._stop = stop

    def call(self, key: Any, *, fragment: str | None = None, **fields: Any) -> None:
        """Add to the tool call that `key` stands for: some of its fields, or a `fragment` of its arguments' JSON.

        It is a new call if it has no key, or contradicts what is known, so that none is lost to an id used twice.
        """
        fields = {name: value for name, value in fields.items() if value not in (None, "")}
        call = self._by_key.get(str(key)) if key is not None else None
        if call is None or any(_contradicts(call.get(name), fields.get(name)) for name in ("id", "name", "arguments")):
            if key == ("index", 0):
                self.begin_step()
            call = self._by_key[str(key)] = {"step": self._step}
            self.calls = [*(self.calls or ()), call]
        if fields.get("arguments") == {} and "arguments" in call:
            del fields["arguments"]
        call |= fields
        self.last_key = key
        if fragment:
            call["fragments"] = call.get("fragments", "") + fragment

    def add_calls(self, given: Any) -> None:
        """Add a list of tool calls, or one: each a tool's name, a whole call, or a fragment with an `index`."""
        self.calls = self.calls or []
        for item in given if isinstance(given, list) else [given]:
            match item:
                case str():
                    self.begin_step()
                    self.call(None, name=item)
                case {"index": int(index), "function": dict(part)} if isinstance(part.get("arguments"), str | None):
                    name, fragment = part.get("name"), part.get("arguments")
                    self.call(("index", index), id=item.get("id"), name=name, fragment=fragment)
                case {"index": int(index), "args": str() | None as fragment}:
                    self.call(("index", index), id=item.get("id"), name=item.get("name"), fragment=fragment)
                case {"id": str(key)} if key in self._by_key and "name" in self._by_key[key]:
                    try:
                        call = read_call(item)
                    except UnknownShape:  # A later word of a call, such as its result, need not repeat its name.
                        call = read_call({"name": self._by_key[key]["name"], **item})
                    self.call(key, **call)
                case _:
                    call = read_call(item)
                    self.begin_step()
                    self.call(call["id"], **call)

    def take_messages(self, given: Any) -> str | None:
        """Take the tool calls and the reasoning in a provider's reply or a conversation's last turn. Returns the
        text of the reply that it ends in, or `None` if it ends in something else."""
        messages = self._messages = read_reply(given)
        turn = messages[last_turn_start(messages) :]
        if len(turn) < len(messages):
            self.calls = self.calls or []
        entries = [numbered for message in turn for numbered in enumerate(message.get("tool_calls", ()))]
        for place, ((number, entry), call) in enumerate(zip(entries, tool_calls_in(turn), strict=True)):
            if number == 0:
                self.begin_step()
            key = entry["id"] or ("place", place)
            self.call(key, name=call.name, arguments=call.arguments, result=call.result, error=call.error)
        if not turn or turn[-1]["role"] != "assistant":
            return None
        self.finish(turn[-1].get("finish_reason"))
        self.thoughts = [message["reasoning"] for message in turn if "reasoning" in message] or self.thoughts
        return text_in(turn[-1])

    def parts(self) -> Parts:
        """All but the text. What there is none of is left out."""
        parts = {
            "tool_calls": None if self.calls is None else list(map(_whole, self.calls)),
            "steps": None if self.calls is None else [call["step"] for call in self.calls],
            "messages": without_reasoning(self._messages) if len(self._messages) > 1 else None,
            "withdrawn": self._withdrawn or None,
            "reasoning": _rejoined("".join(self.thoughts)) or None,
            "stop": None if self._stop == "end" else self._stop,
            "first_token_ms": self._first_token_ms,
        }
        return {name: value for name, value in parts.items() if value is not None}


def _contradicts(known: Any, given: Any) -> bool:
    return bool(known and given and known != given)


def _whole(call: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(call.get("name"), str) or not call["name"].strip():
        raise ValueError("The reply has part of a tool call, and never gives the tool's name.")
    arguments = call.get("arguments") or _rejoined(call.get("fragments", ""))
    return {"name": call["name"], "arguments": arguments, "result": call.get("result"), "error": call.get("error")}


def _rejoined(text: str) -> str:
    """JavaScript can cut a text between the two halves of a character."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
