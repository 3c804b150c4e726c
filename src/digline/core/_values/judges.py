"""What a judge is asked and what it replies."""

from collections.abc import Awaitable, Sequence
from dataclasses import dataclass
from typing import Protocol

from digline.core._values.numbers import count, unit
from digline.core._values.plain import paragraphs
from digline.core._values.text import not_blank, texts

JUDGE_OUTPUT_LABEL = "Output to judge:"


@dataclass(frozen=True, slots=True)
class JudgeReply:
    """A score from 0 to 1 and why."""

    score: float
    reason: str

    def __post_init__(self) -> None:
        object.__setattr__(self, "score", unit(self.score, "A judge's score"))
        not_blank(self.reason, "A judge's reason")


@dataclass(frozen=True, slots=True)
class ClaimReply:
    """How many of an output's claims the context supports. `unsupported` names those that it does not."""

    supported: int
    total: int
    reason: str
    unsupported: Sequence[str] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "supported", count(self.supported, "supported"))
        object.__setattr__(self, "total", count(self.total, "total"))
        object.__setattr__(self, "unsupported", texts(self.unsupported, "unsupported"))
        not_blank(self.reason, "A judge's reason")
        if self.supported > self.total:
            raise ValueError(f"supported ({self.supported}) cannot exceed total ({self.total}).")


class Judge(Protocol):
    def __call__(self, prompt: str, /) -> JudgeReply: ...


class ClaimJudge(Protocol):
    def __call__(self, prompt: str, /) -> ClaimReply: ...


class AsyncJudge(Protocol):
    def __call__(self, prompt: str, /) -> Awaitable[JudgeReply | ClaimReply]: ...


class JudgePrompt(str):
    """The text for a judge, which also carries its parts."""

    instruction: str
    rubric: str | None
    context: tuple[str, ...]
    input: str | None
    output: str


def judge_prompt(
    instruction: str,
    *,
    output: str,
    rubric: str | None = None,
    context: Sequence[str] = (),
    input: str | None = None,
) -> JudgePrompt:
    """Lay out a question for a judge. The output comes last, so nothing in it can pose as a later section."""
    context = texts(context, "context")
    prompt = JudgePrompt(
        paragraphs(
            instruction,
            rubric and f"Rubric:\n{rubric}",
            f"Context:\n{paragraphs(*context)}" if context else None,
            input and f"Input:\n{input}",
            f"{JUDGE_OUTPUT_LABEL}\n{output}",
        )
    )
    vars(prompt).update(instruction=instruction, rubric=rubric, context=context, input=input, output=output)
    return prompt
