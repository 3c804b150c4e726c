"""Assertions that ask a judge. Each is two pure halves, and the runner awaits the judge between them."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Unpack

from digline.core._checks.assertion import GRADED_TOLERANCE, Assertion, Limits, settled
from digline.core._present import document_texts, input_text
from digline.core._values.case import Case, not_blank
from digline.core._values.judges import AsyncJudge, ClaimJudge, ClaimReply, Judge, JudgeReply, judge_prompt
from digline.core._values.plain import as_text
from digline.core._values.response import Response
from digline.core._values.verdict import Verdict

RUBRIC_INSTRUCTION = "Score how well the output meets the rubric, from 0 (not at all) to 1 (fully)."
CLAIMS_INSTRUCTION = "Count the factual claims that the output makes, and how many of them the context supports."


class Judged(Assertion):
    _threshold: ClassVar[float | None] = None
    _tolerance = GRADED_TOLERANCE
    _reply: type = JudgeReply

    def __init__(self, judge: Callable[[str], Any], **limits: Unpack[Limits]) -> None:
        super().__init__(**limits)
        kind = type(self).__name__
        if not callable(judge) or isinstance(judge, type):
            raise TypeError(f"{kind}'s judge must be a judge or a function of the prompt, got {judge!r}.")
        gives = getattr(judge, "_reply", None)
        if gives in (JudgeReply, ClaimReply) and gives is not self._reply:
            needed = "ClaimJudge" if self._reply is ClaimReply else "Judge"
            raise TypeError(f"{kind} needs the provider's {needed}, got {type(judge).__name__}.")
        self.judge = judge

    def _check(self, response: Response, case: Case | None) -> Verdict:
        prompt = self._prompt(response, case)
        return prompt if isinstance(prompt, Verdict) else self._grade(settled(self.judge(prompt)))

    def _prompt(self, response: Response, case: Case | None) -> str | Verdict:
        """The question for the judge, or the verdict when there is nothing to ask."""
        raise NotImplementedError

    def _grade(self, reply: Any) -> Verdict:
        if not isinstance(reply, self._reply):
            return self._error(f"The judge must return a {self._reply.__name__}, got {type(reply).__name__}.")
        if not isinstance(reply, ClaimReply):
            return self._scored(reply.score, reply.reason)  # type: ignore[attr-defined]
        if not reply.total:
            return self._error(f"The judge found no claims to check: {reply.reason}")
        return self._scored(
            reply.supported / reply.total,
            reply.reason,
            supported=reply.supported,
            total=reply.total,
            unsupported=list(reply.unsupported),
        )


def context_of(response: Response, case: Case | None) -> Sequence[str]:
    if response.context is not None:
        return response.context
    return (case.context or document_texts(case)) if case else ()


def input_of(response: Response, case: Case | None) -> str | None:
    return response.input or (input_text(case) if case else None)


def rubric_prompt(rubric: str, response: Response, case: Case | None) -> str:
    asked = input_of(response, case)
    return judge_prompt(
        RUBRIC_INSTRUCTION,
        rubric=rubric,
        context=[text for text in context_of(response, case) if not _shown(text, asked, case)],
        input=asked,
        output=as_text(response.output),
    )


def _shown(text: str, asked: str | None, case: Case | None) -> bool:
    """Whether this is a document that the input already holds, and so need not be paid for twice."""
    return case is not None and text in document_texts(case) and text in (asked or "")


class LlmRubric(Judged):
    """A judge scores the output against `rubric`, seeing the input and the context."""

    def __init__(self, rubric: str, judge: Judge | AsyncJudge, **limits: Unpack[Limits]) -> None:
        not_blank(rubric, "LlmRubric's rubric")
        super().__init__(judge, **limits)
        self.rubric = rubric

    def _settings(self) -> Any:
        return self.rubric

    def _prompt(self, response: Response, case: Case | None) -> str | Verdict:
        return rubric_prompt(self.rubric, response, case)


class Faithfulness(Judged):
    """The share of the output's claims that the context supports. No context, or no claims, is an error."""

    _reply = ClaimReply

    def __init__(self, judge: ClaimJudge | AsyncJudge, **limits: Unpack[Limits]) -> None:
        super().__init__(judge, **limits)

    def _prompt(self, response: Response, case: Case | None) -> str | Verdict:
        context, output = context_of(response, case), as_text(response.output)
        if not any(text.strip() for text in context):
            return self._error("There is no context to check claims against. Give the case or the response one.")
        if not output.strip():
            return self._error("The output is empty, so it has no claims to check.")
        return judge_prompt(CLAIMS_INSTRUCTION, context=context, input=input_of(response, case), output=output)
