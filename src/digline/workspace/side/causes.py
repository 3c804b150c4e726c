"""Having a model name the causes of a run's failures, and then put each failure under one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice, zip_longest
from random import Random
from typing import Any

from digline.analysis.findings import Causes, causes_as_assigned, causes_by_wording
from digline.core import Case, CaseResult, Run
from digline.core.checks import question_of
from digline.core.values import as_text, paragraphs, telling_sample
from digline.options import Options
from digline.report.words import brief
from digline.store import StoredRun
from digline.workspace.side.source import SideSource, Steps, check_has_payload, json_subject, side_suite
from digline.workspace.sources.source import Subject

_MOST_SHOWN = 30
"""With each cut to a few lines, so many fit in a context of 8,000 tokens."""
_NAME = (
    "Below are failures from a test of an application. Find the few underlying causes that they share: as few as cover "
    'them, and at most 10. Reply with "causes", a list with a short and specific name for each. No two may overlap.'
)
_ASSIGN = (
    'Which of the numbered causes best explains the failure below? Reply with "reason", one sentence, and "cause", '
    "its number."
)


def causes_by_model(run: Run, about: StoredRun | Run, judge: Any, steps: Steps) -> Causes:
    """The causes that `judge` finds. If it names none, they go by wording, and the side run says why."""
    check_has_payload(run)
    worded = causes_by_wording(run)
    if not worded.causes:
        return worded
    # The groups take turns, so that a rare kind of failure is shown too.
    turns = zip_longest(*(Random(0).sample(cause.cases, cause.count) for cause in worded.causes))
    shown = list(islice((case_id for turn in turns for case_id in turn if case_id), _MOST_SHOWN))
    naming = steps.run(NameCauses(about=[about], model=judge, shown=shown))
    if naming.status != "pass":
        return replace(worded, runs=steps.runs)
    names: dict[str, str] = {}
    for name in naming.results[0].verdicts[0].metadata["causes"]:
        names.setdefault(name.strip().casefold(), brief(name, 120))
    steps.run(AssignCauses(about=[about], model=judge, names=[*names.values(), "(none of these)"]))
    return causes_as_assigned(run, steps.runs)


@dataclass(frozen=True, kw_only=True)
class NameCauses(SideSource):
    """One call, which shows the failures with the ids in `shown`."""

    purpose = "naming causes"

    shown: Sequence[str]

    def subject(self, about: Sequence[Run], options: Options) -> Subject:
        (run,) = about
        places = [at for at, result in enumerate(run.outline) if result.case_id in self.shown]
        prompt = paragraphs(_NAME, *(_failure(run.results[at], 250) for at in places))
        names = {"type": "array", "items": {"type": "string"}, "minItems": 1, "maxItems": 10}
        return json_subject(self.judge(options), [Case("causes", prompt=prompt)], side_suite(run), causes=names)


@dataclass(frozen=True, kw_only=True)
class AssignCauses(SideSource):
    """A call for each failure, which can only choose one of `names`."""

    purpose = "causes"

    names: Sequence[str]

    def subject(self, about: Sequence[Run], options: Options) -> Subject:
        (run,) = about
        listed = "\n".join(f"{number}. {name}" for number, name in enumerate(self.names, 1))
        failed = (run.results[at] for at, result in enumerate(run.outline) if result.status == "fail")
        chosen_among = {"causes": list(self.names)}
        cases = [
            Case(result.case_id, prompt=paragraphs(_ASSIGN, listed, _failure(result, 1000)), metadata=chosen_among)
            for result in failed
        ]
        number = {"type": "integer", "enum": list(range(1, len(self.names) + 1))}
        return json_subject(self.judge(options), cases, side_suite(run), reason={"type": "string"}, cause=number)


def _failure(result: CaseResult, longest: int) -> str:
    """A failed case in a few lines, of which none is over `longest`."""
    failed = [verdict for verdict in result.verdicts if verdict.status == "fail"]
    lines = []
    if response := telling_sample(result, failed[0]):
        asked = question_of(response, result.case) or ""  # A long input ends with its question.
        lines += [f"Input: {brief(asked[-longest:], longest)}", f"Output: {brief(as_text(response.output), longest)}"]
    return "\n".join([*lines, *(f"Failed {item.name}: {brief(item.reason, longest)}" for item in failed)])
