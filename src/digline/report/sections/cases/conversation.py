"""A conversation turn by turn, with each tool's result tied to its call."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from digline.core import Case, Response, Verdict
from digline.core.checks import turns_of
from digline.core.values import as_text, calls_as_messages, calls_beyond
from digline.report.document import Block, Field, Item, Pictures, Span
from digline.report.extracts.cases import Step, steps_of
from digline.report.sections.cases.asked import Asked, folded, numbered_context, quote, quoting
from digline.report.words.language import tr


class Utterance(NamedTuple):
    """One thing that was said or done before the answer.

    Attributes:
        kind: `system`, `user`, `turn` for the assistant's words, `call`, `result`, or `failed` for a tool's error.
        label: Who or what it is, with the number of its turn or its call if there are several.
        text: The words, a call's arguments, or its result.
        tool: The tool's name.
        pictures: The URLs of its pictures.
        number: What a verdict's metadata calls it, under its `kind`: the turn, where each message of the user's starts
            one, or the place among the response's tool calls. Both count from 1.
    """

    kind: str
    label: str
    text: str
    tool: str = ""
    pictures: Sequence[str] = ()
    number: int = 0


def utterances(steps: Sequence[Step], response: Response | None) -> Iterator[Utterance]:
    """The messages, and then any tool calls that were reported without theirs. Each result follows its own call."""
    made = (response.tool_calls or ()) if response else ()
    known = [call for step in steps for call in step.calls]
    others = calls_beyond(made, known)
    later = steps_of(calls_as_messages(others))
    steps = [*steps, *(replace(step, answers=step.answers and len(known) + step.answers) for step in later)]
    every, results = [*known, *others], {step.answers: step for step in steps}
    has_turns, turn, calls = sum(step.role == "user" for step in steps) > 1, 0, 0
    for step in steps:
        turn += step.role == "user"
        if step.role == "tool":
            if not step.answers:
                yield _result(step, None)
        elif step.role in ("system", "developer"):
            yield Utterance("system", tr("System prompt"), step.text, pictures=step.pictures)
        elif step.text or step.pictures or not step.calls:
            speaker = tr("User") if step.role == "user" else tr("Assistant")
            label = tr("{speaker}, turn {n}", speaker=speaker, n=turn) if has_turns and turn else speaker
            yield Utterance("user" if step.role == "user" else "turn", label, step.text, "", step.pictures, turn)
        first = calls + 1
        for call in step.calls:
            calls += 1
            shown = calls if len(every) > 1 else None
            label = tr("Tool call {n}", n=shown) if shown else tr("Tool call")
            if calls > first:  # It was made before the result above it was known.
                label = tr("Call {n}, parallel to {first}", n=calls, first=first)
            # A conversation begins with the case's own calls, which are not the response's.
            yield Utterance("call", label, as_text(call.arguments), call.name, number=calls - len(every) + len(made))
            if calls in results:
                yield _result(results[calls], shown)


def _result(step: Step, number: int | None) -> Utterance:
    if step.is_error:
        kind, label = "failed", tr("Error of call {n}", n=number) if number else tr("Tool error")
    else:
        kind, label = "result", tr("Result of call {n}", n=number) if number else tr("Tool result")
    return Utterance(kind, label, step.text, step.tool or "", step.pictures)


def _place_of(verdict: Verdict) -> tuple[str, object]:
    """The turn or the call that a verdict blames. One that names both counted only the calls of that turn."""
    kind = "turn" if "turn" in verdict.metadata else "call"
    return kind, verdict.metadata.get(kind)


def conversation(
    asked: Asked, response: Response | None, case: Case | None, verdicts: Sequence[Verdict]
) -> Iterator[Block]:
    """All that came before the answer. A reply or a call that one of the `verdicts` failed is marked."""
    if not asked.steps and not (response and response.tool_calls):
        return
    blocks: list[Block] = []
    for said in utterances(asked.steps, response):
        is_data = said.kind in ("call", "result", "failed")
        content: list[Block] = [Pictures(said.pictures)] if said.pictures else []
        if said.text or not content:
            content.append(quote(said.text, is_data=True) if is_data else quoting(said.text, asked.sources, case))
        if said.kind == "system":
            blocks.append(folded(said.label, *content))
            continue
        failed = [
            Span(tr("{name} failed", name=verdict.name), "fail")
            for verdict in verdicts
            if verdict.status == "fail" and _place_of(verdict) == (said.kind, said.number)
        ]
        blocks.append(Item((Span(said.label, "muted"), Span(said.tool, "key"), *failed), content, said.kind))
    turns = list(turns_of(response, case).items()) if response and response.turns else []
    for number, turn in turns[:-1]:
        if turn.reasoning:
            blocks.append(folded(tr("Reasoning in turn {n}", n=number), quote(turn.reasoning)))
        for title, text in numbered_context(turn.context or ()):
            blocks.append(folded(tr("{title} in turn {n}", title=title, n=number), quote(text)))
    yield Field(tr("Conversation") if asked.steps else tr("Tool calls"), blocks)
