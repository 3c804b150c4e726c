"""What a target gives back."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any

from digline.core.messages import is_cut, is_reply, read_messages, read_reply, stop_of
from digline.core.messages.reasoning import split_reasoning
from digline.core.values.decision import Answer
from digline.core.values.json_data import as_text, paragraphs, plain
from digline.core.values.messages import (
    Message,
    ToolCall,
    calls_beyond,
    checked_messages,
    last_turn_start,
    text_in,
    tool_calls_in,
)
from digline.core.values.validation import amount, ids, is_mapping, is_number, texts

_NO_ANSWER = {
    "filtered": "A content filter refused the reply, or cut it short.",
    "failed": "The reply says that it failed before its end.",
}
_ENDS_IN_A_RESULT = (
    "The messages end in a tool's result, with no reply after it. If that is the answer, add it as the assistant's."
)
_GRAPH_STATE = {"messages", "structured_response", "__interrupt__"}


@dataclass(frozen=True, slots=True)
class Response:
    """A target's answer, such as `Response("30 days.", context=passages, cost_usd=0.002)`.

    Whatever is not known is `None`, never 0 or empty.

    Attributes:
        output: The answer that is graded: text, or a mapping.
        input: What a judge is shown as the question. By default, what the case asks.
        cost_usd: What the answer cost, in dollars.
        latency_ms: How long it took. It is measured for you.
        usage: Token counts, by name.
        metadata: Anything of yours.
        context: The passages that a retriever found. They replace the case's `context`.
        decision: The answer to a closed question.
        sources: The ids of what was retrieved, best first.
        tool_calls: Every tool call of the conversation, in order. Empty if none was made, and `None` if the
            target does not report them. By default, those in `transcript`.
        transcript: Every message of the conversation, in the form of OpenAI's chat API.
        reasoning: What a model thought before it answered. No check sees it.
        first_token_ms: How long a streamed answer took to begin.
        turns: Each turn's own response, when a conversation had several.
        system: The system prompt, for reports to show. No check sees it, and redaction always removes it.
    """

    output: str | Mapping[str, Any]
    input: str | None = None
    cost_usd: float | None = None
    latency_ms: float | None = None
    usage: Mapping[str, Any] | None = None
    metadata: Mapping[str, Any] = field(default_factory=dict)
    context: Sequence[str] | None = None
    decision: Answer | None = None
    _: KW_ONLY
    sources: Sequence[str] | None = None
    tool_calls: Sequence[ToolCall] | None = None
    transcript: Sequence[Message] | None = None
    reasoning: str | None = None
    first_token_ms: float | None = None
    turns: "Sequence[Response]" = ()
    system: str | None = None

    def __post_init__(self) -> None:
        put = object.__setattr__
        if not isinstance(self.output, (str, Mapping)):
            problem = f"A target must give text, a mapping or a Response, got {type(self.output).__name__}."
            if isinstance(self.output, (list, tuple)):
                problem += " For an agent's messages, return Response.from_messages(messages)."
            raise TypeError(problem)
        if not is_mapping(self.metadata) or not (self.usage is None or is_mapping(self.usage)):
            raise TypeError("A response's metadata and usage must be mappings.")
        if self.decision is not None and not isinstance(self.decision, Answer):
            raise TypeError(f"A response's decision must be an Answer, got {type(self.decision).__name__}.")
        for name in ("input", "reasoning", "system"):
            if getattr(self, name) is not None:
                put(self, name, as_text(getattr(self, name)))
        for name in ("cost_usd", "latency_ms", "first_token_ms"):
            if getattr(self, name) is not None:
                put(self, name, amount(getattr(self, name), name))
        if self.context is not None:
            put(self, "context", texts(self.context, "context"))
        if self.sources is not None:
            put(self, "sources", ids(self.sources, "sources"))
        self._check_conversation()

    def _check_conversation(self) -> None:
        put = object.__setattr__
        if self.transcript is not None:
            put(self, "transcript", checked_messages(self.transcript, "a transcript's messages"))
        if self.tool_calls is not None:
            put(self, "tool_calls", _all_of(ToolCall, self.tool_calls, "tool_calls"))
        elif self.transcript is not None:
            put(self, "tool_calls", tool_calls_in(self.transcript) or None)
        put(self, "turns", _all_of(Response, self.turns, "turns"))

    @classmethod
    def from_messages(cls, messages: Any, **fields: Any) -> "Response":
        """An agent's conversation as a response: its last reply is the output, with every tool call and result.

        Args:
            messages: A list of messages, a provider's reply, or a LangGraph state, as mappings or as an SDK's objects.
                They may be in the form of OpenAI's chat or Responses API, Anthropic, Gemini, Bedrock, LangChain or
                OpenTelemetry's GenAI conventions.
            fields: Any other fields of a `Response`, such as `cost_usd`.

        Raises:
            ValueError: A role or a part is in no known form, or the messages end in no answer.
        """
        is_one = isinstance(messages, str | Mapping) or hasattr(messages, "model_dump")
        read = read_reply(plain(messages if is_one else list(messages)))
        response = response_of(read, **fields)
        if "stop" not in response.metadata and any(is_cut(message.get("finish_reason")) for message in read):
            return replace(response, metadata={**response.metadata, "stop": "length"})  # Checks read earlier turns too.
        return response


def response_of(messages: Sequence[Message], **fields: Any) -> Response:
    """`Response.from_messages`, for messages that `digline.core.messages` has already read."""
    start = last_turn_start(messages)
    replies = [at for at in range(start, len(messages)) if messages[at]["role"] == "assistant"]
    if not replies:
        raise ValueError("The messages have no reply by the assistant after the user's last message.")
    transcript = without_reasoning(messages)
    final, stop = transcript[replies[-1]], stop_of(messages[replies[-1]].get("finish_reason"))
    output = text_in(final).strip()
    reasoning = paragraphs(*(_reasoning_in(messages[at]) for at in replies))
    if stop in _NO_ANSWER:
        raise ValueError(_NO_ANSWER[stop])
    if not output and not final.get("tool_calls") and stop != "length":
        if stop == "refusal":
            raise ValueError("The model refused to answer.")
        if _reasoning_in(messages[replies[-1]]) and len(replies) == 1:
            raise ValueError("The reply ends in its reasoning, with no answer after it.")
    if messages[-1]["role"] == "tool":
        fields["metadata"] = {**fields.get("metadata", {}), "stop": "error", "error": _ENDS_IN_A_RESULT}
    elif stop != "end":
        fields["metadata"] = {**fields.get("metadata", {}), "stop": stop}
    fields = {"tool_calls": tool_calls_in(transcript), "reasoning": reasoning or None, **fields}
    if _results_in(messages[start:]) > len(fields["tool_calls"] or ()) - _answered_in(messages[:start]):
        raise ValueError("The messages have a tool's result without the call that it answers. Give all of them.")
    return Response(output, transcript=transcript, **fields)


def _results_in(messages: Sequence[Message]) -> int:
    return sum(message["role"] == "tool" for message in messages)


def _answered_in(history: Sequence[Message]) -> int:
    """How many of its calls have their results. A history that was trimmed may begin with a result alone."""
    return min(_results_in(history), len(tool_calls_in(history)))


def without_reasoning(messages: Sequence[Message]) -> list[Message]:
    """Messages that were read, as a transcript holds them: with what was said and done, and no more."""
    kept = []
    for message in messages:
        if message["role"] == "assistant":
            message = {key: value for key, value in message.items() if key not in ("reasoning", "finish_reason")}
            if isinstance(message["content"], str):
                message["content"] = split_reasoning(message["content"])[0] or ""
        kept.append(message)
    return kept


def _reasoning_in(message: Message) -> str:
    return paragraphs(message.get("reasoning"), split_reasoning(text_in(message))[1])


def _all_of(kind: type, items: Iterable[Any], name: str) -> tuple[Any, ...]:
    items = tuple(items)
    for item in items:
        if not isinstance(item, kind):
            raise TypeError(f"A response's {name} must hold {kind.__name__} objects, got {type(item).__name__}.")
    return items


Reply = Response | str | Mapping[str, Any]


def total(figures: Sequence[float | None]) -> float | None:
    """The sum of several replies' costs or times, which is unknown if any of them is."""
    return None if None in figures else sum(figure or 0.0 for figure in figures)


def total_usage(usages: Sequence[Mapping[str, Any] | None]) -> Mapping[str, Any] | None:
    """Several replies' token counts added up by name, nested ones too. Of any other value, the last is kept."""
    totals: dict[str, Any] = {}
    for usage in usages:
        for name, used in (usage or {}).items():
            so_far = totals.get(name)
            if is_number(used) and is_number(so_far):
                totals[name] = so_far + used
            elif isinstance(used, Mapping) and isinstance(so_far, Mapping):
                totals[name] = total_usage([so_far, used])
            elif used is not None or so_far is None:
                totals[name] = used
    return totals or None


def as_response(reply: Reply) -> Response:
    """What a target returned, as a `Response`. Raises `ValueError` for a transcript in no known form."""
    if isinstance(reply, Mapping) and reply.keys() <= _GRAPH_STATE and is_reply(plain(reply.get("messages"))):
        return Response.from_messages(reply)
    if not isinstance(reply, Response):
        return Response(reply)
    if not reply.transcript:
        return reply
    transcript = without_reasoning(read_messages(list(reply.transcript)))
    as_given = tool_calls_in(reply.transcript)
    has_own_calls = not as_given or reply.tool_calls != as_given
    if has_own_calls and not calls_beyond(tool_calls_in(transcript), as_given):
        return replace(reply, transcript=transcript)
    further = calls_beyond(reply.tool_calls or (), tool_calls_in(transcript))
    return replace(reply, transcript=transcript, tool_calls=[*tool_calls_in(transcript), *further])
