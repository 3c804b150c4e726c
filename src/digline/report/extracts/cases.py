"""One case in full, as data for any report to lay out. All text in it is plain, still to be escaped."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from digline.core import CaseResult, InputError, Response, Run, ToolCall, Verdict
from digline.core.checks import question_of
from digline.core.values import Message, as_text, did_you_mean, pictures_in, text_in, tool_calls_in, tool_uses_in


@dataclass(frozen=True)
class Step:
    """One message of a conversation.

    Attributes:
        role: `system`, `user`, `assistant` or `tool`.
        text: What it says. A tool's message has its result here.
        pictures: The `data:` URL of each of its pictures.
        calls: The tools that an assistant's message calls, without their results.
        tool: For a tool's message, the tool's name, if it is known.
        answers: For a tool's message, which of the conversation's calls it answers, counted from 1.
        is_error: For a tool's message, whether the tool failed.
    """

    role: str
    text: str
    pictures: Sequence[str] = ()
    calls: Sequence[ToolCall] = ()
    tool: str | None = None
    answers: int | None = None
    is_error: bool = False


@dataclass(frozen=True)
class Sample:
    """One of the times that a case was asked.

    Attributes:
        number: Its place among them, from 1.
        response: The answer, with its reasoning, sources, tool calls and figures. `None` if the target gave none.
        input: What was asked this time. `None` if it was redacted.
        output: The answer as text.
        context: The passages that this answer was checked against: its own, or else the case's.
        steps: Its conversation, if it has one on record.
        verdicts: What each assertion found of this answer alone. Empty if they were redacted.
    """

    number: int
    response: Response | None
    input: str | None = None
    output: str | None = None
    context: Sequence[str] = ()
    steps: Sequence[Step] = ()
    verdicts: Sequence[Verdict] = ()


@dataclass(frozen=True)
class CaseDetail:
    """One case of one run.

    Attributes:
        run: The run.
        result: The case, and its verdicts over all the samples.
        samples: Each time that it was asked.
    """

    run: Run
    result: CaseResult
    samples: Sequence[Sample]


def case_detail(run: Run, case_id: str) -> CaseDetail:
    """One case of a run in full. It reads no other case. Raises `InputError` if the run has none with this id."""
    ids = [result.case_id for result in run.outline]
    if case_id not in ids:
        hint = did_you_mean(case_id, ids) or (f" Its first is {ids[0]!r}." if ids else "")
        raise InputError(f"Run {run.id or run.suite} has no case {case_id!r}.{hint}")
    result = run.results[ids.index(case_id)]
    return CaseDetail(run, result, samples_of(result))


def samples_of(result: CaseResult) -> list[Sample]:
    """Each of a result's answers, with what was asked, retrieved and found that time."""
    case, samples = result.case, []
    for place, response in enumerate(result.responses):
        answer = response or Response("")
        context = answer.context if answer.context is not None else case.context if case else ()
        sample = Sample(
            place + 1,
            response,
            input=question_of(answer, case),
            output=as_text(response.output) if response else None,
            context=context,
            steps=list(steps_of(answer.transcript or ())),
            verdicts=_verdicts_of(result, place),
        )
        samples.append(sample)
    return samples


def _verdicts_of(result: CaseResult, place: int) -> Sequence[Verdict]:
    count = len(result.responses)
    if count == 1:
        return result.verdicts
    return [verdict.repeats[place] for verdict in result.verdicts if len(verdict.repeats) == count]


def steps_of(messages: Sequence[Message]) -> Iterator[Step]:
    """A conversation's messages, with each tool's result tied to its call."""
    answers = {use.answered: (use.name, number) for number, use in enumerate(tool_uses_in(messages), 1)}
    for at, message in enumerate(messages):
        tool, number = answers.get(at, (None, None))
        is_error = message["role"] == "tool" and bool(message.get("is_error"))
        calls = tool_calls_in([message])
        yield Step(message["role"], text_in(message), pictures_in(message), calls, tool, number, is_error)
