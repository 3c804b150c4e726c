"""Checks in which a judge scores the answer."""

from collections.abc import Iterator
from dataclasses import dataclass

from digline.core._checks.judged import Judged, Judging
from digline.core._template import Template
from digline.core._values.case import Case
from digline.core._values.judges import AsyncJudge, Judge
from digline.core._values.numbers import Ratio
from digline.core._values.response import Response
from digline.core._values.text import not_blank


@dataclass(init=False, eq=False, repr=False)
class LlmRubric(Judged):
    """A judge scores the output against a rubric, seeing the input and the context.

    Attributes:
        rubric: What a good answer is like. Its slots take `{expected}` and the case's `vars`.
        judge: Who scores it.
    """

    rubric: str

    def __init__(
        self,
        rubric: str,
        judge: Judge | AsyncJudge,
        *,
        name: str | None = None,
        threshold: Ratio | None = None,
        tolerance: Ratio | None = None,
        strict: bool = False,
    ) -> None:
        not_blank(rubric, "LlmRubric's rubric")
        self.rubric = rubric
        super().__init__(judge, name=name, threshold=threshold, tolerance=tolerance, strict=strict)

    def check(self, response: Response, case: Case | None) -> Judging:
        rubric, _ = self._filled(case)
        reply = yield self.rubric_prompt(rubric, response, case)
        return self.scored(reply.score, reply.reason)

    def _filled(self, case: Case | None) -> tuple[str, list[str]]:
        if case is None or "{" not in self.rubric:
            return self.rubric, []
        return Template(self.rubric, "rubric").fill_what_can_be(case, expected=case.expected)

    def _criterion(self) -> str:
        return self.rubric

    def _cautions(self, case: Case) -> Iterator[str]:
        for slot in self._filled(case)[1]:
            yield f"Nothing fills {slot} in the rubric of {self.name} for some cases, so the judge sees it as it is."
