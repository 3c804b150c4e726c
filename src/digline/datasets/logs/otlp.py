"""OpenTelemetry's spans and log records, from OTLP JSON or from a console exporter."""

import base64
import binascii
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from digline.datasets.logs import genai, langfuse, openinference
from digline.datasets.logs.steps import Log, first, mapping, nanoseconds

_HEX = re.compile(r"(?:0x)?([0-9a-fA-F]+)")
_USUAL_ATTRIBUTE_LIMIT = 128
_FAILED = (2, "2", "STATUS_CODE_ERROR", "ERROR")


def read(record: Mapping[str, Any], log: Log) -> bool:
    """Adds what the record says to the log. False if it is not OpenTelemetry's."""
    if record.keys() & {"resourceSpans", "resource_spans", "resourceLogs", "resource_logs"}:
        for span in _within(record, "resourceSpans", "scopeSpans", "spans"):
            _read_span(span, log)
        for event in _within(record, "resourceLogs", "scopeLogs", "logRecords"):
            _read_log_record(event, log)
    elif "attributes" in record and "body" in record:
        _read_log_record(record, log)
    elif "attributes" in record and record.keys() & {"context", "spanId", "span_id"}:
        _read_span(record, log)
    else:
        return bool(record.keys() & {"resourceMetrics", "resource_metrics"})
    return True


def _get(record: Mapping[str, Any], name: str) -> Any:
    """A field in protobuf's JSON spelling, or under the name that the protocol gives it."""
    if name in record:
        return record[name]
    return record.get(re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", name))


def _within(record: Mapping[str, Any], *names: str) -> Iterator[Mapping[str, Any]]:
    for item in _get(record, names[0]) or ():
        yield from _within(item, *names[1:]) if names[1:] else [item]


def _read_span(span: Mapping[str, Any], log: Log) -> None:
    ids = mapping(span.get("context")) or span
    step = log.step(_id(_get(ids, "traceId")), _id(_get(ids, "spanId")))
    step.parent = _id(_get(span, "parentSpanId") or span.get("parent_id"))
    step.start = nanoseconds(_get(span, "startTimeUnixNano") or span.get("start_time"))
    step.end = nanoseconds(_get(span, "endTimeUnixNano") or span.get("end_time"))
    attributes = _attributes(span.get("attributes"))
    status = mapping(span.get("status"))
    if first(status, "code", "status_code") in _FAILED or attributes.get("error.type"):
        step.error = str(first(status, "message", "description") or attributes.get("error.type") or "no reason given")
    # A console exporter does not say that attributes were dropped, but leaves exactly as many as the limit.
    is_full = bool(int(_get(span, "droppedAttributesCount") or 0)) or len(attributes) == _USUAL_ATTRIBUTE_LIMIT
    if "openinference.span.kind" in attributes:
        openinference.read(attributes, step, is_full)
    elif f"{langfuse.SPAN_PREFIX}type" in attributes:
        langfuse.read_span(attributes, str(span.get("name")), step)
    elif is_full and any(name.startswith("gen_ai.prompt.") for name in attributes):
        step.is_cut = True
    if any(name.startswith("gen_ai.") for name in attributes):
        genai.read(attributes, step)
    step.name = step.name or span.get("name")
    for event in span.get("events") or ():
        details = _attributes(event.get("attributes"))
        genai.read_event(str(event.get("name")), details, details, 0, step)


def _read_log_record(record: Mapping[str, Any], log: Log) -> None:
    attributes = _attributes(record.get("attributes"))
    name = str(_get(record, "eventName") or attributes.get("event.name"))
    if not name.startswith("gen_ai."):
        return
    trace, span = _id(_get(record, "traceId")), _id(_get(record, "spanId"))
    step = log.steps[-1] if not span and _awaits_a_reply(log) and name != genai.DETAILS else log.step(trace, span)
    body = record.get("body")
    body = mapping(_value(body) if isinstance(record.get("attributes"), list) or "traceId" in record else body)
    time = _get(record, "timeUnixNano") or _get(record, "observedTimeUnixNano")
    time = time or first(record, "timestamp", "observed_timestamp")
    genai.read_event(name, attributes, body, nanoseconds(time) or 0, step)


def _awaits_a_reply(log: Log) -> bool:
    """Without tracing, the records of one call have no id in common. They follow each other, up to its reply."""
    last = log.steps[-1] if log.steps else None
    return last is not None and not last.id and bool(last.events) and last.reply is None


def _id(given: Any) -> str:
    """An id in hex. A generic protobuf converter writes base64, and all zeros stand for none."""
    text = str(given or "")
    if found := _HEX.fullmatch(text):
        text = found[1].lower()
    elif len(text) in (12, 24):
        with suppress(binascii.Error):
            text = base64.b64decode(text, validate=True).hex()
    return text if text.strip("0") else ""


def _attributes(given: Any) -> dict[str, Any]:
    if isinstance(given, list):
        return {item["key"]: _value(item.get("value")) for item in given}
    return mapping(given)


def _value(given: Any) -> Any:
    """One of OTLP's typed values."""
    if not isinstance(given, dict):
        return given
    for kind, value in given.items():
        if kind in ("intValue", "int_value"):
            return int(value)
        if kind in ("arrayValue", "array_value"):
            return [_value(item) for item in value.get("values") or ()]
        if kind in ("kvlistValue", "kvlist_value"):
            return _attributes(value.get("values") or [])
        if kind.endswith(("Value", "_value")):
            return value
    return given or None
