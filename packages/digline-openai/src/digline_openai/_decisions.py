"""OpenAI's Decisions API."""

from importlib import import_module

from digline.targets import Completion, ModelError, Request
from digline_openai._client import OpenAIModel

MAX_OPTIONS = 255


class DecisionsModel(OpenAIModel):
    asked_by = "questions"
    question_types = frozenset({"choice"})

    def _open(self) -> None:
        super()._open()
        import_module("digline_openai._decisions_reply")  # Here, so that the time it takes is not a call's latency.

    def _price_list(self) -> str | None:
        return "openai-decisions" if self.is_vendor else None

    def _check(self, request: Request) -> None:
        for question in request.questions:
            if len(question.options) > MAX_OPTIONS:
                raise ModelError(f"The question has {len(question.options)} options; the limit is {MAX_OPTIONS}.")

    async def _complete(self, request: Request) -> Completion:
        from digline_openai._decisions_reply import DecisionsReply, completion_of

        (question,) = request.questions
        choices = [
            {"value": key, "description": description} if description else {"value": key}
            for key, description in question.options.items()
        ]
        asked = {"type": "choice", "name": question.id, "instructions": question.instructions, "choices": choices}
        body = {**self.extra_body, "model": self.name, "input": request.state_text, "questions": [asked]}
        return completion_of(await self._post("/decisions", body, DecisionsReply), question)
