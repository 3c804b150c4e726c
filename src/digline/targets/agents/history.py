"""A conversation with tool calls, put in the form that `Request.messages` promises a plugin."""

from collections.abc import Iterator, Sequence

from digline.core import ToolCall
from digline.core.values import (
    Message,
    call_entry,
    call_of,
    labelled_text,
    result_message,
    tool_uses_in,
    transcript_text,
)
from digline.targets.agents.tools import sendable_name

_NOT_RUN = "The tool gave no result."


def sendable(messages: Sequence[Message], takes_tools: bool) -> Sequence[Message]:
    """The messages as hosts accept them. Those without tool calls come back as they are.

    Each call gets an id of its own, a valid name, arguments that are an object, and one result. Hosts refuse anything
    less, and some then fail on every later request. A model that takes no tools is told of them in words.
    """
    if not any(message.get("tool_calls") or message["role"] == "tool" for message in messages):
        return messages
    sent: list[Message] = []
    taken: set[str] = set()
    for message, results in _with_results(messages):
        if message.get("tool_calls") and takes_tools:
            sent += _exchange(message, results, taken)
        elif message.get("tool_calls"):
            sent.append({"role": "assistant", "content": transcript_text([message])})
            if any(results):
                sent.append({"role": "user", "content": labelled_text(list(filter(None, results)))})
        elif message["role"] == "tool":  # It answers no call.
            sent.append({"role": "user", "content": labelled_text([message])})
        else:
            sent.append(message)
    return sent


def unused_id(wanted: object, taken: set[str]) -> str:
    """`wanted`, unless it is missing or taken. The id that is returned joins `taken`."""
    call_id, number = str(wanted or ""), len(taken)
    while not call_id or call_id in taken:
        number += 1
        call_id = f"call{number:05}"  # Mistral's chat template insists on nine letters and digits.
    taken.add(call_id)
    return call_id


def _with_results(messages: Sequence[Message]) -> Iterator[tuple[Message, list[Message | None]]]:
    """Each message but those that answer a call, with the result, if any, of each of its calls."""
    uses = tool_uses_in(messages)
    results: dict[int | None, Message] = {use.answered: messages[use.answered] for use in uses if use.answered}
    for at, message in enumerate(messages):
        if at not in results:
            yield message, [results.get(use.answered) for use in uses if use.asked == at]


def _exchange(message: Message, results: Sequence[Message | None], taken: set[str]) -> list[Message]:
    entries, answers = [], []
    for entry, answer in zip(message["tool_calls"], results, strict=True):
        call = call_of(entry, answer)
        call_id = unused_id(entry.get("id"), taken)
        arguments = {} if isinstance(call.arguments, str) else call.arguments
        result = _NOT_RUN if call.result is None else call.result
        readable = ToolCall(sendable_name(call.name), arguments, result, call.error)
        entries.append({**entry, **call_entry(readable, call_id)})
        answers.append(result_message(readable, call_id))
    return [{"content": None, **message, "tool_calls": entries}, *answers]
