"""A model that replies from a script."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Unpack

from digline.core import Answer, ClaimReply, JudgeReply, ToolCall
from digline.targets import Completion, Model, ModelOptions, Request

Reply = str | JudgeReply | ClaimReply | Answer | ToolCall | Sequence[ToolCall] | Completion | Exception


class FakeModel(Model):
    """Gives `replies` in order, and then the last one for ever. Any role takes it in place of a model's name.

    A token is four characters, for `pricing`. It takes tools and pictures; set `takes_tools` or `takes_images` to
    `False` for a model that does not.

    Args:
        replies: Each is text, a judge's reply, an `Answer`, a `ToolCall` or a list of them, a whole `Completion`,
            an exception to raise, or a function from the `Request` to one of those.
        name: The model's name.
        native: Make it a decision model, as an `Answer` among the replies does.
        options: Any model's options, such as `pricing`.

    Attributes:
        requests: All that it was asked.
    """

    provider = "fake"
    takes_tools = True
    takes_images = True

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
        if isinstance(reply, ToolCall | Sequence) and not isinstance(reply, str):
            made = [reply] if isinstance(reply, ToolCall) else reply
            calls = [{"name": call.name, "arguments": call.arguments} for call in made]
            return Completion(tool_calls=calls, input_tokens=read, output_tokens=len(json.dumps(calls)) // 4 + 1)
        text = reply if isinstance(reply, str) else json.dumps(asdict(reply))
        return Completion(text, input_tokens=read, output_tokens=len(text) // 4 + 1)
