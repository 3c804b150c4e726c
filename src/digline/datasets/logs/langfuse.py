"""Langfuse's observations and traces, as its storage export, its API and its SDK's spans spell them."""

from collections.abc import Mapping
from typing import Any

from digline.core.messages import UnknownShape
from digline.datasets.formats.names import folded
from digline.datasets.logs.content import arguments_in, read_gave, read_sent
from digline.datasets.logs.genai import documents_in
from digline.datasets.logs.steps import Kind, Log, Step, amount, first, mapping, nanoseconds

_KINDS: dict[str, Kind] = {
    "GENERATION": "call",
    "TOOL": "tool",
    "RETRIEVER": "retrieval",
    **dict.fromkeys(("SPAN", "CHAIN", "AGENT"), "application"),
    **dict.fromkeys(("EVENT", "EMBEDDING", "EVALUATOR", "GUARDRAIL"), "other"),
}
SPAN_PREFIX = "langfuse.observation."


def read(record: Mapping[str, Any], log: Log) -> bool:
    """Adds what the record says to the log. False if it is not Langfuse's."""
    fields = {name.replace("_", "").lower(): value for name, value in record.items()}
    if "traceid" in fields and "type" in fields:
        step = log.step(str(fields["traceid"] or ""), str(fields.get("id") or ""))
        step.parent = str(fields.get("parentobservationid") or "")
        _read_times(fields, step)
        _read_content(fields, step)
    elif {"id", "projectid", "timestamp", "input", "output"} <= fields.keys():
        _read_trace(fields, log)
    elif isinstance(trace := record.get("trace"), dict) and "observations" in record:  # The download of one trace.
        return read({"projectId": "", "timestamp": None, "input": None, "output": None, **trace, **record}, log)
    else:
        return False
    return True


def _read_trace(fields: Mapping[str, Any], log: Log) -> None:
    step = log.step(str(fields["id"]), str(fields["id"]))
    step.kind = "application"
    read_sent(step, fields["input"])
    read_gave(step, fields["output"])
    _read_times({"starttime": fields["timestamp"], **fields}, step)
    for observation in fields.get("observations") or ():
        if isinstance(observation, dict) and not read({"traceId": step.trace, **observation}, log):
            raise UnknownShape("observation", observation, "Give it a `type`.")


def read_span(attributes: Mapping[str, Any], name: str, step: Step) -> None:
    """Fills a step from a span of Langfuse's SDK, whose attributes are an observation's fields."""
    own = {key.removeprefix(SPAN_PREFIX).replace("_", "").replace(".", ""): value for key, value in attributes.items()}
    _read_content({"name": name, "model": own.get("modelname"), **own}, step)


def _read_content(fields: Mapping[str, Any], step: Step) -> None:
    step.kind = _KINDS.get(folded(str(fields["type"])).upper(), "unknown")
    if str(fields.get("level")).upper() == "ERROR":
        step.error = str(fields.get("statusmessage") or "no reason given")
    given, gave = first(fields, "input"), first(fields, "output")
    if step.kind == "tool":
        step.name, step.arguments, step.result = fields.get("name"), arguments_in(given), gave
    elif step.kind == "retrieval":
        step.documents = documents_in(gave)
    elif step.kind == "unknown":
        step.refuse(UnknownShape("observation", {"type": fields["type"], "input": given, "output": gave}, ""))
    elif step.kind != "other":
        read_sent(step, given)
        read_gave(step, gave, [given, fields.get("modelparameters")])
    if step.kind == "call":
        _read_figures(fields, step)


def _read_times(fields: Mapping[str, Any], step: Step) -> None:
    step.start, step.end = nanoseconds(fields.get("starttime")), nanoseconds(fields.get("endtime"))
    if step.start and not step.end and (seconds := amount(fields.get("latency"))):
        step.end = step.start + round(seconds * 1e9)
    if step.start and (began := nanoseconds(fields.get("completionstarttime"))):
        step.first_token_ms = amount((began - step.start) / 1e6)


def _read_figures(fields: Mapping[str, Any], step: Step) -> None:
    usage = mapping(first(fields, "usagedetails", "usage"))
    step.count(
        input_tokens=_tokens(usage, "input", "prompt_tokens"),
        output_tokens=_tokens(usage, "output", "completion_tokens"),
        cache_read_tokens=first(usage, "input_cached_tokens", "input_cache_read", "cache_read_input_tokens"),
        cache_write_tokens=first(usage, "input_cache_creation", "cache_creation_input_tokens"),
    )
    details = mapping(fields.get("costdetails"))
    cost = amount(first({**fields, "total": details.get("total")}, "totalcost", "calculatedtotalcost", "total"))
    # A total of 0 with no details may only mean that the model has no price there.
    step.cost_usd = cost if cost or details else None
    step.note(model=first(fields, "providedmodelname", "model"), session=fields.get("sessionid"))
    # Langfuse's own integrations log no finish reason, but a reply that used all its tokens was cut.
    limit = first(mapping(fields.get("modelparameters")), "max_completion_tokens", "max_output_tokens", "max_tokens")
    is_full = str(limit).isdecimal() and 0 < int(limit) <= step.usage.get("output_tokens", 0)
    step.note(finish_reason="length" if is_full else None)
    step.note(finish_reason=first(mapping(fields.get("metadata")), "finish_reason", "stop_reason"))


def _tokens(usage: Mapping[str, Any], side: str, whole: str) -> float | None:
    """Langfuse counts each token in one bucket, such as `input` or `input_cached_tokens`."""
    if whole in usage:
        return amount(usage[whole])
    buckets = [count for name, count in usage.items() if side in name.split("_") and not isinstance(count, dict)]
    counts = [count for count in map(amount, buckets) if count is not None]
    return sum(counts) if counts else None
