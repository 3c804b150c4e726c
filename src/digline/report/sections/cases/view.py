"""One case in full, as the page shows it when it is opened and as `digline show` prints it."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher

from digline.core import Case, CaseResult, Response
from digline.core.checks import scenario_rubric
from digline.core.values import FurtherAnswer, as_text, worst
from digline.report.document import Block, Columns, Field, Item, Medium, Note, Pictures, Quote, Section, Span
from digline.report.extracts.cases import CaseDetail, Sample, samples_of
from digline.report.sections.cases import choices
from digline.report.sections.cases.asked import (
    Asked,
    asked_of,
    folded,
    folded_sources,
    gist,
    quote,
    quoting,
    unanswered,
)
from digline.report.sections.cases.changes import Change
from digline.report.sections.cases.checks import checks
from digline.report.sections.cases.conversation import conversation
from digline.report.sections.report import TargetRun
from digline.report.words.language import tr
from digline.report.words.phrases import duration, money, target_of
from digline.report.words.verdicts import shifted, status_of, status_word

_MOST_WORDS_COMPARED = 400
_LEAST_LIKENESS = 0.5
"""Texts that share less than this are shown whole, since a marked difference would be harder to read."""


@dataclass(frozen=True, slots=True)
class TargetResult:
    """One target's `result` for a case, with its `change` since the baseline."""

    target: TargetRun
    result: CaseResult
    change: Change = field(default_factory=Change)


def shown_case(details: Sequence[CaseDetail]) -> Iterator[Block]:
    """One case as each of several runs answered it, for `digline show`."""
    first, found = details[0], []
    for index, detail in enumerate(details):
        name = target_of(detail.run)
        found.append(TargetResult(TargetRun(index, name, name, detail.run), detail.result))
    yield Span("Case", "muted"), Span(first.result.case_id, "name"), Span("of", "muted"), first.run.suite
    yield from CaseView(found, in_panels=True).blocks()
    if any(detail.run.redacted for detail in details):
        yield Note("This run is redacted, so it has only what its suite releases.")


class CaseView:
    """One case, as each target answered it.

    What all its answers were asked stands once, above them. What differs stands with the answer that it led to.

    Args:
        found: Each target's result.
        in_panels: Whether each target's answers go under its name.
    """

    def __init__(self, found: Sequence[TargetResult], in_panels: bool) -> None:
        self._found, self._in_panels = found, in_panels
        self._case = case = found[0].result.case
        self._answers = [[(one, asked_of(item.result.case, one)) for one in samples_of(item.result)] for item in found]
        answered = [asked for answers in self._answers for sample, asked in answers if sample.response]
        self._is_answered = bool(answered)
        self._every = answered or [asked_of(case, unanswered(case))]
        first = self._every[0]
        self._same_question = all(_question_of(asked) == _question_of(first) for asked in self._every)
        # Where the inputs differ, the case's own words are what they have in common.
        self._common = first if self._same_question else asked_of(case, unanswered(case))
        self._shared = [item for item in first.sources if all(item in asked.sources for asked in self._every)]

    @property
    def gist(self) -> str:
        """The question in short."""
        return gist(self._case, self._every[0])

    def blocks(self) -> list[Block]:
        """The question and what is expected, then the answers with their checks."""
        asked = [*self._question(), *expected_of(self._case), Section("", _labels(self._case), media=Medium.TERMINAL)]
        if self._in_panels and not all(item.result.skipped for item in self._found):
            return [*asked, Columns(list(map(self._panel, self._found, self._answers)))]
        return [*_since_baseline(self._found[0].change), *asked, *self._graded(self._found[0], self._answers[0])]

    def _panel(self, item: TargetResult, answers: Sequence[tuple[Sample, Asked]]) -> Item:
        # Runs that are set side by side can have had different versions of the case.
        is_other_version = item.result.digest != self._found[0].result.digest
        status = status_of(item.result)
        return Item(
            (item.target, Span(status_word(status), status)),
            [
                Section("", [Field("Run", [item.target.run.id])], media=Medium.TERMINAL),
                *(expected_of(item.result.case) if is_other_version else ()),
                *self._graded(item, answers),
                *_since_baseline(item.change),
            ],
            "panel",
            item.target.index,
        )

    def _question(self) -> Iterator[Block]:
        first, case = self._every[0], self._case
        if content := [*question_parts(self._common, case), *folded_sources(self._shared, first.sources)]:
            yield Field(tr("Question") if self._common.text or self._common.variables else tr("Given"), content)
        if not self._is_answered:
            yield from conversation(first, None, case, ())
        if case and case.follow_ups and not any(asked.steps for asked in self._every):
            yield Field(tr("Follow-ups"), [quote(text) for text in case.follow_ups])

    def _graded(self, item: TargetResult, answers: Sequence[tuple[Sample, Asked]]) -> Iterator[Block]:
        result = item.result
        for sample, asked in answers:
            fields = list(self._answer(sample, asked, result.case))
            if len(answers) == 1:
                yield from fields
                continue
            status = worst(sample.verdicts)
            title = Span(tr("Sample {n} of {total}", n=sample.number, total=len(answers)), "strong")
            yield Item((title, Span(status_word(status) if sample.verdicts else "", status)), fields, "sample")
        if item.change.earlier:
            yield from _in_the_baseline(item.change.earlier, result)
        yield Field(
            tr("Skipped") if result.skipped else tr("Checks"), checks(item.target.run, result, item.change.before)
        )
        if further := [answer for answer in item.target.run.further if answer.case_id == result.case_id]:
            yield Field(tr("Further answers"), list(_further(further)))
        if result.shuffled:
            decision = result.case.decision if result.case else None
            yield Field(tr("With the options shuffled"), list(choices.output(result.shuffled, decision)))

    def _answer(self, sample: Sample, asked: Asked, case: Case | None) -> Iterator[Block]:
        response = sample.response
        if response is None:
            yield Field(tr("Answer"), [Span(tr("No answer was received."), "muted")])
            return
        own: list[Block] = []
        if not self._same_question:
            variables = [item for item in asked.variables if item not in self._common.variables]
            pictures = [url for url in asked.pictures if url not in self._common.pictures]
            own += question_parts(replace(asked, variables=variables, pictures=pictures), case)
        if own and self._in_panels:
            own = [folded(tr("The input as it was sent"), *own)]
        own += folded_sources([item for item in asked.sources if item not in self._shared], asked.sources)
        if own:
            yield Field(tr("Input"), own)
        yield from conversation(asked, response, case, sample.verdicts)
        if response.sources is not None:
            yield Field(tr("Sources"), [_ids(response.sources, case.relevant if case else None)])
        if response.reasoning:
            yield folded(tr("Reasoning"), quote(response.reasoning))
        yield Field(tr("Answer"), [*choices.output(response, case.decision if case else None), *_figures(response)])
        if response.usage or response.metadata or response.first_token_ms is not None:
            yield Section("", _usage(response), media=Medium.TERMINAL)


def _question_of(asked: Asked) -> tuple[object, ...]:
    return asked.text, asked.variables, asked.pictures


def question_parts(asked: Asked, case: Case | None) -> Iterator[Block]:
    """The question, with the variables and pictures that it does not hold."""
    if asked.text:
        yield quoting(asked.text, asked.sources, case)
    if len(asked.variables) == 1 and not asked.text and not asked.steps:
        yield quoting(asked.variables[0][1], ())
    else:
        yield from (Field(name, [quote(value)]) for name, value in asked.variables)
    if asked.pictures:
        yield Pictures(asked.pictures)


def expected_of(case: Case | None) -> Iterator[Block]:
    """What the case says of a good answer."""
    if case is None:
        return
    if case.goal:
        yield Field(tr("The user's goal"), [quote(case.goal)])
    if case.decision:
        yield from choices.options(case.decision)
    elif rubric := scenario_rubric(case):
        yield Field(tr("Expected"), [quote(rubric)])
    if case.expected is not None:
        yield Field(tr("Expected"), [quote(as_text(case.expected))])
    if case.relevant is not None:
        yield Field(tr("Relevant sources"), [_ids(case.relevant)])


def _since_baseline(change: Change) -> Iterator[Block]:
    lines = [shifted(shift) for shift in change.regressions]
    lines += [tr("{shift} Noise can explain that.", shift=shifted(shift)) for shift in change.within_noise]
    if "edited" in change.kinds:
        lines.append(tr("The case was edited since the baseline."))
    if "new" in change.kinds:
        lines.append(tr("The baseline does not have this case."))
    if lines:
        yield Field(tr("Since the baseline"), lines)


def _further(answers: Sequence[FurtherAnswer]) -> Iterator[Block]:
    """What the gate got by asking again. Answers that are alike are shown once."""
    for (status, output), times in Counter((worst(answer.verdicts), answer.output) for answer in answers).items():
        yield Span(status_word(status), status), Span(tr("{n} of {total}", n=times, total=len(answers)), "muted")
        if output is not None:
            yield quote(output)


def _in_the_baseline(earlier: CaseResult, result: CaseResult) -> Iterator[Block]:
    """The baseline's answers, and what was asked or expected then if that differs."""
    if not earlier.responses:
        yield Field(tr("Baseline answer"), [Span(tr("It is not stored here."), "muted")])
        return
    old, new = samples_of(earlier), samples_of(result)[0]
    for sample in old:
        title = tr("Baseline answer {n}", n=sample.number) if len(old) > 1 else tr("Baseline answer")
        blocks: list[Block] = [Span(tr("No answer was received."), "muted")]
        if sample.response:
            blocks = list(choices.output(sample.response, earlier.case.decision if earlier.case else None))
        yield Field(title, blocks)
    if len(old) == 1 and (difference := _difference(old[0].output or "", new.output or "")):
        yield Field(tr("Difference"), [difference])
    if old[0].input and new.input and old[0].input != new.input:
        marked = _difference(old[0].input, new.input)
        title = tr("How the input changed") if marked else tr("The input in the baseline")
        yield folded(title, marked or quote(old[0].input))
    if (expected := list(expected_of(earlier.case))) != list(expected_of(result.case)):
        yield folded(tr("What the baseline expected"), *expected)


def _difference(old: str, new: str) -> Quote | None:
    """Both texts in one, with the words that were removed and added marked. `None` if they are equal or unalike."""
    before, after = re.findall(r"\S+\s*", old), re.findall(r"\S+\s*", new)
    if before == after or max(len(before), len(after)) > _MOST_WORDS_COMPARED:
        return None
    matcher = SequenceMatcher(None, before, after, autojunk=False)
    if matcher.ratio() < _LEAST_LIKENESS:
        return None
    pieces: list[str | Span] = []
    for operation, start, end, new_start, new_end in matcher.get_opcodes():
        gone, come = "".join(before[start:end]), "".join(after[new_start:new_end])
        changed = [Span(text, style) for text, style in ((gone, "removed"), (come, "added")) if text]
        pieces += [come] if operation == "equal" else changed
    return Quote(pieces)


def _ids(ids: Sequence[str], relevant: Sequence[str] | None = None) -> Block:
    mark = Span(tr("relevant"), "accepted")
    parts = [part for name in ids for part in (Span(name, "key"), mark if name in (relevant or ()) else "")]
    return tuple(parts) or Span(tr("(none)"), "muted")


def _figures(response: Response) -> Iterator[Block]:
    figures = [duration(response.latency_ms)] if round(response.latency_ms or 0) else []
    if response.cost_usd:
        figures.append(money(response.cost_usd))
    if figures:
        yield Note(" · ".join(figures))


def _labels(case: Case | None) -> Iterator[Block]:
    """What the page has among a case's tags, or leaves out."""
    if case:
        labels = {"Group": case.group, "Label": case.label, "Severity": case.severity, "Metadata": case.metadata}
        yield from (Field(title, [quote(as_text(value))]) for title, value in labels.items() if value)


def _usage(response: Response) -> Iterator[Block]:
    figures = [f"{name} {as_text(used)}" for name, used in (response.usage or {}).items() if used]
    if response.first_token_ms is not None:
        figures.append(f"first token after {duration(response.first_token_ms)}")
    if figures:
        yield Field("Usage", [", ".join(figures)])
    if response.metadata:
        yield Field("Metadata", [quote(as_text(response.metadata))])
