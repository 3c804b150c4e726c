"""Conversations. A message has the form of OpenAI's chat API, whichever provider it goes to."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from digline.core.values.json_data import as_text, paragraphs, plain
from digline.core.values.validation import not_blank

Message = Mapping[str, Any]
"""`role` is `system`, `user`, `assistant` or `tool`. `content` is text, or a list of parts, each either
`{"type": "text", "text": ...}` or `{"type": "image_url", "image_url": {"url": "data:..."}}`.

An assistant's may have `tool_calls`, each `{"id", "type": "function", "function": {"name", "arguments"}}`, and then
needs no content. A tool's has `tool_call_id`, may have the tool's `name`, and has `is_error` if the tool failed.
"""

Part = Mapping[str, Any]

_ID = str | int | None

MAY_HAVE_FAILED = "One of several parallel calls failed, and no id or name on the results says which."
"""The `error` of each of those calls."""


@dataclass(frozen=True, slots=True)
class ToolCall:
    """One use of a tool by an agent.

    Attributes:
        name: The tool's name.
        arguments: Its arguments by name. JSON text is read; text that is not a JSON object is kept as it is.
        result: What the tool returned, if it was run.
        error: Why it failed, or why it could not be run.
    """

    name: str
    arguments: Mapping[str, Any] | str
    result: Any = None
    error: str | None = None

    def __post_init__(self) -> None:
        not_blank(self.name, "A tool call's name")
        object.__setattr__(self, "arguments", read_arguments(self.arguments))
        object.__setattr__(self, "result", plain(self.result))
        if self.error is not None:
            object.__setattr__(self, "error", as_text(self.error))


def read_arguments(given: Any) -> Mapping[str, Any] | str:
    """A tool's arguments as a mapping or, if they cannot be read as one, as the text that was sent."""
    if given is None or (isinstance(given, str) and not given.strip()):
        return {}
    try:
        data = plain(json.loads(given) if isinstance(given, str) else given)
    except (ValueError, RecursionError):
        data = None
    return data if isinstance(data, dict) else as_text(given)


def checked_messages(messages: Iterable[Any], what: str) -> tuple[Message, ...]:
    """Messages as JSON data of their own. An SDK's message objects are taken too."""
    found = tuple(plain(message) for message in messages)
    for message in found:
        if not isinstance(message, dict) or not isinstance(message.get("role"), str):
            raise ValueError(f"each of {what} must be a mapping with 'role' and 'content'.")
        content, calls = message.get("content"), message.get("tool_calls") or []
        has_parts = isinstance(content, list) and all(isinstance(part, dict) for part in content)
        may_be_empty = message["role"] in ("assistant", "tool")
        if not (isinstance(content, str) or has_parts or (content is None and may_be_empty)):
            raise ValueError(f"each of {what} must have 'content' as text, or as a list of parts.")
        if not isinstance(calls, list) or not all(map(_is_call, calls)):
            raise ValueError(f"a tool call in {what} must be a mapping whose 'function' has a 'name'.")
        if not isinstance(message.get("tool_call_id"), _ID):
            raise ValueError(f"a 'tool_call_id' in {what} must be text.")
    return found


def _is_call(call: Any) -> bool:
    function = call.get("function") if isinstance(call, dict) and isinstance(call.get("id"), _ID) else None
    return isinstance(function, dict) and isinstance(function.get("name"), str) and bool(function["name"].strip())


def text_in(message: Message) -> str:
    """A message's text, without its pictures and tool calls."""
    content = message.get("content") or ""
    if isinstance(content, str):
        return content
    return paragraphs(*(part["text"] for part in content if isinstance(part.get("text"), str)))


def pictures_in(message: Message) -> list[str]:
    """The URL of each of a message's pictures."""
    content = message.get("content")
    pictures = [part.get("image_url") for part in content] if isinstance(content, (list, tuple)) else []
    return [str(item.get("url") if isinstance(item, Mapping) else item) for item in pictures if item]


class ToolUse(NamedTuple):
    """Where a tool call and its result are among a conversation's messages.

    Attributes:
        entry: The call, as one of its message's `tool_calls`.
        asked: The position of that message.
        answered: The position of its result, if it has one.
        is_sure: Whether it has a result that no other tool can have given.
    """

    entry: Mapping[str, Any]
    asked: int
    answered: int | None = None
    is_sure: bool = False

    @property
    def name(self) -> str:
        """The tool's name."""
        return str(self.entry["function"]["name"])


def tool_uses_in(messages: Sequence[Message]) -> list[ToolUse]:
    """A conversation's tool calls in order, each matched with its result: by id, then by name, then by position."""
    found: list[ToolUse] = []
    fitting: dict[int, list[int]] = {}
    for at, message in enumerate(messages):
        found += [ToolUse(entry, at) for entry in message.get("tool_calls") or ()]
        if message["role"] == "tool":
            fitting[at] = _calls_that_fit(message, found)
    # A result that could answer several calls takes what the others leave.
    for at in sorted(fitting, key=lambda at: len(fitting[at])):
        waiting = [place for place in fitting[at] if found[place].answered is None]
        if waiting:
            # The first call of the latest reply, since some servers use the same ids in every reply.
            place = max(waiting, key=lambda place: found[place].asked)
            rivals = [found[other] for other in fitting[at] if found[other].asked == found[place].asked]
            is_sure = all(rival.is_sure or rival.name == found[place].name for rival in rivals)
            found[place] = found[place]._replace(answered=at, is_sure=is_sure)
    return found


def _calls_that_fit(result: Message, calls: Sequence[ToolUse]) -> list[int]:
    """The places of the calls with a result's id and name. If it has neither of any call, those of the last reply."""
    call_id, name = result.get("tool_call_id"), result.get("name") or result.get("tool_name")
    by_id = [place for place, call in enumerate(calls) if call_id and call.entry.get("id") == call_id]
    by_name = [place for place in by_id or range(len(calls)) if calls[place].name == name]
    return by_name or by_id or [place for place, call in enumerate(calls) if call.asked == calls[-1].asked]


def call_of(entry: Mapping[str, Any], result: Message | None = None) -> ToolCall:
    """One of a message's `tool_calls`, with what the tool's message `result` says."""
    call = ToolCall(entry["function"]["name"], entry["function"].get("arguments"))
    if result is None:
        return call
    return replace(call, error=text_in(result)) if result.get("is_error") else replace(call, result=text_in(result))


def tool_calls_in(messages: Sequence[Message]) -> tuple[ToolCall, ...]:
    """A conversation's tool calls in order, each with the result that a later message gives."""
    uses = tool_uses_in(messages)
    calls = [call_of(item.entry, None if item.answered is None else messages[item.answered]) for item in uses]
    for reply in {item.asked for item in uses if item.answered is not None and not item.is_sure}:
        unsure = [place for place, item in enumerate(uses) if item.asked == reply and not item.is_sure]
        if 0 < sum(calls[place].error is not None for place in unsure) < len(unsure):
            for place in unsure:
                calls[place] = replace(calls[place], result=None, error=MAY_HAVE_FAILED)
    return tuple(calls)


def last_turn_start(messages: Sequence[Message]) -> int:
    """The position of the first message after the user's last."""
    return max((at for at, message in enumerate(messages, 1) if message["role"] == "user"), default=0)


def calls_as_messages(calls: Sequence[ToolCall], first_number: int = 1) -> list[Message]:
    """Tool calls that were reported without their messages, as messages. Their ids count from `first_number`."""
    messages: list[Message] = []
    for number, call in enumerate(calls, first_number):
        call_id = f"call_{number}"
        messages.append({"role": "assistant", "content": None, "tool_calls": [call_entry(call, call_id)]})
        if call.error is not None or call.result is not None:
            messages.append(result_message(call, call_id))
    return messages


def call_entry(call: ToolCall, call_id: str) -> dict[str, Any]:
    """A tool call as one of a message's `tool_calls`."""
    return {"id": call_id, "type": "function", "function": {"name": call.name, "arguments": as_text(call.arguments)}}


def result_message(call: ToolCall, call_id: str) -> Message:
    """The message that answers a tool call with its result or its error."""
    if call.error is not None:
        return {"role": "tool", "tool_call_id": call_id, "content": call.error, "is_error": True}
    return {"role": "tool", "tool_call_id": call_id, "content": as_text(call.result)}


def input_items(messages: Sequence[Message]) -> list[dict[str, Any]]:
    """Messages as items of OpenAI's Responses API, where each tool call and each result is an item."""
    items: list[dict[str, Any]] = []
    for message in messages:
        text, calls = text_in(message), message.get("tool_calls") or ()
        if message["role"] == "tool":
            items.append({"type": "function_call_output", "call_id": message.get("tool_call_id"), "output": text})
        elif pictures := pictures_in(message):
            parts = [{"type": "input_image", "image_url": url, "detail": "auto"} for url in pictures]
            items.append({"role": message["role"], "content": [*parts, {"type": "input_text", "text": text}]})
        elif text or not calls:
            items.append({"role": message["role"], "content": text})
        items += [{"type": "function_call", "call_id": call.get("id"), **call["function"]} for call in calls]
    return items


def calls_beyond(calls: Iterable[ToolCall], known: Iterable[ToolCall]) -> list[ToolCall]:
    """`calls` without the first that has the name and arguments of each of `known`."""
    unmatched = [(call.name, call.arguments) for call in known]
    beyond = []
    for call in calls:
        if (call.name, call.arguments) in unmatched:
            unmatched.remove((call.name, call.arguments))
        else:
            beyond.append(call)
    return beyond


def call_text(call: ToolCall) -> str:
    """A tool call as a reader is shown it."""
    return f"{call.name}({as_text(call.arguments)})"


def transcript_text(messages: Sequence[Message]) -> str:
    """A conversation as text. A lone message is just its words."""
    if len(messages) == 1:
        return _said(messages[0])
    return labelled_text(messages)


def labelled_text(messages: Sequence[Message]) -> str:
    """Messages as paragraphs, each under its speaker. A tool's result is under the tool's name."""
    names = {item.answered: item.name for item in tool_uses_in(messages) if item.is_sure}
    said = []
    for at, message in enumerate(messages):
        speaker = f"Tool {names[at]}" if at in names else message["role"].capitalize()
        if message.get("is_error"):
            speaker += " (failed)"
        said.append(f"{speaker}: {_said(message)}")
    return paragraphs(*said)


def _said(message: Message) -> str:
    lines = [text_in(message), *["[a picture]"] * len(pictures_in(message))]
    if message.get("tool_calls"):
        lines += [f"[calls {call_text(call)}]" for call in tool_calls_in([message])]
    return "\n".join(filter(None, lines))


def surrounded(message: Message, pictures: Sequence[str], before: str, after: str) -> Message:
    """The message with `pictures` and `before` ahead of its content, and `after` behind it.

    Texts that meet become one part, since some servers make a message of each.
    """
    content = message["content"]
    if isinstance(content, str) and not pictures:
        return {**message, "content": paragraphs(before, content, after)}
    parts = _parts(content)
    if before:
        own_start = parts.pop(0)["text"] if parts and _is_text(parts[0]) else ""
        parts.insert(0, _text_part(paragraphs(before, own_start)))
    if after:
        own_end = parts.pop()["text"] if parts and _is_text(parts[-1]) else ""
        parts.append(_text_part(paragraphs(own_end, after)))
    return {**message, "content": [*map(_picture_part, pictures), *parts]}


def without_surroundings(
    message: Message, pictures: Sequence[str] = (), before: str = "", after: str = ""
) -> Message | None:
    """The message that `surrounded` was given, or `None` if this one does not have those surroundings."""
    parts = _parts(message["content"])
    if parts[: len(pictures)] != [_picture_part(url) for url in pictures]:
        return None
    parts = parts[len(pictures) :]
    if before:
        text = parts.pop(0)["text"] if parts and _is_text(parts[0]) else ""
        if text != before and not text.startswith(f"{before}\n\n"):
            return None
        parts = [*_parts(text[len(before) + 2 :]), *parts]
    if after:
        text = parts.pop()["text"] if parts and _is_text(parts[-1]) else ""
        if text != after and not text.endswith(f"\n\n{after}"):
            return None
        parts = [*parts, *_parts(text[: -len(after) - 2])]
    if len(parts) <= 1 and all(map(_is_text, parts)):
        return {**message, "content": parts[0]["text"] if parts else ""}
    return {**message, "content": parts}


def _parts(content: str | Sequence[Part]) -> list[Part]:
    if isinstance(content, str):
        return [_text_part(content)] if content else []
    return list(content)


def _is_text(part: Part) -> bool:
    return isinstance(part.get("text"), str)


def _text_part(text: str) -> Part:
    return {"type": "text", "text": text}


def _picture_part(url: str) -> Part:
    return {"type": "image_url", "image_url": {"url": url}}
