"""A chat model's probabilities for a closed question, from the alternatives to the first token of its reply."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from digline.core import Answer, Case, Decision, Response
from digline.core.values import Message
from digline.targets.model.caller import Caller
from digline.targets.model.completion import Completion, Request
from digline.targets.model.responses import reasoning_in
from digline.targets.net.failures import ModelError
from digline.targets.questions.answers import YES_NO, about_each_option, added_up, chosen, selection
from digline.targets.questions.frames import Frame, lettered

_FAILURES_BEFORE_A_TRIAL = 3
_TRIAL = Decision("Which of these is a colour?", {"A": "Blue", "B": "Seven"})
_AROUND_A_TOKEN = " \t\n▁Ġ().:*"
_FIRST_WORD = re.compile(rf"[{_AROUND_A_TOKEN}]*(\w+)")


@dataclass(frozen=True, slots=True)
class NoProbabilities:
    """Why a question got none. With `may_be_general`, the cause may lie in the model and not in the question."""

    why: str
    may_be_general: bool = False


_NOT_AN_OPTION = NoProbabilities("its first token is mostly not an option's letter")


@dataclass(frozen=True, slots=True)
class _TokenRequest:
    """A request for one token. `tokens` has the option that each stands for, in capitals, and `choices` the replies
    that the model can be held to."""

    request: Request
    tokens: Mapping[str, str]
    choices: Sequence[str]

    def held(self) -> "_TokenRequest":
        """The same, as a structured choice. A token that begins a choice can then lead only to that one."""
        tokens = {word[:end].upper(): self.tokens[word.upper()] for word in self.choices for end in (1, 2, None)}
        return _TokenRequest(replace(self.request, choices=self.choices), tokens, self.choices)


_Outcome = tuple[Answer, list[Completion]] | NoProbabilities


class Logprobs:
    """Asks one model for logprobs.

    What one question gets never depends on which came before it. They are given up only when the endpoint says that it
    has none, or when a fixed trial question fails as several real ones have.

    A model that begins with something other than an option is asked again for a structured choice, until the endpoint
    has refused or ignored one without ever having kept to one.
    """

    def __init__(self, caller: Caller, *, insist: bool) -> None:
        self.given_up: NoProbabilities | None = None
        self._caller = caller
        self._insist = insist
        self._have_worked = False
        self._failures = 0
        self._keeps_to_choices: bool | None = None

    def remembers(self, frame: Frame) -> bool:
        """Whether the journal or the cache has a reply to the first request for this question."""
        return any(self._caller.remembers(one_token.request) for one_token in _token_requests(frame)[:1])

    async def check_support(self) -> None:
        """After several failures and no success, ask the trial question, so that the rest are not all paid twice."""
        if self._failures < _FAILURES_BEFORE_A_TRIAL or self._have_worked or self.given_up:
            return
        self._failures = 0
        (trial,) = _token_requests(Frame(Case("trial", decision=_TRIAL), _TRIAL, None, None))
        try:
            outcome = await self._ask(trial, may_hold=False)
        except ModelError:
            return
        if isinstance(outcome, NoProbabilities) and outcome.may_be_general:
            self._give_up(outcome)
        else:
            self._have_worked = True

    async def answer(self, frame: Frame, *, may_hold: bool) -> Response | NoProbabilities:
        """The answer with its probabilities, or why there are none. `may_hold` allows a structured choice."""
        decision, requests = frame.decision, _token_requests(frame)
        if not requests:
            return NoProbabilities("a question has more options than there are letters")
        answers, completions = [], []
        for one_token in requests:
            outcome = await self._ask(one_token, may_hold=may_hold)
            if isinstance(outcome, NoProbabilities):
                self._failures += outcome.may_be_general
                return outcome
            self._have_worked, self.given_up = True, None
            answers.append(outcome[0])
            completions += outcome[1]
        if decision.type != "multi":
            return chosen(added_up(completions), decision, answers[0], requests[0].request.text, asked_by="logprobs")
        asked = Request(system=frame.system, messages=frame.by_key()).text
        return chosen(added_up(completions), decision, selection(decision, answers), asked, asked_by="logprobs")

    async def _ask(self, one_token: _TokenRequest, *, may_hold: bool) -> _Outcome:
        def read(completion: Completion) -> tuple[Answer | NoProbabilities, Completion]:
            outcome = _read(completion, one_token.tokens)
            can_go_on = outcome is _NOT_AN_OPTION and may_hold and self._can_hold(one_token)
            return (outcome if can_go_on else self._as_required(outcome)), completion

        try:
            outcome, completion = await self._caller.ask(one_token.request, read)
        except ModelError as error:
            if error.kind != "rejected" or self._insist:
                raise
            rejection = NoProbabilities("its endpoint rejects a request for logprobs", may_be_general=True)
            if "logprobs" in error.summary.lower():  # It names the parameter, so the question is not at fault.
                self._give_up(rejection)
            return rejection
        if isinstance(outcome, Answer):
            return outcome, [completion]
        if outcome is _NOT_AN_OPTION and may_hold and self._can_hold(one_token):
            return await self._ask_held(one_token.held(), completion)
        return outcome

    def _can_hold(self, one_token: _TokenRequest) -> bool:
        if self._keeps_to_choices is False:
            return self._caller.remembers(one_token.held().request)
        return self._caller.model.takes_choices

    async def _ask_held(self, held: _TokenRequest, first: Completion) -> _Outcome:
        def read(completion: Completion) -> _Outcome:
            outcome = _read(completion, held.tokens)
            self._keeps_to_choices = self._keeps_to_choices or isinstance(outcome, Answer)
            outcome = self._as_required(outcome)
            return (outcome, [first, completion]) if isinstance(outcome, Answer) else _NOT_AN_OPTION

        try:
            outcome = await self._caller.ask(held.request, read)
        except ModelError as error:
            if error.kind != "rejected":
                raise
            self._keeps_to_choices = bool(self._keeps_to_choices)
            if self._insist:
                raise self._caller.model._named(ModelError(_required(_NOT_AN_OPTION))) from None
            return _NOT_AN_OPTION
        if not isinstance(outcome, NoProbabilities):
            model = self._caller.model
            model._warn(f"{model.label} began some answers with no option, so its server made it choose one.")
        return outcome

    def _as_required(self, outcome: Answer | NoProbabilities) -> Answer | NoProbabilities:
        if self._insist and isinstance(outcome, NoProbabilities):
            raise ValueError(_required(outcome))
        return outcome

    def _give_up(self, cause: NoProbabilities) -> None:
        if not self._have_worked:
            self.given_up = cause


def _required(lack: NoProbabilities) -> str:
    return f"It gave no probabilities, which are required: {lack.why}."


def _token_requests(frame: Frame) -> list[_TokenRequest]:
    """What is asked for a question: one token, or for a `multi` one about each option."""
    decision = frame.decision
    if decision.type == "multi":
        tokens = {key.upper(): key for key in YES_NO}
        requests = [_one_token(frame, frame.by_yes_or_no(text)) for text in about_each_option(decision)]
        return [_TokenRequest(request, tokens, ["yes", "no", "Yes", "No"]) for request in requests]
    keys, letters = list(decision.criteria), list(lettered(decision) or ())
    if not letters:
        return []
    tokens = dict(zip(letters, keys, strict=True))
    if decision.type != "choice":
        # Models answer "Yes" or "4" though asked for a letter. A key that begins another could be half of that one.
        for key in keys:
            if sum(other.upper().startswith(key.upper()) for other in keys) == 1:
                tokens.setdefault(key.upper(), key)
    return [_TokenRequest(_one_token(frame, frame.by_letter()), tokens, letters)]


def _one_token(frame: Frame, messages: Sequence[Message]) -> Request:
    return Request(messages=list(messages), system=frame.system, logprobs=True, max_tokens=1, temperature=0)


def _read(completion: Completion, tokens: Mapping[str, str]) -> Answer | NoProbabilities:
    """An answer, if most of the probability is on the options. Its choice is the one that the model wrote, if any."""
    if reasoning_in(completion) is not None or _opens_reasoning(completion):
        return NoProbabilities("it reasons before it answers, so its first token is no option's letter", True)
    if not completion.logprobs:
        return NoProbabilities("its endpoint returns no logprobs", may_be_general=True)
    if not all(logprob < math.inf for _, logprob in completion.logprobs):
        return NoProbabilities("its logprobs are not all numbers", may_be_general=True)
    mass = dict.fromkeys(tokens.values(), 0.0)
    for token, probability in _probabilities(completion.logprobs):
        if (key := tokens.get(token.strip(_AROUND_A_TOKEN).upper())) is not None:
            mass[key] += probability
    total = sum(mass.values())
    if not total > 0.5:
        return _NOT_AN_OPTION
    word = _FIRST_WORD.match(completion.text or "")
    choice = (word and tokens.get(word[1].upper())) or max(mass, key=mass.__getitem__)
    if not mass[choice]:
        return NoProbabilities("its logprobs leave out the option that it wrote")
    return Answer(choice, {key: share / total for key, share in mass.items()})


def _probabilities(logprobs: Sequence[tuple[str, float]]) -> list[tuple[str, float]]:
    """Each token's probability. Figures that add up to more than 1 are logits, as vLLM sends with `--logprobs-mode
    raw_logits`, and get their softmax."""
    shift = max(0.0, *(logprob for _, logprob in logprobs))
    weights = [(token, math.exp(logprob - shift)) for token, logprob in logprobs]
    whole = max(1.0, sum(weight for _, weight in weights))
    return [(token, weight / whole) for token, weight in weights]


def _opens_reasoning(completion: Completion) -> bool:
    """Whether the likeliest first token is a marker such as `<think>`, which a server may keep out of the text."""
    likeliest = max(completion.logprobs, key=lambda alternative: alternative[1], default=("", 0.0))[0]
    return reasoning_in(replace(completion, text=f"{likeliest}…")) is not None
