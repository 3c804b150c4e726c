"""A small agent on the OpenAI SDK, traced by a real instrumentation: `traced_app.py INSTRUMENTATION URL FOLDER`.

It writes its spans and log records as OTLP JSON in `otlp/`, and as the console exporters print them in `console/`.
"""

import json
import sys
from contextlib import nullcontext, suppress
from pathlib import Path

import openai
from google.protobuf.json_format import MessageToDict
from opentelemetry.exporter.otlp.proto.common.log_encoder import encode_logs
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.logs import LoggerProvider
from opentelemetry.sdk.logs.export import InMemoryLogRecordExporter, SimpleLogRecordProcessor
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

TOOLS = [{"type": "function", "function": {"name": "find_order", "parameters": {"type": "object"}}}]


def answer(client, question):
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": question}]
    while True:
        reply = client.chat.completions.create(model="tiny-chat", messages=messages, tools=TOOLS).choices[0].message
        if not reply.tool_calls:
            return reply.content
        messages.append(reply.model_dump(exclude_none=True))
        messages += [{"role": "tool", "tool_call_id": call.id, "content": "Ships Friday"} for call in reply.tool_calls]


def main(instrumentation, url, folder):
    spans, tracers = InMemorySpanExporter(), TracerProvider()
    tracers.add_span_processor(SimpleSpanProcessor(spans))
    logs, loggers = InMemoryLogRecordExporter(), LoggerProvider()
    loggers.add_log_record_processor(SimpleLogRecordProcessor(logs))
    if instrumentation == "openinference":
        from openinference.instrumentation.openai import OpenAIInstrumentor
    else:
        from opentelemetry.instrumentation.openai_v2 import OpenAIInstrumentor
    OpenAIInstrumentor().instrument(tracer_provider=tracers, logger_provider=loggers)

    client = openai.OpenAI(base_url=url, api_key="none", max_retries=0)
    # The second question has no span around it, so each of its calls is a trace of its own.
    for question, has_span in [("Where is order 7?", True), ("Where is order 8?", False), ("Hi", True), ("Fail", True)]:
        span = tracers.get_tracer("shop").start_as_current_span("request") if has_span else nullcontext()
        with span, suppress(openai.APIError):
            answer(client, question)

    # This is more than the 128 attributes that a span keeps, where each message has attributes of its own.
    history = [{"role": role, "content": f"Turn {turn}"} for turn in range(50) for role in ("user", "assistant")]
    client.chat.completions.create(model="tiny-chat", messages=[*history, {"role": "user", "content": "Bye"}])

    files = {
        "otlp/spans.jsonl": [json.dumps(MessageToDict(encode_spans([span]))) for span in spans.get_finished_spans()],
        "otlp/logs.jsonl": [json.dumps(MessageToDict(encode_logs([log]))) for log in logs.get_finished_logs()],
        "console/all.json": [item.to_json() for item in (*logs.get_finished_logs(), *spans.get_finished_spans())],
    }
    for name, records in files.items():
        path = Path(folder, name)
        path.parent.mkdir(exist_ok=True)
        path.write_text("".join(f"{record}\n" for record in records))


if __name__ == "__main__":
    main(*sys.argv[1:])
