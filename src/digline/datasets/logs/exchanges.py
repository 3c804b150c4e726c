"""From a log's steps to its exchanges: each is what was asked, and everything that was done to answer it."""

from bisect import bisect_left
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from digline.core.values import digest, last_turn_start, text_in, tool_calls_in
from digline.datasets.logs.steps import Log, Messages, Step, parsed

_MOST_CANDIDATES = 1000


@dataclass(slots=True, eq=False)
class Exchange:
    """One case's worth of a log.

    Attributes:
        steps: The calls that it took, in order. The last holds the conversation and the reply.
        counted: The calls whose cost and tokens are its own.
        tools: The uses of tools that were logged as steps of their own.
        retrievals: The retrievals that led up to it.
    """

    steps: list[Step]
    counted: list[Step]
    tools: list[Step] = field(default_factory=list)
    retrievals: list[Step] = field(default_factory=list)

    @property
    def last(self) -> Step:
        return self.steps[-1]

    @property
    def start(self) -> int:
        return self.steps[0].start or 0

    @property
    def end(self) -> int:
        return self.last.end or self.last.start or 0


def has_text(messages: Messages | None) -> bool:
    return any(message.get("content") for message in messages or ())


def is_captured(step: Step) -> bool:
    """Whether the log holds its reply. With content turned off, a log may still name the tools that were called."""
    return step.reply is not None and (has_text(step.reply) or has_text(step.sent))


def exchanges_of(log: Log, per_trace: bool) -> list[Exchange]:
    """A log's exchanges, in the order of time or else of the file. With `per_trace`, each trace gives one."""
    traces: dict[str, list[Step]] = {}
    for step in log.steps:
        if step.sent is None and step.events:
            step.sent = [message for _, message in sorted(step.events, key=lambda event: event[0])]
        traces.setdefault(step.trace, []).append(step)
    calls = sorted(_without_doubles(log), key=lambda step: step.start or 0)
    by_trace: dict[str, list[Exchange]] = {}
    for exchange in _joined(calls):
        by_trace.setdefault(exchange.last.trace, []).append(exchange)
    found = by_trace.pop("", []) + [Exchange([step], []) for step in _of_kind("unknown", traces.get("", []))]
    for trace, steps in traces.items():
        if trace:
            exchanges = _of_trace(by_trace.get(trace, []), steps, log, per_trace)
            unknown = _of_kind("unknown", steps)
            for exchange in exchanges:
                exchange.tools += unknown  # Any of them may be the use of a tool.
            found += exchanges or [Exchange([step], []) for step in unknown]
    return sorted(found, key=lambda exchange: exchange.start)


def _without_doubles(log: Log) -> list[Step]:
    """Each call of a model once. A framework, an SDK and a server may each record it, one span inside the other."""
    calls = dict.fromkeys(step for step in log.steps if step.kind == "call")
    for inner in list(calls):
        above = (log.find(inner.trace, id) for id in log.ancestors(inner))
        outer = next((step for step in above if step is not None and step.kind == "call"), None)
        if outer is None:
            continue
        if is_captured(inner) and not is_captured(outer) and not outer.error:
            kept, dropped = inner, outer
        elif not is_captured(inner) or _said(inner) == _said(outer):
            kept, dropped = outer, inner
            kept.unread = kept.unread or dropped.unread
        else:
            continue
        calls.pop(dropped, None)
        kept.metadata = dropped.metadata | kept.metadata
        kept.usage = kept.usage or dropped.usage
        kept.cost_usd = dropped.cost_usd if kept.cost_usd is None else kept.cost_usd
    return list(calls)


def _said(step: Step) -> list[str]:
    """The words of its reply, and the tools that it names."""
    reply = step.reply or []
    return [*map(text_in, reply), *(call.name for call in tool_calls_in(reply))]


def _joined(calls: Sequence[Step]) -> list[Exchange]:
    """A call that sends back the results of tools, or that repeats a failed one, continues that one's exchange."""
    exchanges = []
    waiting: dict[Hashable, list[Exchange]] = {}
    asking: dict[str, list[Exchange]] = {}
    for call in calls:
        # A call with no span around it is a trace of its own, and may continue any other such call.
        neighbours = asking.setdefault(call.trace if call.parent else "", [])
        exchange = _continued(call, waiting) if call.trace else None
        if exchange is None and (call.is_cut or (call.unread and call.trace and not call.sent)):
            exchange = _latest_waiting(neighbours, waiting)
        if exchange is None:
            exchange = Exchange([], [])
            exchanges.append(exchange)
        elif not last_turn_start(call.sent or []) and not exchange.last.error:
            # The server kept the conversation, and was sent only the results.
            results = [message for message in call.sent or () if message["role"] != "system"]
            call.sent = [*(exchange.last.sent or ()), *(exchange.last.reply or ()), *results]
        exchange.steps.append(call)
        if not call.error:
            exchange.counted.append(call)
        if call.error and has_text(call.sent):
            waiting.setdefault((call.trace, digest(call.sent)), []).append(exchange)
        elif call.trace and is_captured(call) and (asked := _calls_asked(call.reply or [])):
            waiting.setdefault(asked, []).append(exchange)
            neighbours.append(exchange)
    return exchanges


def _latest_waiting(asking: list[Exchange], waiting: dict[Hashable, list[Exchange]]) -> Exchange | None:
    """The latest of these that still waits for its tools' results.

    A loop's later calls are the longest, and the first to be cut. They no longer show what they continue, and the
    request for a tool before them must not be graded as if it were the answer.
    """
    while asking:
        exchange = asking.pop()
        candidates = waiting.get(_calls_asked(exchange.last.reply or []), [])
        if exchange in candidates[-_MOST_CANDIDATES:]:
            candidates.remove(exchange)
            return exchange
    return None


def _continued(call: Step, waiting: dict[Hashable, list[Exchange]]) -> Exchange | None:
    sent = call.sent or []
    if waiting and (failed := waiting.get((call.trace, digest(sent)))):
        return failed.pop()
    turn = sent[last_turn_start(sent) :]
    answered = _calls_asked(turn) or frozenset(str(item["tool_call_id"]) for item in turn if item["role"] == "tool")
    candidates = waiting.get(answered, [])
    # Some servers give every call the same id, so the question must match too. A call with no span around it is a
    # trace of its own.
    fitting = [
        exchange
        for exchange in candidates[-_MOST_CANDIDATES:]
        if _question(sent) in (None, _question(exchange.last.sent or []))
        and (exchange.last.trace == call.trace or not (call.parent and exchange.last.parent))
    ]
    if not fitting:
        return None
    chosen = next((exchange for exchange in fitting if exchange.last.trace == call.trace), fitting[-1])
    candidates.remove(chosen)
    return chosen


def _calls_asked(messages: Messages) -> frozenset[str]:
    """The ids, or else the names, of the last tool calls in the messages."""
    calls = next((message["tool_calls"] for message in reversed(messages) if message.get("tool_calls")), ())
    return frozenset(str(call["id"] or call["function"]["name"]) for call in calls)


def _question(messages: Messages) -> str | None:
    start = last_turn_start(messages)
    return text_in(messages[start - 1]) if start else None


def _of_trace(exchanges: list[Exchange], steps: Sequence[Step], log: Log, per_trace: bool) -> list[Exchange]:
    """A trace's exchanges, with its tools and retrievals. The application's own spans stand in for missing calls."""
    calls = [call for exchange in exchanges for call in exchange.counted]
    applications = list(_outermost_applications(steps, log))
    _share_finish_reasons(steps)
    if per_trace and (applications or exchanges):
        last = max(exchanges, key=lambda exchange: exchange.end, default=None)
        whole = Exchange([*(step for item in exchanges if item is not last for step in item.steps)], calls)
        whole.steps += last.steps if last else ()
        if applications:
            application = max(reversed(applications), key=lambda step: step.end or 0)
            if last:
                _complete(application, last.last)
            whole.steps.append(application)
        whole.tools, whole.retrievals = _of_kind("tool", steps), _of_kind("retrieval", steps)
        return [whole]
    if applications and all(item.last.is_cut or not _has_an_outcome(item.last) for item in exchanges):
        exchanges = [
            Exchange([step], [call for call in calls if step.id in log.ancestors(call)] or [step])
            for step in applications
        ]
    if exchanges:
        _share_out(exchanges, steps, log)
    return exchanges


def _complete(application: Step, call: Step) -> None:
    """Adds what only the last call of a model shows: why it stopped, and the loop that led to the answer."""
    sent, reply = call.sent or [], call.reply or []
    if application.data is not None and reply and parsed(text_in(reply[-1])) == application.data:
        application.reply, application.unread = reply[-1:], None  # It passes on a structured answer.
    if reason := call.metadata.get("finish_reason") or (reply and reply[-1].get("finish_reason")):
        application.note(finish_reason=reason)
    if application.reply and len(application.reply) == 1 and not tool_calls_in(application.reply):
        loop = sent[last_turn_start(sent) :] if last_turn_start(sent) else []
        application.reply = [*loop, *application.reply]


def _share_finish_reasons(steps: Sequence[Step]) -> None:
    """A graph's state may say why a reply ended where the record of the call that wrote it does not."""
    states = [message for step in steps if step.kind == "application" for message in step.reply or ()]
    reasons = {text_in(message): message["finish_reason"] for message in states if "finish_reason" in message}
    for step in steps if reasons else ():
        if step.kind == "call" and step.reply and (said := text_in(step.reply[-1])):
            step.note(finish_reason=step.metadata.get("finish_reason") or reasons.get(said))


def _has_an_outcome(step: Step) -> bool:
    return is_captured(step) or bool(step.error or step.unread or step.is_cut)


def _outermost_applications(steps: Sequence[Step], log: Log) -> Iterator[Step]:
    answered = {step.id: step for step in steps if step.kind == "application" and step.sent and _has_an_outcome(step)}
    return (step for step in answered.values() if answered.keys().isdisjoint(log.ancestors(step)))


def _of_kind(kind: str, steps: Sequence[Step]) -> list[Step]:
    return sorted((step for step in steps if step.kind == kind), key=lambda step: step.start or 0)


def _share_out(exchanges: Sequence[Exchange], steps: Sequence[Step], log: Log) -> None:
    """Gives each tool and retrieval to the exchanges that are nearest to it in the tree of spans.

    Among those, it belongs to the first that ends after it began. Later ones that have no retrieval of their own share
    it, since a call that grades or rewrites the passages may come before the one that answers from them.
    """
    below: dict[str, list[Exchange]] = {}
    for exchange in sorted(exchanges, key=lambda exchange: exchange.end):
        for id in (exchange.last.id, *log.ancestors(exchange.last), ""):
            below.setdefault(id, []).append(exchange)
    retrieving: dict[str, None] = {}
    for step in [*_of_kind("tool", steps), *_of_kind("retrieval", steps)]:
        nearest = next(id for id in (*log.ancestors(step), "") if id in below)
        near = below[nearest]
        at = bisect_left(near, step.start or 0, key=lambda exchange: exchange.end)
        if step.kind == "tool":
            near[min(at, len(near) - 1)].tools.append(step)
        elif at < len(near):
            near[at].retrievals.append(step)
            retrieving[nearest] = None
    for id in retrieving:
        for earlier, later in pairwise(below[id]):
            later.retrievals = later.retrievals or earlier.retrievals
