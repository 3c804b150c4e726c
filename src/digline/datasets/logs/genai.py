"""OpenTelemetry's conventions for generative AI: the current one, and the three before it."""

from collections.abc import Mapping
from typing import Any

from digline.core.messages import UnknownShape, is_reply, read_messages, read_request
from digline.core.values import as_text
from digline.datasets.logs.content import read_candidates, read_gave, read_into, read_sent, set_reply
from digline.datasets.logs.steps import (
    Documents,
    Kind,
    Step,
    amount,
    first,
    has_gaps,
    mapping,
    nested,
    numbered,
    parsed,
)

DETAILS = "gen_ai.client.inference.operation.details"

_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("chat", "text_completion", "generate_content", "completion"), "call"),
    **dict.fromkeys(("invoke_agent", "invoke_workflow"), "application"),
    "execute_tool": "tool",
    "retrieval": "retrieval",
    **dict.fromkeys(("embeddings", "embedding", "rerank", "create_agent"), "other"),
}
_CONTENT = ("input.messages", "output.messages", "prompt.0", "completion", "tool.name")
_LISTS_OF_DOCUMENTS = ("documents", "results", "context")
_EVENTS_WITHOUT_MESSAGES = ("gen_ai.evaluation.result", "gen_ai.client.operation.exception")


def read(attributes: Mapping[str, Any], step: Step) -> None:
    """Fills a step from a span's attributes, or from those of the event that gives a call's details."""
    own = {name.removeprefix("gen_ai."): value for name, value in attributes.items() if name.startswith("gen_ai.")}
    if step.kind == "other":
        step.kind = _kind(own, attributes)
    if step.kind == "unknown":
        step.refuse(UnknownShape("operation", {"type": own.get("operation.name"), **own}, ""))
    elif step.kind == "tool" and "tool.name" in own:
        step.name = own["tool.name"]
        step.arguments, step.result = own.get("tool.call.arguments"), own.get("tool.call.result")
    elif step.kind == "retrieval" and "retrieval.documents" in own:
        step.documents = documents_in(own["retrieval.documents"])
    elif step.kind in ("call", "application"):
        _read_content(own, step)
        _read_figures(own, step)


def _kind(own: Mapping[str, Any], attributes: Mapping[str, Any]) -> Kind:
    has_content = any(name.startswith(_CONTENT) for name in own)
    if operation := own.get("operation.name") or attributes.get("llm.request.type"):
        return _KINDS.get(operation, "unknown" if has_content else "other")
    if "tool.name" in own:
        return "tool"
    return "call" if has_content or "request.model" in own else "other"


def _read_content(own: Mapping[str, Any], step: Step) -> None:
    if "input.messages" in own:
        if sent := _listed(own["input.messages"], step):
            system = _parts_or_text(own.get("system_instructions"))
            step.sent = read_into(step, read_request, {"system": system, "messages": sent})
    elif prompts := numbered(own, "prompt."):
        step.is_cut |= has_gaps(prompts)
        step.sent = read_into(step, read_messages, [_message(nested(item), "user") for item in prompts.values()])
    elif "prompt" in own:
        read_sent(step, own["prompt"])
    if "output.messages" in own:
        replies = _listed(own["output.messages"], step)
        if step.kind == "call":
            read_candidates(step, replies)
        else:
            set_reply(step, read_into(step, read_messages, replies))
    elif completions := [item for item in numbered(own, "completion.").values() if any(map(_is_content, item))]:
        read_candidates(step, [_message(nested(item), "assistant") for item in completions])
    elif "completion" in own:
        read_gave(step, own["completion"])


def _is_content(name: str) -> bool:
    return name not in ("role", "finish_reason") and not name.startswith("content_filter")


def _listed(value: Any, step: Step) -> list[Any]:
    """Messages, as JSON text or as they are. Text that does not parse has met a limit on an attribute's length."""
    given = parsed(value)
    if given and isinstance(given, str):
        step.is_cut = True
    return [] if not given or isinstance(given, str) else given if isinstance(given, list) else [given]


def _message(fields: Mapping[str, Any], role: str) -> dict[str, Any]:
    """A message of the older forms, whose parts and tool calls may be JSON text. With content off, it has none."""
    calls = parsed(fields.get("tool_calls"))
    return {"role": role, **fields, "content": _parts_or_text(fields.get("content")), "tool_calls": calls}


def _parts_or_text(value: Any) -> Any:
    given = parsed(value)
    if isinstance(given, list) and given and all(isinstance(part, dict) for part in given):
        has_text = any(part.keys() == {"text"} or part.get("type") in ("text", "image_url") for part in given)
        return given if has_text or is_reply(given) else value
    return value


def _read_figures(own: Mapping[str, Any], step: Step) -> None:
    step.count(
        input_tokens=first(own, "usage.input_tokens", "usage.prompt_tokens"),
        output_tokens=first(own, "usage.output_tokens", "usage.completion_tokens"),
        cache_read_tokens=own.get("usage.cache_read.input_tokens"),
        cache_write_tokens=first(own, "usage.cache_write.input_tokens", "usage.cache_creation.input_tokens"),
    )
    if (cost := amount(first(own, "usage.cost", "cost.total_cost"))) is not None:
        step.cost_usd = cost
    if (seconds := amount(own.get("response.time_to_first_chunk"))) is not None:
        step.first_token_ms = seconds * 1000
    reasons = parsed(own.get("response.finish_reasons"))
    step.note(
        model=first(own, "response.model", "request.model"),
        session=own.get("conversation.id"),
        finish_reason=reasons[0] if isinstance(reasons, list) and reasons else None,
    )


def read_event(name: str, attributes: Mapping[str, Any], body: Mapping[str, Any], time: int, step: Step) -> None:
    """Fills a step from a log record or a span's event."""
    if not name.startswith("gen_ai.") or name in _EVENTS_WITHOUT_MESSAGES:
        return
    body = mapping(body.get("gen_ai.event.content")) or body
    step.kind = "call" if step.kind == "other" else step.kind
    if name in (DETAILS, "gen_ai.content.prompt", "gen_ai.content.completion"):
        read(attributes, step)
        if attributes.get("error.type") and not step.error:
            step.error = str(attributes["error.type"])
    elif name == "gen_ai.choice":
        if not body.get("index"):
            message = mapping(body.get("message")) or {"content": body.get("message")}
            others = {key: value for key, value in body.items() if key != "message"}
            set_reply(step, read_into(step, read_messages, [_message({**others, **message}, "assistant")]))
    elif name.endswith(".message"):
        messages = read_into(step, read_messages, [_message(body, name.split(".")[1])])
        step.events += [(time, message) for message in messages or ()]
    else:
        step.refuse(UnknownShape("event", {**body, "type": name}, ""))


def documents_in(value: Any) -> Documents | None:
    """The id and the text of each document that was retrieved, as far as they are given."""
    given = parsed(value)
    if isinstance(given, dict) and given.keys() & _LISTS_OF_DOCUMENTS:
        given = first(given, *_LISTS_OF_DOCUMENTS)
    if given is None or given == "":
        return None
    documents: Documents = []
    for item in given if isinstance(given, list) else [given]:
        fields = item if isinstance(item, dict) else {"content": item}
        id, text = first(fields, "id"), first(fields, "content", "text", "page_content", "pageContent")
        documents.append((None if id is None else as_text(id), None if text is None else as_text(text)))
    return documents
