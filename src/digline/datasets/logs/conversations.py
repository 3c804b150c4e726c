"""`load_conversations`: each exchange in an application's logs as a case, with its logged reply as `recorded`."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from math import fsum
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from digline.core import Case, InputError, Response, ToolCall
from digline.core.messages import stop_of
from digline.core.values import (
    NO_REPLY,
    Message,
    calls_beyond,
    digest,
    last_turn_start,
    read_arguments,
    response_of,
    text_in,
    tool_calls_in,
    without_reasoning,
)
from digline.datasets.logs.exchanges import Exchange, exchanges_of, has_text, is_captured
from digline.datasets.logs.files import read_log
from digline.datasets.logs.steps import Documents, Messages, Step

_TURN_CONTENT_ON = (
    "With OpenTelemetry, set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY and "
    "OTEL_SEMCONV_STABILITY_OPT_IN=gen_ai_latest_experimental. Older instrumentation takes `true` for the first and "
    "writes the messages as log records: load that file together with the spans. With OpenInference, unset "
    "OPENINFERENCE_HIDE_INPUTS, OPENINFERENCE_HIDE_OUTPUTS and their kin. With Langfuse's API, add `io` to `fields`."
)
_NOT_CAPTURED = "The content of the call was not captured in the log."
_CUT = (
    "The log holds only a part of this call's content. "
    "Raise OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT and OTEL_ATTRIBUTE_COUNT_LIMIT where the log is made."
)
_DIGEST_LENGTH = 12
_AROUND_A_TOOLS_NAME = re.compile(
    r"^(?:(?:running|execute|executing)[ _])?(?:tool|function|tools/call)[:. ]+|\.tool$", re.I
)


def load_conversations(
    path: str | PathLike[str] | Iterable[str | PathLike[str]],
    *more: str | PathLike[str],
    per: Literal["answer", "trace"] = "answer",
) -> list[Case]:
    """Logged traffic as cases, in the order of time. Grade them with the target `digline.run.recorded`.

    A case's `messages` are the conversation up to the user's last message, whose text is also `vars["question"]`.
    Its `recorded` holds the reply, with the tool calls, transcript, context, latency and cost that the log gives.
    A call that failed is a failed case. One that was cut short, or is in no known form, is an error when it is graded.
    One whose content was not logged is suspended, unless that goes for most of the log.

    Args:
        path: A file, a folder or a list of them: OpenAI chat and batch files, OpenTelemetry GenAI or OpenInference
            spans and log records as JSON, or Langfuse observations. Records are joined across the files.
        more: Further files or folders.
        per: `"answer"` gives a case for each reply of a model, together with the tool calls that led to it.
            `"trace"` gives one for each trace, with the application's final reply and the cost of all its calls.

    Raises:
        InputError: A record cannot be read, or the log holds no content.
    """
    if per not in ("answer", "trace"):
        raise InputError(f"load_conversations takes per='answer' or per='trace', got {per!r}.")
    given = [path] if isinstance(path, str | PathLike) else list(path)
    paths = [Path(item) for item in (*given, *more)]
    if not paths:
        raise InputError("load_conversations was given no file. Check the folder or the pattern that you listed.")
    cases = list(_cases(exchanges_of(read_log(paths), per_trace=per == "trace")))
    named = str(paths[0]) if len(paths) == 1 else f"{paths[0]} and the other files"
    if not cases:
        raise InputError(f"{named}: holds no call of a model. Check that the model's SDK is instrumented.")
    answered = [case for case in cases if case.recorded and case.recorded.metadata.get("stop") != "failed"]
    uncaptured = sum(case.suspended is not None for case in cases)
    is_whole = (case.messages and not case.suspended and case.metadata.get(NO_REPLY) != _CUT for case in cases)
    if not answered and not any(is_whole):
        if all(case.recorded for case in cases):
            raise InputError(f"{named}: holds only failed calls, without their requests. Load those files with it.")
        reason = next(case.suspended or case.metadata[NO_REPLY] for case in cases if not case.recorded)
        advice = f" {_TURN_CONTENT_ON}" if uncaptured else ""
        raise InputError(f"{named}: no call has content that can be graded. {reason}{advice}")
    if uncaptured > len(cases) / 2:  # The few that have content cannot speak for the log.
        cases = [
            replace(case, suspended=None, metadata={NO_REPLY: case.suspended}) if case.suspended else case
            for case in cases
        ]
    if unasked := sum(not case.messages for case in answered):
        logging.getLogger("digline").warning(
            f"{named}: {unasked:,} of the {len(cases):,} replies come without their prompts, so a judge will see no "
            "question. Load a batch's input file with its output, or have the inputs logged."
        )
    return cases


def _cases(exchanges: Sequence[Exchange]) -> Iterator[Case]:
    taken: set[str] = set()
    times: Counter[str] = Counter()
    for exchange in exchanges:
        asked = _asked(exchange.last)
        stem = id = exchange.last.id or f"chat-{digest(asked)[:_DIGEST_LENGTH]}"
        while id in taken:
            times[stem] += 1
            id = f"{stem}-{times[stem] + 1}"
        taken.add(id)
        yield _case(id, asked, exchange)


def _asked(step: Step) -> Sequence[Message]:
    """The conversation up to the user's last message."""
    sent = without_reasoning(step.sent or []) if has_text(step.sent) else []
    return sent[: last_turn_start(sent)] or sent


def _case(id: str, asked: Sequence[Message], exchange: Exchange) -> Case:
    variables = {"question": text_in(asked[-1])} if last_turn_start(asked) else {}
    last = exchange.last
    try:
        _check_whole(exchange)
        if last.error or is_captured(last):
            return Case(id, variables, messages=asked, recorded=_response(exchange))
        if asked and not last.trace:
            raise ValueError("The log holds no reply to this request. Load a batch's output with its input.")
    except ValueError as error:
        return Case(id, variables, messages=asked, metadata={NO_REPLY: str(error)})
    return Case(id, variables, messages=asked, suspended=_NOT_CAPTURED)


def _check_whole(exchange: Exchange) -> None:
    """Raises `ValueError` if some of an exchange could not be read. A failure needs no more evidence."""
    if exchange.last.error:
        return
    if any(step.is_cut for step in (exchange.last, *exchange.retrievals)):
        raise ValueError(_CUT)
    for step in (*exchange.steps, *exchange.tools):
        if step.unread:
            raise ValueError(step.unread)
        if step.is_cut and not step.reply and not step.error:
            raise ValueError(_CUT)


def _response(exchange: Exchange) -> Response:
    last = exchange.last
    metadata = {**last.metadata, **({"trace_id": last.trace} if last.trace else {})}
    reply = [dict(message) for message in last.reply or ()]
    final: dict[str, Any] = next((message for message in reversed(reply) if message["role"] == "assistant"), {})
    reasons = [reason for reason in (metadata.get("finish_reason"), final.get("finish_reason")) if reason]
    if reasons and not last.error:
        metadata["finish_reason"] = final["finish_reason"] = max(reasons, key=lambda reason: stop_of(reason) != "end")
    if last.error or stop_of(final.get("finish_reason")) == "failed":
        failure = {"stop": "failed", "error": last.error or "The reply says that it failed before its end."}
        return Response("", metadata=metadata | failure)
    if not final:
        raise ValueError("The logged reply has no message of the assistant's.")
    messages = [*(last.sent if last.sent and has_text(last.sent) else ()), *reply]
    documents = _documents(exchange.retrievals)
    texts, ids = [text for _, text in documents if text is not None], [id for id, _ in documents if id is not None]
    found_nothing = not documents and any(step.documents is not None for step in exchange.retrievals)
    models = [step for step in exchange.steps if step.kind == "call" and not step.error]
    shows_calls = last.shows_calls or (models and all(is_captured(step) and step.shows_calls for step in models))
    return response_of(
        messages,
        cost_usd=_total_cost(exchange.counted),
        latency_ms=_latency_ms(exchange),
        usage=dict(sum((Counter(step.usage) for step in exchange.counted), Counter[str]())) or None,
        metadata=metadata,
        context=list(dict.fromkeys(texts)) if texts or found_nothing else None,
        sources=ids if len(ids) == len(documents) and (ids or found_nothing) else None,
        tool_calls=_tool_calls(exchange, messages) or ([] if shows_calls else None),
        first_token_ms=last.first_token_ms if len(exchange.steps) == 1 else None,
    )


def _documents(retrievals: Sequence[Step]) -> Documents:
    """What was retrieved, in order. A reranker's choice replaces its candidates or, if it names none, all before it."""
    found: Documents = []
    for step in retrievals:
        if step.candidates is not None and step.documents is not None:
            texts = {text for _, text in step.candidates if text}
            found = [item for item in found if step.candidates and item not in step.candidates and item[1] not in texts]
        earlier = set(found)
        found += [document for document in step.documents or () if document not in earlier]
    return found


def _total_cost(calls: Sequence[Step]) -> float | None:
    costs = [call.cost_usd for call in calls if call.cost_usd is not None]
    return fsum(costs) if costs and len(costs) == len(calls) else None


def _latency_ms(exchange: Exchange) -> float | None:
    starts, end = [step.start for step in exchange.steps if step.start is not None], exchange.last.end
    if end is None or len(starts) < len(exchange.steps) or end < min(starts):
        return None
    return (end - min(starts)) / 1e6


def _tool_calls(exchange: Exchange, transcript: Messages) -> list[ToolCall]:
    """Those in the messages, completed by the tools' own spans. A tool that only has a span is added after them."""
    calls = list(tool_calls_in(transcript))
    this_turn = len(tool_calls_in(transcript[: last_turn_start(transcript)]))
    # The last call's messages may not show every tool that earlier calls asked for.
    calls += calls_beyond((call for step in exchange.steps[:-1] for call in tool_calls_in(step.reply or [])), calls)
    unmatched = list(range(this_turn, len(calls)))
    for step in exchange.tools:
        if not isinstance(name := step.name, str) or not name.strip():
            raise ValueError(f"{step.place}: The use of a tool is logged without the tool's name.")
        if not any(call.name == name for call in calls):
            name = _AROUND_A_TOOLS_NAME.sub("", name) or name
        arguments = read_arguments(step.arguments)
        named = [at for at in unmatched if calls[at].name == name]
        at = next((at for at in named if calls[at].arguments == arguments), named[0] if named else None)
        if at is None:
            calls.append(ToolCall(name, arguments, step.result, step.error))
            continue
        unmatched.remove(at)
        if step.error:
            calls[at] = replace(calls[at], result=None, error=step.error)
        elif calls[at].result is None and calls[at].error is None:
            calls[at] = replace(calls[at], result=step.result)
    return calls
