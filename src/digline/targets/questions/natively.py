"""Closed questions for a decision model: each type in the host's own form, and its answer in the case's.

Questions about one state go in as few requests as the host allows. One that fails costs only itself.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from digline.calls import CallFailed
from digline.core import Answer, Decision, Response
from digline.core.present import option_text
from digline.targets.model.caller import Caller
from digline.targets.model.completion import Completion, Question, Request
from digline.targets.model.model import Model
from digline.targets.net.failures import ModelError
from digline.targets.questions.answers import YES_NO, about_each_option, added_up, answer_to, chosen, selection

MAX_LEVELS = 10
"""No host takes a longer scale, so one is asked as a choice."""
_CURED_BY_SPLITTING = ("call", "rejected", "forbidden")
"""The kinds of error that the request's size, or one question in it, may have caused."""


@dataclass(frozen=True, slots=True)
class _Answered:
    """An answer, its share of what the request cost, and the id of that request's first question."""

    answer: Answer
    share: Completion
    first_in_request: str


_Outcomes = list[_Answered | Exception]


async def answer_natively(
    caller: Caller, decision: Decision, about: Request, *, require_probabilities: bool = False
) -> Response:
    """The answer to one closed question. `about` has its state and pictures."""
    (outcome,) = await answer_together(caller, [decision], about, require_probabilities=require_probabilities)
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


async def answer_together(
    caller: Caller, decisions: Sequence[Decision], about: Request, *, require_probabilities: bool
) -> list[Response | Exception]:
    """Each question's response or its error, from as few requests as the host allows. `about` has their state."""
    asked = [_questions(decision, caller.model) for decision in decisions]
    questions = [question for own in asked for question in own]
    if len(questions) > 1:
        # Some models see the names, so they say nothing.
        questions = [replace(question, id=f"q{number}") for number, question in enumerate(questions, 1)]
    outcomes = iter(await _Batch(caller, about, require_probabilities).ask(questions))
    return [
        _response(decision, replace(about, questions=own), [next(outcomes) for _ in own])
        for decision, own in zip(decisions, asked, strict=True)
    ]


def _questions(decision: Decision, model: Model) -> list[Question]:
    """The host's questions for one of ours. A type that the host lacks is asked as a choice."""
    name, instructions, options = decision.id, decision.instructions, decision.criteria
    has_yes_no = "yes_no" in model.question_types
    if decision.type == "multi":
        return [
            Question(name, "yes_no" if has_yes_no else "choice", text, YES_NO) for text in about_each_option(decision)
        ]
    if decision.type == "yes_no" and has_yes_no:
        return [Question(name, "yes_no", instructions, options)]
    if decision.type == "levels" and "levels" in model.question_types and len(options) <= MAX_LEVELS:
        levels = {str(index): option_text(*option) for index, option in enumerate(options.items())}
        return [Question(name, "levels", instructions, levels)]
    return [Question(name, "choice", instructions, options)]


def _response(decision: Decision, alone: Request, outcomes: Sequence[_Answered | Exception]) -> Response | Exception:
    parts: list[_Answered] = []
    for outcome in outcomes:
        if isinstance(outcome, Exception):
            return outcome
        parts.append(outcome)
    if decision.type == "multi":
        answer = selection(decision, [part.answer for part in parts])
    elif alone.questions[0].type == "levels":
        answer = _by_key(parts[0].answer, list(decision.criteria))
    else:
        answer = parts[0].answer
    # The questions of one request waited for it together.
    waits = {part.first_in_request: part.share.latency_ms or 0.0 for part in parts}
    spent = replace(added_up([part.share for part in parts]), latency_ms=sum(waits.values()))
    return chosen(spent, decision, answer, alone.text, asked_by="questions")


def _by_key(answer: Answer, keys: Sequence[str]) -> Answer:
    """An answer about levels, with each level's own key in place of its position."""
    by_position = answer.probabilities
    probabilities = by_position and {keys[int(position)]: share for position, share in by_position.items()}
    return Answer(keys[int(answer.choice)], probabilities, answer.confidence)


class _Batch:
    """Asks questions about the state and pictures of `about`. The same questions always give the same requests."""

    def __init__(self, caller: Caller, about: Request, require_probabilities: bool) -> None:
        self._caller = caller
        self._about = about
        self._require_probabilities = require_probabilities

    async def ask(self, questions: Sequence[Question]) -> _Outcomes:
        """Each question's answer or its error, in order."""
        most = self._caller.model.max_questions
        outcomes: _Outcomes = []
        for start in range(0, len(questions), most):
            outcomes += await self._ask_or_split(questions[start : start + most])
        return outcomes

    async def _ask_or_split(self, questions: Sequence[Question]) -> _Outcomes:
        is_several = len(questions) > 1
        is_replay = is_several and self._remembers(questions)
        if not is_replay and self._was_split(questions):
            return await self._split(questions)
        try:
            outcomes = await self._request(questions)
        except CallFailed as error:
            if is_several and isinstance(error, ModelError) and error.kind in _CURED_BY_SPLITTING:
                return await self._split(questions)
            return [error] * len(questions)
        if is_replay:
            # A failure is never reused, though the reply that holds it is.
            for position, question in enumerate(questions):
                if isinstance(outcomes[position], Exception):
                    (outcomes[position],) = await self._ask_or_split([question])
        return outcomes

    async def _split(self, questions: Sequence[Question]) -> _Outcomes:
        first, second = _halves(questions)
        return [*await self._ask_or_split(first), *await self._ask_or_split(second)]

    def _remembers(self, questions: Sequence[Question]) -> bool:
        return self._caller.remembers(replace(self._about, questions=list(questions)))

    def _was_split(self, questions: Sequence[Question]) -> bool:
        """Whether the journal or the cache has a reply to a part, which must not be paid for again."""
        if len(questions) == 1:
            return False
        return any(self._remembers(half) or self._was_split(half) for half in _halves(questions))

    async def _request(self, questions: Sequence[Question]) -> _Outcomes:
        failures: dict[str, Exception] = {}

        def read(completion: Completion) -> _Outcomes:
            answers = {}
            for question in questions:
                try:
                    answers[question.id] = self._answer(question, completion)
                except ValueError as error:
                    failures[question.id] = self._caller.model._named(ModelError(str(error)))
            if not answers:
                raise ValueError("No question was answered.")  # So that the reply is never used again.
            shares = dict(zip(answers, _shares(completion, len(answers)), strict=True))
            return [
                failures[item.id]
                if item.id in failures
                else _Answered(answers[item.id], shares[item.id], questions[0].id)
                for item in questions
            ]

        try:
            return await self._caller.ask(replace(self._about, questions=list(questions)), read)
        except ModelError:
            if not failures:
                raise
            return list(failures.values())

    def _answer(self, question: Question, completion: Completion) -> Answer:
        if question.id in completion.levels and question.id not in completion.answers:
            nearest = str(int(completion.levels[question.id] + 0.5))
            completion = Completion(answers={question.id: Answer(nearest)})
        answer = answer_to(question, completion)
        if self._require_probabilities and answer.probabilities is None:
            raise ValueError("The answer has no probabilities, which are required.")
        return answer


def _halves(questions: Sequence[Question]) -> tuple[Sequence[Question], Sequence[Question]]:
    middle = len(questions) // 2
    return questions[:middle], questions[middle:]


def _shares(completion: Completion, count: int) -> list[Completion]:
    """The cost and tokens in `count` even parts that add up to the whole. Each has the whole latency."""

    def part(tokens: int | None, position: int) -> int | None:
        return None if tokens is None else (tokens + position) // count

    return [
        Completion(
            input_tokens=part(completion.input_tokens, position),
            output_tokens=part(completion.output_tokens, position),
            cache_read_tokens=part(completion.cache_read_tokens, position) or 0,
            cache_write_tokens=part(completion.cache_write_tokens, position) or 0,
            cost_usd=None if completion.cost_usd is None else completion.cost_usd / count,
            latency_ms=completion.latency_ms,
        )
        for position in range(count)
    ]
