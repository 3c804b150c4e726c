"""The turns of one case's conversation, and the one response that they add up to."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from digline.core import Response, ToolCall
from digline.core._values.messages import Message, last_turn_start, tool_calls_in, transcript_text
from digline.core._values.numbers import is_number
from digline.core._values.plain import as_text


class Conversation:
    """`sent` is what the target is given for its next turn. The record also has the tool calls of a target that
    reports them without their messages."""

    def __init__(self, opening: Sequence[Message], asked: str) -> None:
        """`asked` stands for the first message, if the case has only variables."""
        self.sent = list(opening)
        self.turns: list[Response] = []
        self._asked = asked
        self._record = list(opening)

    def add_answer(self, response: Response) -> None:
        if not self.sent:
            self.sent.append({"role": "user", "content": response.input or self._asked})
            self._record += self.sent
        if self.turns:
            response = _without_earlier_calls(response)
        said = _replies_in(response)
        self.sent += said
        if not tool_calls_in(said):
            self._record += _as_messages(response.tool_calls or (), len(self._record))
        self._record += said
        self.turns.append(replace(response, input=transcript_text(self._record[:-1]), transcript=None))

    def add_question(self, text: str) -> None:
        message = {"role": "user", "content": text}
        self.sent.append(message)
        self._record.append(message)

    def response(self, **metadata: Any) -> Response:
        """The last reply, with the whole conversation, and every turn's tool calls, cost, tokens and time."""
        turns, last = self.turns, self.turns[-1]
        reports_calls = any(turn.tool_calls is not None for turn in turns)
        return replace(
            last,
            cost_usd=_total([turn.cost_usd for turn in turns]),
            latency_ms=_total([turn.latency_ms for turn in turns]),
            usage=_total_usage([turn.usage for turn in turns if turn.usage]),
            metadata={**last.metadata, **metadata},
            tool_calls=[call for turn in turns for call in turn.tool_calls or ()] if reports_calls else None,
            transcript=self._record,
            turns=turns if len(turns) > 1 else (),
        )


def _replies_in(response: Response) -> list[Message]:
    """What the target added to the conversation in this turn. It always ends in the assistant's reply."""
    transcript = response.transcript or ()
    added = [message for message in transcript[last_turn_start(transcript) :] if message["role"] != "system"]
    if not added or added[-1]["role"] != "assistant":
        added.append({"role": "assistant", "content": as_text(response.output)})
    return added


def _without_earlier_calls(response: Response) -> Response:
    """An agent that gives back the whole conversation reports the earlier turns' calls again."""
    transcript, calls = response.transcript or (), response.tool_calls or ()
    earlier = len(tool_calls_in(transcript[: last_turn_start(transcript)]))
    if earlier and len(calls) == len(tool_calls_in(transcript)):
        return replace(response, tool_calls=calls[earlier:])
    return response


def _as_messages(calls: Sequence[ToolCall], first_number: int) -> list[Message]:
    messages: list[Message] = []
    for number, call in enumerate(calls, first_number):
        call_id, function = f"call_{number}", {"name": call.name, "arguments": as_text(call.arguments)}
        request = {"id": call_id, "type": "function", "function": function}
        messages.append({"role": "assistant", "content": None, "tool_calls": [request]})
        if call.error is not None:
            messages.append({"role": "tool", "tool_call_id": call_id, "content": call.error, "is_error": True})
        elif call.result is not None:
            messages.append({"role": "tool", "tool_call_id": call_id, "content": as_text(call.result)})
    return messages


def _total(figures: Sequence[float | None]) -> float | None:
    return None if None in figures else sum(figure or 0.0 for figure in figures)


def _total_usage(usages: Sequence[Mapping[str, Any]]) -> Mapping[str, Any] | None:
    total: Counter[str] = Counter()
    for usage in usages:
        total.update({name: used for name, used in usage.items() if is_number(used)})
    return {**usages[-1], **total} if usages else None
