"""Asking a judge which of two runs' answers is better, in both orders."""

from collections.abc import Sequence
from dataclasses import dataclass

from digline.analysis.findings import outcome_of
from digline.core import Case, CaseResult, InputError, Judged, Response, Run, Verdict, judge_prompt
from digline.core.checks import Judging, context_of, input_of, question_of
from digline.core.present import input_text
from digline.core.values import as_text, digest, paragraphs, question_digest
from digline.options import Options
from digline.report.words import plural
from digline.workspace.side.source import SideSource, check_has_payload, side_suite
from digline.workspace.sources.source import Subject
from digline.workspace.sources.stored import Answers

_INSTRUCTION = (
    "The output holds two answers to the same input. Compare them by the rubric. Score 1 if the first answer is "
    "better, 0 if the second answer is better, and 0.5 if they are equally good. Neither their order nor their length "
    "makes one better."
)


@dataclass(frozen=True, kw_only=True)
class Pairwise(SideSource):
    """The answers of the two runs that it is about, the old and the new, to each case that both were asked."""

    purpose = "pairwise"

    criterion: str

    def subject(self, about: Sequence[Run], options: Options) -> Subject:
        old, new = about
        for run in about:
            check_has_payload(run)
        if old.tenant != new.tenant:
            raise InputError(f"These runs belong to two tenants, {old.tenant!r} and {new.tenant!r}. Name two of one.")
        earlier, cases, answers, clusters = Answers(old), [], {}, {}
        for result in new.results:
            other = earlier.get(result.case_id)
            if other is not None and (pair := _pair(other, result)):
                cases.append(pair[0])
                answers[result.case_id] = CaseResult(result.case_id, (), responses=(pair[1],))
                clusters[result.case_id] = result.cluster
        if not cases:
            raise InputError(f"Runs {old.id} and {new.id} have no question in common. Name two runs of one suite.")
        warnings = []
        asked = {result.case_id for run in about for result in run.outline if not result.skipped}
        if left_out := len(asked) - len(cases):
            warnings.append(f"Left out: {plural(left_out, 'case')} that only one run asked, or whose question changed.")
        if max(old.samples, new.samples) > 1:
            warnings.append("Of each case's samples, the first that was answered was judged.")
        suite = side_suite(new, cases, [Compared(self.judge(options), self.criterion)])
        return Subject(None, suite, None, answers=answers, related=lambda case: clusters[case.id], warnings=warnings)


def _pair(old: CaseResult, new: CaseResult) -> tuple[Case, Response | None] | None:
    """A case with the old answer as `expected`, and the new one as a response. `None` if they were asked otherwise.

    What only one target was shown, such as its own prompt, is kept from the judge, which would favour that one.
    """
    case = new.case
    if case is None or old.case is None or old.skipped or new.skipped:
        return None
    if question_digest(case) != question_digest(old.case):
        return None
    before, after = (next(filter(None, result.responses), None) for result in (old, new))
    if before is None or after is None:
        return Case(case.id, group=case.group), None
    asked = question_of(after, case)
    if asked != question_of(before, case):
        asked = input_text(case)
    passages = dict.fromkeys([*context_of(before, case), *context_of(after, case)])
    context = [text for text in passages if text not in (asked or "")]
    pair = Case(case.id, expected=_whole(before, case), context=context, group=case.group, images=case.images)
    return pair, Response(_whole(after, case), input=asked)


def _whole(response: Response, case: Case) -> str:
    """An answer, after the earlier turns and the tool calls that led to it."""
    output = as_text(response.output)
    if response.tool_calls or len(response.turns or ()) > 1:
        return paragraphs(input_of(response, case), f"Last reply:\n{output}")
    return output


@dataclass(eq=False, repr=False)
class Compared(Judged):
    """Whether the answer is better than `expected`. A pair passes once it is judged, whatever its `outcome`."""

    criterion: str

    default_threshold = 0.5

    def check(self, response: Response, case: Case | None) -> Judging:
        assert case is not None
        old, new = str(case.expected), as_text(response.output)
        if old == new:
            return Verdict("pass", reason="The answers are identical.", metadata={"outcome": "tie"})
        # No answer can hold its own digest, so none can pretend that the other has begun.
        mark = digest(sorted([old, new]))[:8]
        new_first, old_first = yield [
            judge_prompt(
                _INSTRUCTION,
                rubric=f"The first answer is better than the second by this criterion: {self.criterion}",
                context=case.context,
                input=response.input,
                output=f"[First answer, {mark}]\n{first}\n\n[Second answer, {mark}]\n{second}",
                images=case.images,
            )
            for first, second in ((new, old), (old, new))
        ]
        found = {"outcome": outcome_of(new_first.score, old_first.score), "longer_by": len(new) - len(old)}
        reason = f"With the new answer first: {new_first.reason}\nWith the old answer first: {old_first.reason}"
        return Verdict("pass", reason=reason, metadata=found)

    def _criterion(self) -> str:
        return self.criterion
