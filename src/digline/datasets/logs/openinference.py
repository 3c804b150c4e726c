"""OpenInference's attributes of a span."""

from collections.abc import Mapping
from typing import Any

from digline.core.messages import UnknownShape, finish_reason_in, read_messages
from digline.datasets.logs.content import read_candidates, read_gave, read_into, read_sent, set_reply
from digline.datasets.logs.genai import documents_in
from digline.datasets.logs.steps import Documents, Kind, Step, amount, has_gaps, mapping, nested, numbered, parsed

_HIDDEN = "__REDACTED__"
_KINDS: dict[str, Kind] = {
    "LLM": "call",
    "TOOL": "tool",
    "RETRIEVER": "retrieval",
    "RERANKER": "retrieval",
    **dict.fromkeys(("CHAIN", "AGENT"), "application"),
    **dict.fromkeys(("EMBEDDING", "GUARDRAIL", "EVALUATOR", "PROMPT", "DECISION", "UNKNOWN"), "other"),
}


def read(attributes: Mapping[str, Any], step: Step, is_full: bool) -> None:
    """Fills a step from a span's attributes. If the span `is_full`, any of its numbered ones may have been dropped."""
    kind = str(attributes["openinference.span.kind"]).upper()
    step.kind = _KINDS.get(kind, "unknown")
    given, gave = (_shown(attributes.get(name)) for name in ("input.value", "output.value"))
    step.note(session=attributes.get("session.id"))
    if step.kind == "call":
        _read_sent(attributes, given, step, is_full)
        _read_reply(attributes, gave, step, is_full)
        _read_figures(attributes, step)
    elif step.kind == "application":
        read_sent(step, given)
        read_gave(step, gave)
        step.is_cut = _is_cut(attributes, "output")
    elif step.kind == "unknown":
        step.refuse(UnknownShape("kind of span", {"type": kind, "input": given, "output": gave}, ""))
    elif step.kind == "tool":
        step.name, step.arguments, step.result = attributes.get("tool.name"), given, gave
    elif kind == "RERANKER":
        step.documents = _documents(attributes, "reranker.output_documents.", step)
        step.candidates = _documents(attributes, "reranker.input_documents.", step) or []
        step.is_cut |= is_full
    elif step.kind == "retrieval":
        step.documents = _documents(attributes, "retrieval.documents.", step) or documents_in(gave)
        step.is_cut |= is_full


def _documents(attributes: Mapping[str, Any], prefix: str, step: Step) -> Documents | None:
    found = numbered(attributes, prefix)
    step.is_cut |= has_gaps(found)
    listed = [
        {"id": item.get("document.id"), "content": _shown(item.get("document.content"))} for item in found.values()
    ]
    return documents_in(listed or None)


def _shown(value: Any) -> Any:
    return None if value == _HIDDEN else value


def _read_sent(attributes: Mapping[str, Any], request: Any, step: Step, is_full: bool) -> None:
    inputs = numbered(attributes, "llm.input_messages.")
    is_whole = not is_full and not has_gaps(inputs) and all("message.role" in item for item in inputs.values())
    if inputs and is_whole:
        step.sent = read_into(step, read_messages, _messages(list(inputs.values())))
    else:
        read_sent(step, request)
        step.is_cut |= _is_cut(attributes, "input") or (step.sent is None and not is_whole)


def _read_reply(attributes: Mapping[str, Any], gave: Any, step: Step, is_full: bool) -> None:
    outputs = numbered(attributes, "llm.output_messages.")
    if outputs and not is_full:
        # Chat completions number their candidates. The Responses API numbers the items of its one reply.
        replies, whole = _messages(list(outputs.values())), mapping(gave)
        if "output" in whole:
            set_reply(step, read_into(step, read_messages, replies))
        else:
            read_candidates(step, replies)
        step.note(finish_reason=finish_reason_in(whole))
    else:
        read_gave(
            step,
            gave,
            attributes.get("llm.invocation_parameters"),
            is_data=attributes.get("output.mime_type") == "application/json",
        )
        step.is_cut |= _is_cut(attributes, "output") or (step.reply is None and is_full)


def _read_figures(attributes: Mapping[str, Any], step: Step) -> None:
    step.count(
        input_tokens=attributes.get("llm.token_count.prompt"),
        output_tokens=attributes.get("llm.token_count.completion"),
        cache_read_tokens=attributes.get("llm.token_count.prompt_details.cache_read"),
        cache_write_tokens=attributes.get("llm.token_count.prompt_details.cache_write"),
    )
    step.cost_usd = amount(attributes.get("llm.cost.total"))
    step.note(model=attributes.get("llm.model_name"), finish_reason=attributes.get("llm.finish_reason"))


def _is_cut(attributes: Mapping[str, Any], side: str) -> bool:
    value = attributes.get(f"{side}.value")
    is_json = attributes.get(f"{side}.mime_type") == "application/json"
    return is_json and isinstance(value, str) and value.startswith(("{", "[")) and isinstance(parsed(value), str)


def _messages(items: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """None at all if the instrumentation was told to hide their text."""
    if any(value == _HIDDEN and name.endswith(("content", "text")) for item in items for name, value in item.items()):
        return []
    return [_message(nested(item)) for item in items]


def _message(item: dict[str, Any]) -> dict[str, Any]:
    """A message without the wrappers that OpenInference puts around it, its parts and its calls."""
    message = {"role": "assistant", "content": None, **_unwrapped(item, "message")}
    parts = [_unwrapped(part, "message_content", "tool_call") for part in message.pop("contents", ())]
    message["parts"] = [part | {"image": _unwrapped(part.get("image", {}), "image")} for part in parts]
    message["tool_calls"] = [_unwrapped(call, "tool_call") for call in message.get("tool_calls", ())]
    if name := message.pop("function_call_name", None):
        message["function_call"] = {"name": name, "arguments": message.pop("function_call_arguments_json", None)}
    if message["role"] == "tool" and not message["content"]:
        message["content"] = message["parts"]
    return message | {"parts": None} if message["role"] == "tool" else message


def _unwrapped(item: dict[str, Any], *wrappers: str) -> dict[str, Any]:
    inner = {name: value for wrapper in wrappers for name, value in item.get(wrapper, {}).items()}
    return {name: value for name, value in item.items() if name not in wrappers} | inner
