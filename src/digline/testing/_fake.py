"""A model that replies from a script."""

import json
from collections.abc import Callable
from dataclasses import asdict
from typing import Unpack

from digline.core import Answer, ClaimReply, JudgeReply
from digline.targets import Completion, Model, ModelOptions, Request

Reply = str | JudgeReply | ClaimReply | Answer | Completion | Exception


class FakeModel(Model):
    """Gives `replies` in order, and then the last one for ever. Any role takes it in place of a model's name.

    A reply is text, a judge's reply, an `Answer`, a whole `Completion`, an exception to raise, or a function
    from the `Request` to one of those. With an `Answer` in the script, or `native=True`, it is a decision
    model. `requests` has all that it was asked. A token is four characters, for `pricing`.
    """

    provider = "fake"

    def __init__(
        self,
        *replies: Reply | Callable[[Request], Reply],
        name: str = "fake",
        native: bool = False,
        **options: Unpack[ModelOptions],
    ) -> None:
        if not replies:
            raise ValueError("FakeModel needs at least one reply.")
        super().__init__(name, **options)
        self.asked_by = "questions" if native or any(isinstance(reply, Answer) for reply in replies) else "text"
        self.requests: list[Request] = []
        self._replies = replies

    async def _complete(self, request: Request) -> Completion:
        step = self._replies[min(len(self.requests), len(self._replies) - 1)]
        self.requests.append(request)
        reply = step(request) if callable(step) else step
        if isinstance(reply, Exception):
            raise reply
        if isinstance(reply, Completion):
            return reply
        read = len(request.text) // 4 + 1
        if isinstance(reply, Answer):
            answers = {question.id: reply for question in request.questions}
            return Completion(answers=answers, input_tokens=read, output_tokens=0)
        text = reply if isinstance(reply, str) else json.dumps(asdict(reply))
        return Completion(text, input_tokens=read, output_tokens=len(text) // 4 + 1)
