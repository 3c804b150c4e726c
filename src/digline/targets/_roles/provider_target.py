"""`ProviderTarget`: a prompt in, text out."""

from collections.abc import Sequence
from typing import Any, Unpack

from digline.calls._role import TargetRole
from digline.core import Case, Decision, InputError, Response
from digline.core._present import asked_in, opening
from digline.core._values.messages import Message, transcript_text
from digline.core._values.plain import paragraphs
from digline.targets._model.model import Model, ModelOptions
from digline.targets._model.wire import Completion, Request
from digline.targets._roles.base import ModelRole, response_from
from digline.targets._roles.closed import MAX_TOKENS, text_of
from digline.targets._roles.native import answer_natively
from digline.targets._roles.template import PathLike, around, given_template


class ProviderTarget(ModelRole, TargetRole):
    """Fills the `{name}` slots of `prompt` and `system` from a case, and returns the model's text.

    Without a `prompt` it sends the case's own prompt, closed question or messages. With `decision`, a
    model that answers questions natively is asked that one about each prompt, which makes it a classifier.
    """

    def __init__(
        self,
        model: str | Model,
        *,
        prompt: str | None = None,
        prompt_file: PathLike | None = None,
        system: str | None = None,
        system_file: PathLike | None = None,
        decision: Decision | None = None,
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

    def _wording(self) -> Any:
        return [self._prompt and self._prompt.text, self._system and self._system.text, self._decision]

    def _opening(self, case: Case) -> Sequence[Message]:
        if self._system:
            self._system.fill(case)
        messages = opening(case)
        if self._prompt:
            earlier = messages[:-1] if asked_in(messages) else messages
            return (*earlier, {"role": "user", "content": around(self._prompt, case)})
        if not messages:
            raise InputError(f"{self!r} has no prompt, and the case has no prompt, decision or messages.")
        return messages

    async def _answer(self, case: Case) -> Response:
        system = self._system.fill(case) if self._system else None
        asked = transcript_text(case.messages)
        if self._decision is not None:
            return await answer_natively(self._caller, self._decision, paragraphs(system, asked))

        def read(completion: Completion) -> Response:
            text = text_of(completion, case.decision, self._model.label)
            notes = {} if completion.stop == "end" else {"stop": completion.stop}
            return response_from(completion, text, asked, None, **notes)

        limit = None if case.decision is None else MAX_TOKENS
        return await self._caller.ask(Request(messages=case.messages, system=system, max_tokens=limit), read)
