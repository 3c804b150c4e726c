"""The embedded model."""

import asyncio
import math
import os
import time
from typing import Any, Unpack

from digline.core import InputError
from digline.targets import Completion, Model, ModelError, ModelOptions, Request
from digline_local._cache import stamp
from digline_local._engine import Engine, load
from digline_local._prompts import LAYOUT, conversation
from digline_local._questions import PosedQuestion

MAX_TOKENS = 512

_FOR_SERVERS = ("base_url", "headers", "verify", "extra_body")


class LocalModel(Model):
    """A T5 model in this process, named by its hub name or its folder. `api_key` is accepted and unused."""

    provider = "local"
    asked_by = "questions"
    question_types = frozenset({"choice", "yes_no"})
    # One call uses every core, so a second would only wait, and the wait would count as its latency.
    max_in_flight = 1

    _engine: Engine

    def __init__(self, name: str | os.PathLike[str], **options: Unpack[ModelOptions]) -> None:
        for option in _FOR_SERVERS:
            if options.get(option) is not None:
                raise InputError(
                    f"A local model runs in this process, so it takes no {option}. "
                    "Leave that out or, to reach a server, use the openai provider."
                )
        temperature = options.get("temperature")
        if temperature is not None and not (isinstance(temperature, int | float) and 0 <= temperature < math.inf):
            raise InputError(f"temperature must be a number from 0 up, got {temperature!r}.")
        options.pop("api_key", None)
        super().__init__(os.fspath(name) if isinstance(name, os.PathLike) else name, **options)

    def _reports_cost(self) -> bool:
        return True

    def _settings(self) -> Any:
        return [super()._settings(), LAYOUT]

    def _weights_stamp(self) -> str:
        return stamp(self.name)

    def _open(self) -> None:
        try:
            self._engine = load(self.name)
        except InputError as error:
            raise InputError(f"{self.label}: {error}") from None

    async def _complete(self, request: Request) -> Completion:
        deadline = time.monotonic() + self.timeout
        return await asyncio.to_thread(self._answer if request.questions else self._write, request, deadline)

    def _write(self, request: Request, deadline: float) -> Completion:
        prompt = conversation(request)
        source = self._engine.source(prompt)
        self._check_language(prompt)
        most = self.max_tokens or MAX_TOKENS
        text, written, ended = self._engine.generate(
            source, most, request.temperature, lambda: time.monotonic() > deadline
        )
        if not ended and written < most:
            raise self._too_slow()
        return self._served(len(source), written, text=text, stop="end" if ended else "length")

    def _answer(self, request: Request, deadline: float) -> Completion:
        state = request.state_text
        questions = [PosedQuestion(self._engine, state, question) for question in request.questions]
        self._check_language(state)
        answers = {}
        for posed in questions:
            if time.monotonic() > deadline:
                raise self._too_slow()
            answers[posed.question.id], on_options = posed.answer()
            if on_options < 0.5:
                self._warn(
                    f"{self.label} would not have replied with an option to some questions, so those answers "
                    "mean little. Is it tuned to follow instructions, as flan-t5 is?"
                )
        return self._served(sum(len(posed.source) for posed in questions), len(questions), answers=answers)

    def _check_language(self, text: str) -> None:
        self._engine.vocabulary.check_language(text)
        if self._engine.vocabulary.looks_foreign(text):
            self._warn(f"{self.label} knows few of the words in some inputs, so those answers mean little.")

    def _too_slow(self) -> ModelError:
        return ModelError(f"It did not finish in {self.timeout:g} s. Raise `timeout`.")

    def _served(self, read: int, written: int, **reply: Any) -> Completion:
        revision = self._engine.revision
        model = f"{self.name}@{revision[:12]}" if revision else None
        return Completion(model=model, input_tokens=read, output_tokens=written, cost_usd=0.0, **reply)
