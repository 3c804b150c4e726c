"""The parts of a message: words, reasoning, pictures, tool calls and their results."""

import re
from typing import Any, Literal, NamedTuple

from digline.core.messages.shapes import Fields, UnknownShape, fields_of, first_of, folded, json_text, unread_field

Kind = Literal["text", "thought", "picture", "attachment", "call", "result", "nothing"]


class Part(NamedTuple):
    """A part that was read. Its value is text, a picture's URL, one of `tool_calls`, or a tool's message."""

    kind: Kind
    value: Any


# Tools that OpenAI's Responses API defines. Each is an item such as `shell_call`, with no name of its own.
_BUILT_IN = [
    *("web_search", "file_search", "tool_search", "code_interpreter", "image_generation"),
    *("computer", "shell", "local_shell", "apply_patch"),
]
_BUILT_IN_CALLS = {f"{folded(name)}call": name for name in _BUILT_IN} | {"executablecode": "code_execution"}
_SERVER_TOOLS = ("websearch", "webfetch", "codeexecution", "bashcodeexecution", "texteditorcodeexecution", "toolsearch")

# A part's `type` or, for Gemini and Bedrock, its only key.
_NAMES: dict[Kind, list[str]] = {
    "text": ["text", "inputtext", "outputtext", "refusal", "citationscontent", "guardcontent"],
    "thought": ["reasoning", "thinking", "redactedthinking", "reasoningcontent"],
    "picture": ["image", "imageurl", "inputimage"],
    "attachment": [
        *("blob", "uri", "file", "inputfile", "inlinedata", "filedata", "media", "document", "textplain"),
        *("audio", "inputaudio", "video", "searchresult", "containerupload"),
    ],
    "call": [
        *("toolcall", "tooluse", "functioncall", "customtoolcall", "invalidtoolcall"),
        *("servertooluse", "servertoolcall", "mcptooluse", "mcpcall", "mcpapprovalrequest", *_BUILT_IN_CALLS),
    ],
    "result": [
        *("toolresult", "toolcallresponse", "functionresponse", "functioncalloutput", "customtoolcalloutput"),
        *("servertoolresult", "servertoolcallresponse", "mcptoolresult", "codeexecutionresult", "toolsearchoutput"),
        *(f"{name}output" for name in _BUILT_IN_CALLS),
        *(f"{name}toolresult" for name in _SERVER_TOOLS),
    ],
    "nothing": ["cachepoint", "mcplisttools", "mcpapprovalresponse", "compaction", "stepstart", "sourceurl"],
}
KINDS = {name: kind for kind, names in _NAMES.items() for name in names}

_WORDS = ("text", "content", "refusal")
_THOUGHTS = ("thinking", "reasoning", "reasoningtext", "text", "content", "summary")
_TOOL_NAMES = ("name", "tool", "toolname")
_ARGUMENTS = ("arguments", "args", "input", "parameters", "params", "toolinput", "toolargs")
_BUILT_IN_ARGUMENTS = ("action", "actions", "queries", "code", "operation")
_RESULTS = ("response", "result", "results", "output", "outputs", "content", "observation")
_CALL_IDS = ("callid", "toolcallid", "tooluseid", "id")
_BESIDE_A_CALL = ("type", "index", "status", "error", "function", "custom", "caller", "serverlabel", "namespace")
# OpenAI's Agents SDK marks a tool's failure only by these words.
_STOCK_FAILURE = re.compile(
    r"An error occurred while (?:running the tool|parsing tool arguments)|Tool '[^']+' timed out after "
)
UNREAD_CALL = re.compile(r"<tool_call>|\[TOOL_CALLS\]|<\|python_tag\|>|<function=|<\|tool_call|<｜tool▁call")
"""How chat templates open a call. A server that cannot read the rest passes it on as text."""


def read_part(given: Any) -> list[Part]:
    """One item of a message's content. A call that carries its own result gives two parts."""
    if isinstance(given, str):
        return [Part("text", given)]
    fields = fields_of(given, "part")
    name = folded(fields.get("type"))
    if "type" not in fields:
        name, fields = _untyped(fields)
    elif name == "nonstandard":  # LangChain's wrapper around a provider's own part.
        return read_part(fields.get("value"))
    match KINDS.get(name):
        case "text" if (text := _words(fields)) is not None:
            return [Part("thought" if fields.get("thought") is True else "text", text)]
        case "thought" if not unread_field(fields, _THOUGHTS):
            return [Part("thought", thought_text(fields))]
        case "picture" | "attachment":
            return [_attached(name, fields)]
        case "call":
            return call_parts(_call(given, fields, _BUILT_IN_CALLS.get(name)))
        case "result":
            return [Part("result", result_message(fields))]
        case "nothing":
            return []
    raise UnknownShape("part", given)


def _untyped(fields: Fields) -> tuple[str, Fields]:
    """The name and the fields of a part that is named by its key, as in `{"toolUse": {...}}`."""
    names = [name for name in fields if name in KINDS]
    if len(names) > 1 or unread_field(fields, names):
        return "", fields
    if not names:  # Gemini sends an empty text to carry a signature.
        is_empty = fields.keys() <= {"thought", "thoughtsignature"}
        return ("text" if is_empty else ""), fields
    inner = fields[names[0]]
    return names[0], fields_of(inner, "part") if isinstance(inner, dict) else fields


def _words(fields: Fields) -> str | None:
    """A part's text, or `None` if it holds something else or something more."""
    said = [fields[name] for name in _WORDS if name in fields]
    if not said:
        return (
            "" if fields.keys() <= {"type", "index", "id", "phase", "thought", "thoughtsignature", "extras"} else None
        )
    if len(said) > 1 or unread_field(fields, _WORDS):
        return None
    if isinstance(said[0], str):
        return said[0]
    # Bedrock nests the text of a citation and of guarded content.
    inner = [part for item in (said[0] if isinstance(said[0], list) else said) for part in read_part(item)]
    return "".join(part.value for part in inner) if all(part.kind == "text" for part in inner) else None


def thought_text(given: Any) -> str:
    """Reasoning as text, however it is nested. It is empty if the provider encrypted it."""
    if isinstance(given, list):
        return "\n\n".join(filter(None, map(thought_text, given)))
    if isinstance(given, dict):
        return thought_text(first_of(fields_of(given, "part"), *_THOUGHTS))
    return given if isinstance(given, str) else ""


def _attached(name: str, fields: Fields) -> Part:
    """A picture that is only pointed to keeps its pointer, so that no live target answers without it."""
    source = first_of(fields, "imageurl", "image", "source")
    fields = fields | (fields_of(source, "part") if isinstance(source, dict) else {"url": source} if source else {})
    media_type = str(first_of(fields, "mediatype", "mimetype") or "")
    if KINDS[name] != "picture" and fields.get("modality") != "image" and not media_type.startswith("image/"):
        return Part(
            "attachment", f"[an attachment: {fields.get('modality') or media_type or fields.get('type', name)}]"
        )
    if data := first_of(fields, "data", "content", "base64", "bytes"):
        if str(data).startswith(("b'", 'b"')):  # An SDK's raw bytes, as Python prints them.
            return Part("attachment", "[a picture]")
        return Part("picture", f"data:{media_type or 'image/' + str(fields.get('format', 'png'))};base64,{data}")
    return Part("picture", str(first_of(fields, "url", "uri", "fileuri", "fileid") or "missing:"))


def read_call(given: Any) -> dict[str, Any]:
    """One tool call in any known form, as its `id`, `name`, `arguments`, `result` and `error`.

    What it does not give is `None`. Raises `UnknownShape` if it has no name, or may have its arguments elsewhere.
    """
    fields = fields_of(given, "tool call")
    if len(fields) == 1 and KINDS.get(name := next(iter(fields))) == "call":
        fields = fields_of(fields[name], "tool call")
    return _call(given, fields, _BUILT_IN_CALLS.get(folded(fields.get("type"))))


def _call(given: Any, fields: Fields, built_in: str | None) -> dict[str, Any]:
    inner = first_of(fields, "function", "custom", "servertoolcall")
    if isinstance(inner, dict):
        fields = fields | fields_of(inner, "tool call")
    name, arguments = built_in or first_of(fields, *_TOOL_NAMES), first_of(fields, *_ARGUMENTS)
    if built_in and arguments is None:
        arguments = {key: fields[key] for key in _BUILT_IN_ARGUMENTS if key in fields}
    elif arguments is None:
        others = fields.keys() - {*_TOOL_NAMES, *_RESULTS, *_CALL_IDS, *_BESIDE_A_CALL}
        if unread_field({key: [fields[key]] if "arg" in key else fields[key] for key in others}, ()):
            name = None
    if not isinstance(name, str) or not name.strip():
        raise UnknownShape("tool call", given, "Give its `name` and `arguments`.")
    return {
        "id": _call_id(fields),
        "name": name,
        "arguments": arguments,
        "result": None if built_in == "image_generation" else first_of(fields, *_RESULTS),
        "error": json_text(fields.get("error") or None) or None,
    }


def _call_id(fields: Fields) -> str | None:
    return json_text(first_of(fields, *_CALL_IDS)) or None


def call_parts(call: dict[str, Any]) -> list[Part]:
    """What `read_call` gave, as one of a message's `tool_calls`, and then any result."""
    function = {"name": call["name"], "arguments": json_text(call["arguments"]) or "{}"}
    parts = [Part("call", {"id": call["id"], "type": "function", "function": function})]
    if call["result"] is not None or call["error"]:
        outcome = {"id": call["id"], "result": call["error"] or call["result"], "iserror": call["error"]}
        parts.append(Part("result", result_message(outcome | {"name": call["name"]})))
    return parts


def result_message(fields: Fields) -> dict[str, Any]:
    """A tool's message. What the tool returned is data, and so may have any shape."""
    result = first_of(fields, *_RESULTS, "servertoolcallresponse", "error")
    if isinstance(result, list) and all(isinstance(item, dict) and item.keys() & {"text", "json"} for item in result):
        is_content = all(item.get("type", "text") in ("text", "input_text") for item in result)
        if is_content and all(len(item) == 1 or "type" in item for item in result):
            result = "\n\n".join(json_text(item.get("text", item.get("json"))) for item in result)
    message: Fields = {"role": "tool", "tool_call_id": _call_id(fields), "content": json_text(result)}
    if isinstance(name := first_of(fields, "toolname", *_TOOL_NAMES), str):
        message["name"] = name
    if (
        _is_a_failure(result)
        or fields.get("iserror")
        or fields.get("error")
        or fields.get("status") in ("error", "failed")
    ):
        message["is_error"] = True
    return message


def _is_a_failure(result: Any) -> bool:
    """Gemini, MCP, the Agents SDK and Anthropic's own tools report a failure inside the result."""
    if isinstance(result, dict):
        return result.keys() == {"error"} or str(result.get("type")).endswith("_error") or result.get("isError") is True
    return isinstance(result, str) and _STOCK_FAILURE.match(result) is not None
