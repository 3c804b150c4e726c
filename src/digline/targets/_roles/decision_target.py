"""`DecisionTarget`: a closed question in, an `Answer` out, by the best means that the model has."""

import json
import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from string import ascii_uppercase
from typing import Unpack

from digline.calls._ledger import current_slot
from digline.calls._role import TargetRole
from digline.core import Answer, Case, Decision, InputError, Response
from digline.core._checks.choice import choice_of
from digline.core._present import opening, option_text, question_text, state_of, state_text
from digline.core._values.messages import Message, transcript_text
from digline.core._values.plain import paragraphs
from digline.targets._model.model import Model, ModelOptions
from digline.targets._model.wire import Completion, Request
from digline.targets._net.failures import ModelError
from digline.targets._roles.base import Holder, response_from
from digline.targets._roles.closed import MAX_TOKENS, answer_natively, chosen, text_of


class DecisionTarget(Holder, TargetRole):
    """Answers `case.decision`. `Response.metadata["asked_by"]` says how the model was asked."""

    max_turns = 1
    _lists_options = True

    def __init__(self, model: str | Model, **options: Unpack[ModelOptions]) -> None:
        super().__init__(model, **options)
        self._letters_worked = False
        self._letters_failed: str | None = None

    def _opening(self, case: Case) -> Sequence[Message]:
        if case.decision is None:
            raise InputError(f"{self!r} answers closed questions, and the case has no `decision`.")
        return opening(case)

    async def _answer(self, case: Case) -> Response:
        decision = case.decision
        assert decision is not None
        way = self._model.asked_by
        if way == "questions":
            return await answer_natively(self._caller, decision, state_of(case) or case.prompt or decision.instructions)
        if way == "schema":
            return await self._in_words(decision, _with_schema(case, decision))
        as_text = Request(messages=case.messages, max_tokens=MAX_TOKENS, temperature=0)
        if way == "text":
            return await self._in_words(decision, as_text)
        if len(decision.criteria) > len(ascii_uppercase):
            why = "a question has more options than there are letters"
            return await self._fall_back(decision, as_text, why)
        outcome = await self._by_letter(decision, _lettered(case, decision), as_text)
        if isinstance(outcome, Response):
            return outcome
        response = await self._fall_back(decision, as_text, outcome)
        self._letters_failed = outcome
        return response

    async def _by_letter(self, decision: Decision, request: Request, as_text: Request) -> Response | str:
        """The answer from one token's logprobs, or why there is none. They are given up for good only
        if they have never worked, so one odd question does not cost the rest their probabilities."""
        # A resumed run must ask each question in the way that it was paid for.
        if not self._caller.remembers(request):
            if self._caller.remembers(as_text):
                self._letters_failed = self._letters_failed or "it did so when the answers were first paid for"
                return self._letters_failed
            if self._letters_failed and not self._letters_worked:
                return self._letters_failed

        def read(completion: Completion) -> Response | str:
            if not completion.logprobs:
                return "its endpoint returns no logprobs"
            answer = _from_logprobs(completion.logprobs, list(decision.criteria))
            if answer is None:
                return "its first token is mostly not an option's letter (is it a reasoning model?)"
            self._letters_worked = True
            return chosen(completion, decision, answer, request.text, asked_by="logprobs")

        try:
            return await self._caller.ask(request, read)
        except ModelError as error:
            if error.kind != "rejected":
                raise
            return "its endpoint rejects a request for logprobs"

    async def _fall_back(self, decision: Decision, as_text: Request, why: str) -> Response:
        response = await self._in_words(decision, as_text)
        current_slot().ledger.warn(f"{self._model.label} fell back to text, which gives no probabilities: {why}.")
        return response

    async def _in_words(self, decision: Decision, request: Request) -> Response:
        asked = transcript_text(request.messages)

        def read(completion: Completion) -> Response:
            text = text_of(completion, decision, self._model.label)
            choice, way = _schema_choice(text, decision) if request.schema else None, "schema"
            if choice is None:
                choice, way = choice_of(Response(text), decision), "text"
            if choice is None:
                return response_from(completion, text, asked, asked_by=way)
            return chosen(completion, decision, Answer(choice), asked, asked_by=way, text=text)

        return await self._caller.ask(request, read)


def _lettered(case: Case, decision: Decision) -> Request:
    letters = _letters(list(decision.criteria))
    options = "".join(
        f"\n{letter}. {description or key if key.upper() == letter else option_text(key, description)}"
        for letter, (key, description) in zip(letters, decision.criteria.items(), strict=True)
    )
    text = paragraphs(
        state_text(state_of(case)),
        f"Question: {decision.instructions.strip()}",
        f"Options:{options}",
        "Reply with the letter of one option and nothing else.",
    )
    return Request(messages=[{"role": "user", "content": text}], logprobs=True, max_tokens=1, temperature=0)


def _letters(keys: Sequence[str]) -> list[str]:
    """A, B, C…, unless the keys are letters already: "A. B: the tenant" would invite the wrong one."""
    own = [key.upper() for key in keys]
    if len(set(own)) == len(own) and set(own) <= set(ascii_uppercase):
        return own
    return list(ascii_uppercase[: len(keys)])


def _from_logprobs(alternatives: Sequence[tuple[str, float]], keys: Sequence[str]) -> Answer | None:
    """`None` unless most of the probability is on the options' letters."""
    mass = dict.fromkeys(keys, 0.0)
    by_letter = dict(zip(_letters(keys), keys, strict=True))
    for token, logprob in alternatives:
        if (key := by_letter.get(token.strip(" \t\n▁Ġ().:*").upper())) is not None:
            mass[key] += math.exp(min(0.0, logprob))
    total = sum(mass.values())
    if not total > 0.5:
        return None
    return Answer(max(mass, key=mass.__getitem__), {key: share / total for key, share in mass.items()})


def _with_schema(case: Case, decision: Decision) -> Request:
    schema = {
        "type": "object",
        "properties": {"choice": {"type": "string", "enum": list(decision.criteria)}},
        "required": ["choice"],
        "additionalProperties": False,
    }
    text = question_text(replace(case, prompt=None)) or ""
    return Request(messages=[{"role": "user", "content": text}], schema=schema, max_tokens=MAX_TOKENS, temperature=0)


def _schema_choice(text: str, decision: Decision) -> str | None:
    with suppress(ValueError, TypeError, KeyError, RecursionError):
        ((name, choice),) = json.loads(text, object_pairs_hook=list)
        if name == "choice" and choice in decision.criteria:
            return str(choice)
    return None
