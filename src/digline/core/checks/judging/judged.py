"""The base of every check that asks a judge."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from digline.core.checks.assertion import Assertion
from digline.core.checks.criterion import GRADED_TOLERANCE
from digline.core.checks.evidence import context_beside, input_of, pictures_of
from digline.core.checks.steps import Ask, Compute, Grading, advance
from digline.core.values.built_in import is_built_in
from digline.core.values.case import Case
from digline.core.values.copies import private_copy
from digline.core.values.errors import failure_reason
from digline.core.values.json_data import as_text
from digline.core.values.judges import ClaimReply, JudgeReply, judge_prompt
from digline.core.values.response import Response

RUBRIC_INSTRUCTION = "Score how well the output meets the rubric, from 0 (not at all) to 1 (fully)."

MET_ABOVE = 0.5
"""Where a check counts things that are met or not, each must score more than this."""

Judging = Generator[Any, Any, Any]
"""A judged assertion's `check`: it yields prompts, is sent the replies, and returns the result."""


@dataclass(eq=False, repr=False)
class Judged(Assertion):
    """A check that asks a judge. It needs a `threshold`.

    To write your own, make `check` a generator. It yields a prompt and is sent the judge's reply, or yields a list
    of prompts, which are asked at once, and is sent a list of replies:

        @dataclass
        class Covers(Judged):
            topics: list[str]

            def check(self, response, case):
                replies = yield [self.rubric_prompt(f"Covers {topic}.", response, case) for topic in self.topics]
                return min(reply.score for reply in replies)

    Attributes:
        judge: A provider's judge, or your own function from a prompt to a reply.
        reply_type: On the class: `JudgeReply` (the default), or `ClaimReply` for a claim judge.
    """

    judge: Any

    default_threshold: ClassVar[float | None] = None
    default_tolerance = GRADED_TOLERANCE
    reply_type: ClassVar[type] = JudgeReply

    def __post_init__(self) -> None:
        super().__post_init__()
        kind, judge = type(self).__name__, self.judge
        if not callable(judge) or isinstance(judge, type):
            raise TypeError(f"{kind}'s judge must be a judge or a function of the prompt, got {judge!r}.")
        gives = getattr(judge, "_reply", None)
        if gives in (JudgeReply, ClaimReply) and gives not in self._reply_types():
            needed = "ClaimJudge" if self.reply_type is ClaimReply else "Judge"
            raise TypeError(f"{kind} needs the provider's {needed}, got {type(judge).__name__}.")

    def rubric_prompt(self, rubric: str, response: Response, case: Case | None) -> str:
        """A prompt that has the judge score the output against `rubric`.

        The judge also sees the context, the pictures, and the input or the conversation with its tool calls.
        """
        asked = input_of(response, case)
        return judge_prompt(
            RUBRIC_INSTRUCTION,
            rubric=rubric,
            context=context_beside(asked, response, case),
            input=asked,
            output=as_text(response.output),
            images=pictures_of(response, case),
        )

    def _reply_types(self) -> tuple[type, ...]:
        """The replies that it can use."""
        return (self.reply_type,)

    def _failure_lead(self) -> str:
        """How the reason starts when no usable reply came."""
        return "The judge failed: "

    def _cautions(self, case: Case) -> Iterator[str]:
        if case.images and not getattr(self.judge, "_sees_pictures", True):
            yield f"The judge of {self.name} cannot see pictures, so it cannot grade the cases that have them."

    def _criterion(self) -> str | None:
        """What the judge looks for, in words, for the reports and for a person who labels answers."""
        kind = type(self)
        summary = (kind.__doc__ or "").strip().partition("\n")[0]
        is_a_signature = summary.startswith(f"{kind.__name__}(")  # `dataclass` writes one in place of a docstring.
        return None if is_a_signature else summary or None

    def _checking(self, response: Response, case: Case | None) -> Grading:
        is_ours = is_built_in(type(self).check)
        lead = "" if is_ours else "The check failed: "
        try:
            judging = self.check(response, case) if is_ours else self.check(private_copy(response), private_copy(case))
            if not isinstance(judging, Generator):
                return self._verdict(judging)
            replies, asked = None, 0
            while True:
                if is_ours:
                    has_ended, value = advance(judging, replies)
                else:
                    has_ended, value = yield Compute(advance, (judging, replies), owner=type(self))
                if has_ended:
                    return self._verdict(value)
                prompts = [value] if isinstance(value, str) else _prompts(value)
                try:
                    replies = yield Ask(self.judge, prompts, asked)
                except Exception as error:
                    return self.error(failure_reason(error, self._failure_lead()))
                if wrong := [reply for reply in replies if not isinstance(reply, self._reply_types())]:
                    wanted, got = self.reply_type.__name__, type(wrong[0]).__name__
                    return self.error(f"The judge must return a {wanted}, got {got}.")
                replies, asked = replies[0] if isinstance(value, str) else replies, asked + len(prompts)
        except Exception as error:
            return self.error(failure_reason(error, lead))


def _prompts(value: Any) -> Sequence[str]:
    if not isinstance(value, list | tuple) or not all(isinstance(prompt, str) for prompt in value):
        raise TypeError(f"A judged check yields a prompt or a list of prompts, got {type(value).__name__}.")
    return value
