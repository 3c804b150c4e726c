"""What a check is shown of an answer besides its output: the input, the context, the pictures and the turns."""

from collections.abc import Sequence
from dataclasses import replace

from digline.core.present import input_text
from digline.core.values.case import Case, document_texts
from digline.core.values.errors import InputError
from digline.core.values.json_data import as_text, paragraphs
from digline.core.values.messages import (
    Message,
    calls_as_messages,
    calls_beyond,
    labelled_text,
    pictures_in,
    text_in,
    tool_calls_in,
    transcript_text,
)
from digline.core.values.response import Response


def context_of(response: Response, case: Case | None) -> Sequence[str]:
    """What the answer should rest on: what was retrieved, or else the case's context or documents."""
    if response.context is not None:
        return response.context
    return (case.context or document_texts(case)) if case else ()


def context_beside(asked: str | None, response: Response, case: Case | None) -> list[str]:
    """The context without the documents that `asked` already holds, which need not be paid for twice."""
    shown = [text for text in document_texts(case) if text in (asked or "")] if case else []
    return [text for text in context_of(response, case) if text not in shown]


def question_of(response: Response, case: Case | None) -> str | None:
    """What the answer is an answer to, without the tool calls that were made for it."""
    transcript = response.transcript or ()
    asked = [at for at, message in enumerate(transcript, 1) if message["role"] == "user"]
    if asked and not response.input:
        return transcript_text(transcript[: asked[-1]])
    return response.input or (input_text(case) if case else None)


def input_of(response: Response, case: Case | None) -> str | None:
    """All that led to the answer: the question or the conversation, with its tool calls and their results."""
    if not response.tool_calls:
        return question_of(response, case)
    before = _before_the_answer(response.transcript or ())
    before += calls_as_messages(calls_beyond(response.tool_calls, tool_calls_in(before)))
    if any(message["role"] == "user" for message in before):
        return labelled_text(before)
    return paragraphs(question_of(response, case), labelled_text(before))


def _before_the_answer(transcript: Sequence[Message]) -> list[Message]:
    """The conversation without the words of its last reply, which are the output."""
    if not transcript or transcript[-1]["role"] != "assistant":
        return list(transcript)
    if transcript[-1].get("tool_calls"):
        return [*transcript[:-1], {**transcript[-1], "content": None}]
    return list(transcript[:-1])


def pictures_of(response: Response, case: Case | None) -> list[str]:
    """Each picture of the case and of the conversation, once."""
    messages = [*(case.messages if case else ()), *(response.transcript or ())]
    in_messages = [url for message in messages for url in pictures_in(message)]
    if not all(url.startswith("data:") for url in in_messages):
        # A target or a log could otherwise name any file of this machine, and have it sent to the judge.
        raise InputError("A message links to a picture, so the judge cannot see it. Give its bytes as a `data:` URL.")
    return list(dict.fromkeys([*(case.images if case else ()), *in_messages]))


def turns_of(response: Response, case: Case | None) -> dict[int, Response]:
    """A response for each of the target's turns. Replies that a case itself supplies count only if it is a log.

    Each is under its number in the whole conversation, in which every message of the user's starts a turn.
    """
    transcript, history = response.transcript or (), case.messages if case else ()
    if response.turns:
        spans = _turn_spans(transcript)[-len(response.turns) :]
        if len(spans) < len(response.turns):
            return dict(enumerate(response.turns, _turn_number(history) or 1))
        return {
            _turn_number(transcript[:start]): replace(turn, transcript=turn.transcript or transcript[start:end])
            for turn, (start, end) in zip(response.turns, spans, strict=True)
        }
    is_log = case is not None and case.recorded is not None and case.recorded.output == response.output
    if is_log and not transcript:
        transcript = [*history, {"role": "assistant", "content": ""}]
    spans = _turn_spans(transcript)
    supplied = [] if is_log else [text_in(history[end - 1]) for _, end in _turn_spans(history)]
    turns = {}
    for start, end in spans[:-1]:
        if supplied and text_in(transcript[end - 1]) == supplied[0]:
            supplied.pop(0)
        else:
            turns[_turn_number(transcript[:start])] = _turn(transcript, start, end, response.tool_calls is not None)
    if not turns:
        return {_turn_number(transcript or history) or 1: response}
    calls, start = response.tool_calls, spans[-1][0]
    if calls and len(calls) == len(tool_calls_in(transcript)):
        calls = calls[len(tool_calls_in(transcript[:start])) :]
    # What was measured, such as the cost, belongs to the last turn, since nothing says how to share it out.
    return {**turns, _turn_number(transcript[:start]): replace(response, tool_calls=calls)}


def _turn_number(before: Sequence[Message]) -> int:
    return sum(message["role"] == "user" for message in before)


def other_words_in(turn: Response, case: Case | None) -> list[str]:
    """What the target said in one of its turns besides the output, such as the words beside its tool calls."""
    transcript, output = turn.transcript or (), as_text(turn.output)
    supplied = list(case.messages) if case and case.recorded is None else []
    start, end = (_turn_spans(transcript) or [(0, 0)])[-1]
    said = [as_text(inner.output) for inner in turn.turns]
    for at, message in enumerate(transcript[:end]):
        if message in supplied:
            supplied.remove(message)
        elif at >= start and message["role"] == "assistant":
            said += [text_in(message), as_text(message.get("refusal") or "")]
    return [text for text in said if text != output]


def _turn_spans(transcript: Sequence[Message]) -> list[tuple[int, int]]:
    """Where the messages that answer each of the user's begin, and where the assistant's last one of them ends."""
    ends: dict[int, int] = {}
    start = 0
    for at, message in enumerate(transcript, 1):
        if message["role"] == "user":
            start = at
        elif message["role"] == "assistant":
            ends[start] = at
    return list(ends.items())


def _turn(transcript: Sequence[Message], start: int, end: int, reports_calls: bool) -> Response:
    calls = tool_calls_in(transcript[start:end])
    return Response(
        text_in(transcript[end - 1]),
        transcript_text(transcript[:start]) or None,
        tool_calls=calls if calls or reports_calls else None,
        transcript=transcript[start:end],
    )
