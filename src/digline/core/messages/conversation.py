"""A list of messages, in the form of any provider or framework."""

import json
from itertools import takewhile
from typing import Any

from digline.core.messages.parts import KINDS, Part, call_parts, read_call, read_part, result_message, thought_text
from digline.core.messages.shapes import Fields, UnknownShape, fields_of, first_of, folded, json_text, unread_field

Message = dict[str, Any]

ROLES = {
    **dict.fromkeys(("system", "developer", "systemmessage"), "system"),
    **dict.fromkeys(("user", "human", "humanmessage"), "user"),
    **dict.fromkeys(("assistant", "ai", "model", "bot", "aimessage", "aimessagechunk"), "assistant"),
    **dict.fromkeys(("tool", "function", "ipython", "toolmessage"), "tool"),
}
FINISH_REASONS = ("finishreason", "stopreason", "donereason")

_CALL_LISTS = ("toolcalls", "invalidtoolcalls", "functioncall")
_CONTENTS = ("parts", "content", "refusal", "audio", "tooloutputs")
_THOUGHTS = ("reasoning", "reasoningcontent", "thinking", "toolplan")
_READ = frozenset({*_CONTENTS, *_CALL_LISTS, *_THOUGHTS, "additionalkwargs", "toolcallchunks"})
_LABELS = frozenset({"role", "type", "id", "name", "status", "index", "responsemetadata", *FINISH_REASONS})
_ONLY_IN_REPLIES = ("call", "thought")


def read_messages(given: Any) -> list[Message]:
    """A list of messages in digline's own form. One message may become several, and several items one reply.

    Raises `UnknownShape` for a role, a part or a field with content that it does not know.
    """
    if not isinstance(given, list):
        raise UnknownShape("list of messages", given)
    messages: list[Message] = []
    tools: set[str] = set()
    tools_by_id: dict[str | None, set[str]] = {}
    unfinished = None
    for item in given:
        for message in _read(item, tools):
            if message["content"] or "tool_calls" in message:
                unfinished = _mark_of_unfinished(_unwrapped(item))
            for call in message.get("tool_calls", ()):
                tools.add(call["function"]["name"])
                tools_by_id.setdefault(call["id"], set()).add(call["function"]["name"])
            if message["role"] == "tool":
                if len(tools_by_id.get(message["tool_call_id"], ())) == 1 and message["tool_call_id"]:
                    message.pop("name", None)  # It adds nothing to the id, and would change a logged case's digest.
                _gather_calls(messages, message["tool_call_id"])
            if messages and _is_same_reply(messages[-1], message):
                _add(messages[-1], message)
            else:
                messages.append(message)
    if unfinished and messages[-1]["role"] == "assistant" and "tool_calls" not in messages[-1]:
        messages[-1]["finish_reason"] = unfinished
    return messages


def _mark_of_unfinished(item: Fields) -> str | None:
    """What shows that a message's last words are no whole answer: OpenAI's `phase`, or the `state` of Vercel's part."""
    content = item.get("parts") or item.get("content")
    parts = [part for part in content if isinstance(part, dict)] if isinstance(content, list) else []
    last: Fields = next((part for part in reversed(parts) if "text" in part), {})
    if "commentary" in (item.get("phase"), last.get("phase")):
        return "commentary"
    return "streaming" if last.get("state") == "streaming" else None


def _is_same_reply(earlier: Message, later: Message) -> bool:
    """The Responses API gives one reply as several items, for its reasoning, its text and each of its calls."""
    if not earlier["role"] == later["role"] == "assistant" or "finish_reason" in earlier:
        return False
    return not later["content"] or not (earlier["content"] or "tool_calls" in earlier)


def _gather_calls(messages: list[Message], call_id: str | None) -> None:
    """The calls made while `call_id` waited for its result belong to its reply, even with words between them."""
    replies = list(takewhile(lambda message: message["role"] == "assistant", reversed(messages)))
    for place, reply in enumerate(replies):
        if call_id and any(call["id"] == call_id for call in reply.get("tool_calls", ())):
            for later in reversed(replies[:place]):
                reply["tool_calls"] += later.pop("tool_calls", [])
            return


def _add(reply: Message, more: Message) -> None:
    if "reasoning" in reply and "reasoning" in more:
        more["reasoning"] = f"{reply['reasoning']}\n\n{more['reasoning']}"
    if "tool_calls" in reply and "tool_calls" in more:
        more["tool_calls"] = reply["tool_calls"] + more["tool_calls"]
    reply.update({key: value for key, value in more.items() if value})


def _read(given: Any, tools: set[str]) -> list[Message]:
    """One item. Some frameworks log a result with the name of its tool, one of `tools`, as the role."""
    given = _unwrapped(given)
    fields = fields_of(given, "message")
    name = first_of(fields, "role", "type")
    if "role" not in fields and KINDS.get(folded(name)) in (*_ONLY_IN_REPLIES, "result", "nothing"):
        return _assembled("assistant", read_part(given))
    role = ROLES.get(folded(name)) or ("tool" if isinstance(name, str) and name in tools else None)
    if role is None:
        raise UnknownShape("message", given, "Give it the role system, user, assistant or tool.")
    further = fields_of(fields.get("additionalkwargs", {}), "message") if role == "assistant" else {}
    if role == "tool" and not _has_results(fields) and not fields.keys() & _CALL_LISTS:
        return [result_message(fields if folded(name) in ROLES else fields | {"name": name})]
    parts = _parts(fields, further, role == "assistant")
    if role == "assistant" and (unread := unread_field(fields, _READ) or unread_field(further, _READ)):
        raise UnknownShape("message", given, f"Leave out its field {unread[:40]!r}, or move that under `metadata`.")
    is_elsewhere = not parts and "content" not in given and any(fields[key] for key in fields.keys() - _LABELS - _READ)
    if is_elsewhere or (role != "assistant" and any(part.kind == "call" for part in parts)):
        raise UnknownShape("message", given)
    messages = _assembled(role, parts) or [{"role": role, "content": ""}]
    if role == "assistant" and (reason := finish_reason(fields)):
        next((item for item in reversed(messages) if item["role"] == role), {})["finish_reason"] = reason
    return messages


def _unwrapped(given: Any) -> Any:
    """A message out of LangChain's pair of a role and a text, or out of either of its stored forms."""
    match given:
        case [str(role), content] if folded(role) in ROLES:
            return {"role": role, "content": content}
        case {"lc": _, "id": [*_, kind], "kwargs": dict(fields)}:
            return {"type": kind, **fields}
        case {"type": kind, "data": dict(fields)} if len(given) == 2 and folded(kind) in ROLES:
            return {"type": kind, **fields}
    return given


def _has_results(fields: Fields) -> bool:
    """Whether a tool's message is made of parts, and is not itself the result."""
    content = fields.get("content")
    kinds = [item.get("type") for item in content if isinstance(item, dict)] if isinstance(content, list) else []
    return "parts" in fields or any(KINDS.get(folded(kind)) == "result" for kind in kinds)


def _parts(fields: Fields, further: Fields, is_reply: bool) -> list[Part]:
    """All that a message holds. LangChain has `further` fields, and may name one call in three places."""
    both = further | fields
    parts = [Part("thought", thought_text(first_of(both, *_THOUGHTS)))]
    # Beside `parts`, `content` is a copy of their text.
    for name in _CONTENTS:
        content = both.get(name)
        if name == "audio" and isinstance(content, dict):
            content = content.get("transcript") or [{"type": "audio"}]
        if isinstance(content, dict) and (is_reply or KINDS.get(folded(content.get("type")))):
            content = [content]
        items = content if isinstance(content, list) else [json_text(content)] if content is not None else []
        parts += [part for item in items for part in read_part(item) if name == "content" or part not in parts]
        if name == "parts" and content and both.get("content") == "".join(p.value for p in parts if p.kind == "text"):
            del both["content"]
    for calls in (holder[name] for holder in (fields, further) for name in _CALL_LISTS if name in holder):
        unmatched = [part.value for part in parts if part.kind == "call"]
        for item in calls if isinstance(calls, list) else [calls]:
            call, *result = call_parts(read_call(item))
            if (same := next((known for known in unmatched if _is_same_call(known, call.value)), None)) is None:
                parts += [call, *result]
                continue
            unmatched.remove(same)
            if same["function"]["arguments"] == "{}":  # A streamed part may lack the arguments.
                same["function"] = call.value["function"]
    return [part for part in parts if part.value]


def _is_same_call(one: Message, other: Message) -> bool:
    if one["function"]["name"] != other["function"]["name"]:
        return False
    if one["id"] and other["id"]:
        return bool(one["id"] == other["id"])
    try:
        return bool(json.loads(one["function"]["arguments"]) == json.loads(other["function"]["arguments"]))
    except ValueError:
        return bool(one["function"] == other["function"])


def _assembled(role: str, parts: list[Part]) -> list[Message]:
    """The parts as one message, but for each tool's result, which is a message of its own."""
    messages: list[Message] = []
    pending: list[Part] = []
    for part in parts:
        if part.kind != "result":
            pending.append(part)
            continue
        messages += [_message(role, pending), part.value] if pending else [part.value]
        pending = []
    return [*messages, _message(role, pending)] if pending else messages


def _message(role: str, parts: list[Part]) -> Message:
    content: list[dict[str, Any]] = []
    before = None
    for kind, value in parts:
        if kind == "picture":
            content.append({"type": "image_url", "image_url": {"url": value}})
        elif kind == before == "text" and role == "assistant":  # A citation splits a sentence into parts.
            content[-1]["text"] += value
        elif kind in ("text", "attachment"):
            content.append({"type": "text", "text": value})
        before = kind
    message: Message = {"role": role, "content": content}
    if all("text" in part for part in content):
        message["content"] = "\n\n".join(part["text"] for part in content)
    if calls := [value for kind, value in parts if kind == "call"]:
        message["tool_calls"] = calls
    if thoughts := [value for kind, value in parts if kind == "thought" and value]:
        message["reasoning"] = "\n\n".join(thoughts)
    return message


def finish_reason(fields: Fields) -> Any:
    """Why a reply ended, as a message or the envelope around it says."""
    for name in ("responsemetadata", "additionalkwargs", "generationinfo", "incompletedetails"):
        if isinstance(fields.get(name), dict):
            fields = fields_of(fields[name], "message") | fields
    if fields.get("error"):
        return "error"
    if fields.get("status") in ("incomplete", "failed", "cancelled", "error"):
        return fields.get("reason") or fields["status"]
    if fields.get("object") == "response" and fields.get("status") in ("queued", "in_progress"):
        return fields["status"]
    return first_of(fields, *FINISH_REASONS)
