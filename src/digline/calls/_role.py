"""What the runner knows of a plugin's targets and judges, whose package it cannot import."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Protocol

from digline.calls._loop import block
from digline.calls._perimeter import Host
from digline.core import Case, Response
from digline.core._present import blind
from digline.core._values.case import Message
from digline.core._values.run import Actor


class KnownModel(Protocol):
    @property
    def label(self) -> str: ...

    def _route(self) -> Sequence[Host]:
        """The endpoint, then any proxy. Empty for a model in this process."""

    def _is_priced(self) -> bool: ...

    def _ensure_open(self) -> None:
        """Find the key, build the client or load the weights. It blocks, and sends no request."""

    async def _knock(self) -> None:
        """Raise unless the first host of the route accepts a connection. It sends nothing."""


class Role:
    """A target or judge whose model calls can be seen."""

    def _models(self) -> Sequence[KnownModel]:
        raise NotImplementedError

    def _actor(self) -> Actor:
        raise NotImplementedError


class JudgeRole(Role):
    def __call__(self, prompt: str, /) -> Any:
        return block(self._judge(prompt))

    async def _judge(self, prompt: str) -> Any:
        raise NotImplementedError


class TargetRole(Role):
    max_turns: int | None = None
    _lists_options = False
    """Whether it shows a closed question's options even when the case has a prompt of its own."""

    def __call__(self, case: Case, /) -> Response:
        case = blind(case)
        role = self._for(case)
        return block(role._answer(replace(case, messages=role._opening(case))))

    def _for(self, case: Case) -> "TargetRole":
        """The target that answers this case."""
        return self

    def _opening(self, case: Case) -> Sequence[Message]:
        """The conversation up to the first answer. Raises `InputError` if the case cannot be asked."""
        raise NotImplementedError

    async def _answer(self, case: Case) -> Response:
        """Answer `case.messages`."""
        raise NotImplementedError
