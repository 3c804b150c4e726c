"""`ProviderTarget`: a prompt in, text out, with any tools that the model calls on the way."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import dropwhile
from typing import Any, Unpack

from digline.calls import TargetRole, current_slot
from digline.core import Case, Decision, InputError, Response
from digline.core.present import asked_in, opening
from digline.core.values import Actor, Message, digest, is_logged, paragraphs, pictures_in, surrounded, transcript_text
from digline.targets.agents.history import sendable
from digline.targets.agents.loop import MAX_STEPS, ToolLoop
from digline.targets.agents.tools import ToolLike
from digline.targets.model.completion import Completion, Request
from digline.targets.model.model import Model, ModelOptions
from digline.targets.model.responses import MAX_TOKENS, response_from, text_of
from digline.targets.questions.natively import answer_natively
from digline.targets.roles.base import ModelRole
from digline.targets.roles.template import PathLike, given_template, prompt_for


class ProviderTarget(ModelRole, TargetRole):
    """Asks a provider's model about a case, and returns its text. Call it with a case, or await its `acall`.

    Args:
        model: The model's name, or a `Model`.
        prompt: The text to send, whose `{name}` slots a case fills. By default, the case's own prompt, closed
            question or messages.
        prompt_file: A UTF-8 file that holds `prompt`.
        system: The system prompt, which may have slots too. It replaces that of a logged conversation.
        system_file: A UTF-8 file that holds `system`.
        decision: A closed question that a decision model is asked about each prompt, which makes it a classifier.
        tools: What the model may call. A plain or `async` function is described by its type hints and docstring,
            and is run. A mapping with a `name`, a `description` and `parameters` is not: the call is the answer.
        max_steps: The most replies that the model gives in one turn. One that is still calling tools is an error.
        tool_choice: `"required"`, or a tool's name, makes the first reply of each turn a call. `"none"` forbids calls.
        options: The model's options, such as `base_url` and `api_key`. `ModelOptions` explains them.
    """

    _loop: ToolLoop | None = None

    def __init__(
        self,
        model: str | Model,
        *,
        prompt: str | None = None,
        prompt_file: PathLike | None = None,
        system: str | None = None,
        system_file: PathLike | None = None,
        decision: Decision | None = None,
        tools: Iterable[ToolLike] | None = None,
        max_steps: int = MAX_STEPS,
        tool_choice: str | None = None,
        **options: Unpack[ModelOptions],
    ) -> None:
        super().__init__(model, **options)
        self._prompt = given_template(prompt, prompt_file, "prompt")
        self._system = given_template(system, system_file, "system")
        self._decision = decision
        if decision is not None:
            if self._model.asked_by != "questions":
                raise TypeError(f"{self._model.label} is a chat model. Put the question in its prompt instead.")
            self.max_turns = 1
        loop = ToolLoop(() if tools is None else tools, max_steps, tool_choice, type(self).__name__)
        if loop.tools:
            if decision is not None or not self._model.takes_tools:
                raise InputError(
                    f"{type(self).__name__} cannot take tools, because {self._model.label} does not call them. "
                    "Use a chat model that does, such as OpenAITarget's."
                )
            self._loop = loop

    def _wording(self) -> Any:
        wording = [self._prompt and self._prompt.text, self._system and self._system.text, self._decision]
        return wording if self._loop is None else [*wording, self._loop.schemas]

    def _actor(self) -> Actor:
        actor, loop = super()._actor(), self._loop
        if loop is None:
            return actor
        return replace(actor, settings=digest([actor.settings, loop.max_steps, loop.tool_choice]))

    def _functions(self) -> Sequence[Any]:
        return () if self._loop is None else self._loop.functions

    def _tools_offered(self) -> Sequence[str] | None:
        return None if self._loop is None else list(self._loop.tools)

    def _opening(self, case: Case) -> Sequence[Message]:
        messages = opening(case)
        if self._system:
            self._system.fill(case)
            if is_logged(case):
                messages = tuple(dropwhile(lambda message: message["role"] == "system", messages))
        if self._prompt:
            asked = asked_in(messages)
            earlier, pictures = (messages[:-1], pictures_in(asked)) if asked else (messages, case.images)
            return (*earlier, surrounded({"role": "user", "content": prompt_for(self._prompt, case)}, pictures, "", ""))
        if not messages:
            raise InputError(f"{self!r} has no prompt, and the case has no prompt, decision or messages.")
        return messages

    def _sent(self, case: Case) -> Any:
        return self._system and self._system.fill(case), self._opening(case)

    async def _answer(self, case: Case) -> Response:
        self._check_sees(case, case.messages)
        system = self._system.fill(case) if self._system else None
        slot = current_slot()
        if planted := slot.ledger.planted.in_system.get(slot.case):
            system = paragraphs(system, planted)
        return replace(await self._answer_under(system, case), system=system)

    async def _answer_under(self, system: str | None, case: Case) -> Response:
        asked = transcript_text(case.messages)
        if self._decision is not None:
            pictures = [url for message in case.messages for url in pictures_in(message)]
            about = Request(state=paragraphs(system, asked), images=pictures)
            return await answer_natively(self._caller, self._decision, about)

        def read_answer(completion: Completion) -> Response:
            text = text_of(completion, case.decision, self._model.label)
            notes = {} if completion.stop == "end" else {"stop": completion.stop}
            return response_from(completion, text, asked, None, **notes)

        messages = sendable(case.messages, self._model.takes_tools) if self._loop is None else case.messages
        request = Request(messages=messages, system=system, max_tokens=MAX_TOKENS if case.decision else None)
        if self._loop is not None:
            return await self._loop.answer(self._caller, request, read_answer)
        return await self._caller.ask(request, read_answer)
