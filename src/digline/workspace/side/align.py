"""Having a judge's model write guidelines from half of people's labels, and trying them on the other half."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from digline.analysis.findings import Alignment, is_held_out, measured
from digline.analysis.labels import LabelledAnswer
from digline.core import Assertion, Case, CaseResult, InputError, Judged, Response, Run, Suite
from digline.core.checks import context_of, input_of
from digline.core.values import as_text, paragraphs
from digline.options import PACK_OPTIONS, Options
from digline.report.words import brief
from digline.store import StoredRun
from digline.workspace.side.source import SideSource, Steps, json_subject
from digline.workspace.sources.source import Subject
from digline.workspace.sources.suite import load_suite

_FEWEST = 10
"""With fewer held-out labels, hardly any gain could be told from chance."""
_MOST_SHOWN = 16
"""With each cut to a few lines, so many fit in a context of 8,000 tokens."""
_WRITE = (
    "You graded the outputs below, and so did a person, whose verdict is the right one. Work out what the person cares "
    'about that you missed. Reply with "guidelines", a list of at most 8 short rules that would have led you to the '
    "person's verdicts. Each must be general enough for outputs that you have not seen, and name no single example."
)


@dataclass(frozen=True, kw_only=True)
class _OfAJudge(SideSource):
    """About the judge of one `assertion` of a suite, which is in `file` or else `loaded`."""

    loaded: Suite | None
    assertion: str

    @property
    def can_travel(self) -> bool:
        return self.loaded is None and super().can_travel

    def _suite(self, about: Sequence[Run], options: Options) -> Suite:
        """Load the suite, without the settings that do not bear on judging one answer."""
        if options.given(PACK_OPTIONS):
            raise InputError("--price, --max-tokens and --key-variable are for a SPEC. A suite names its own judges.")
        suite = self.loaded or load_suite(self.file or Path(), needs_target=False).suite
        if suite.tenant != about[0].tenant:
            raise InputError(f"Run {about[0].id} belongs to the tenant {about[0].tenant!r}, and the suite to another.")
        return replace(suite, name=about[0].suite, run_assertions=(), samples=1, min_agreement=None, user=None)

    def _checks(self, suite: Suite) -> dict[str, Any]:
        """The assertion, by the id of each case that has it."""
        found: dict[str, Any] = {
            case.id: check
            for case in suite.cases
            for check in (*suite.assertions, *case.assertions)
            if check.name == self.assertion and isinstance(check._innermost(), Judged)
        }
        if not found:
            raise InputError(f"The suite no longer has a judged assertion named {self.assertion!r}. Name one it has.")
        if not all(hasattr(check._innermost().judge, "_adopting") for check in found.values()):
            raise InputError(f"The judge of {self.assertion!r} is a function. Guidelines are for a provider's judge.")
        return found


@dataclass(frozen=True, kw_only=True)
class WriteGuidelines(_OfAJudge):
    """One call, which shows `examples`. Its case keeps what the judge's `instructions_file` says now."""

    purpose = "guidelines"

    examples: Sequence[str]
    out: Path

    def subject(self, about: Sequence[Run], options: Options) -> Subject:
        suite = self._suite(about, options)
        judge = next(iter(self._checks(suite).values()))._innermost().judge
        if judge._instructions_file == self.out.resolve():
            raise InputError(f"The judge reads {self.out} now, so that would adopt them unread. Choose another --out.")
        prompt = paragraphs(_WRITE, judge._rules and f"You follow these already:\n{judge._rules}", *self.examples)
        case = Case("guidelines", prompt=prompt, metadata={"adopted": judge._guidelines})
        rules = {"type": "array", "items": {"type": "string"}, "minItems": 1, "maxItems": 8}
        return json_subject(judge, [case], suite, guidelines=rules)


@dataclass(frozen=True, kw_only=True)
class TryGuidelines(_OfAJudge):
    """Judges `answers` without and with `guidelines`. It is never given their labels."""

    purpose = "align"

    guidelines: str
    answers: Sequence[tuple[str, Case, Response]]

    def subject(self, about: Sequence[Run], options: Options) -> Subject:
        suite = self._suite(about, options)
        checks = self._checks(suite)
        # Both are asked today, so that a judge that has changed since the run is not taken for a gain.
        twins = {
            id(check): [_named(check, "before"), _named(_guided(check, self.guidelines), "after")]
            for check in checks.values()
        }
        kept = [(name, case, response) for name, case, response in self.answers if case.id in checks]
        cases = [replace(case, id=name, assertions=twins[id(checks[case.id])]) for name, case, _ in kept]
        answers = {name: CaseResult(name, (), responses=(response,)) for name, _, response in kept}
        origins = {name: case.id for name, case, _ in kept}
        trial = replace(suite, cases=cases, assertions=())
        return Subject(None, trial, None, answers=answers, related=lambda case: origins[case.id])


def _named(check: Assertion, name: str) -> Assertion:
    twin = copy.copy(check)
    twin.name = name
    return twin


def _guided(check: Any, guidelines: str) -> Any:
    """The assertion as it would be with `guidelines` in its judge's `instructions_file`."""
    twin = copy.copy(check)
    if check._innermost() is not check:
        twin.inner = _guided(check.inner, guidelines)
    else:
        twin.judge = check.judge._adopting(guidelines)
    return twin


def aligned(
    suite: Path | Suite,
    assertion: str,
    labelled: Sequence[LabelledAnswer],
    about: Sequence[StoredRun | Run],
    out: Path,
    steps: Steps,
) -> Alignment:
    """Write guidelines for `out` from the labels of one assertion in the runs that it is `about`, and try them."""
    decided = [item for item in labelled if item.answer.rule.name == assertion and item.passed is not None]
    held_out = [item for item in decided if is_held_out(item.answer.result.case_id)]
    learning = [item for item in decided if not is_held_out(item.answer.result.case_id)]
    if min(len(held_out), len(learning)) < _FEWEST:
        others = sorted({item.answer.rule.name for item in labelled} - {assertion})
        raise InputError(
            f"Run {about[0].id} has {len(decided)} labels of {assertion!r}, too few for {_FEWEST} in each half. Label "
            "about 100 answers in `digline view`, or name the run that was labelled with --run."
            + (f" It has labels of {', '.join(others)}." if others else "")
        )
    if not any(map(_disagrees, learning)):
        raise InputError(f"The judge agrees with all {len(learning)} labels that it may learn from. Label more first.")
    telling = [item for item in learning if _disagrees(item) or _notes(item)]
    telling.sort(key=lambda item: (not _disagrees(item), not _notes(item)))
    file, loaded = (None, suite) if isinstance(suite, Suite) else (suite, None)
    shared: dict[str, Any] = {"about": about, "file": file, "loaded": loaded, "assertion": assertion}

    writing = steps.run(WriteGuidelines(examples=list(map(_example, telling[:_MOST_SHOWN])), out=out, **shared))
    (result,) = writing.results
    if writing.status != "pass" or result.case is None:
        return Alignment(assertion, None, None, len(learning), runs=steps.runs)
    rules = "\n".join(f"- {brief(rule, 1000)}" for rule in result.verdicts[0].metadata["guidelines"])
    guidelines = paragraphs(result.case.metadata["adopted"], rules)

    named = {f"{item.answer.result.case_id}#{number}": item for number, item in enumerate(held_out, 1)}
    answers = [(name, item.answer.result.case, item.answer.response) for name, item in named.items()]
    trial = steps.run(TryGuidelines(guidelines=guidelines, answers=answers, **shared))  # type: ignore[arg-type]
    labels = {name: bool(item.passed) for name, item in named.items()}
    return measured(Alignment(assertion, guidelines, out, len(learning), runs=steps.runs), trial, labels)


def _disagrees(item: LabelledAnswer) -> bool:
    return (item.answer.verdict.status == "pass") != item.passed


def _notes(item: LabelledAnswer) -> str:
    return " | ".join(label.note for label in item.labels if label.note)


def _example(item: LabelledAnswer) -> str:
    answer, case = item.answer, item.answer.result.case
    lines = {
        "Criterion": brief(answer.rule.rubric or answer.rule.kind, 200),
        "Context": brief(" ".join(context_of(answer.response, case)), 200),
        "Input": brief((input_of(answer.response, case) or "")[-250:], 250),  # A long input ends with its question.
        "Output": brief(as_text(answer.response.output), 600),
        "You": f"{answer.verdict.status}. {brief(answer.verdict.reason, 150)}",
        "The person": f"{'pass' if item.passed else 'fail'}. {brief(_notes(item), 300)}".strip(),
    }
    return "\n".join(f"{label}: {text}" for label, text in lines.items() if text)
