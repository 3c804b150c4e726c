"""A case that failed, in a few lines: each answer that went wrong, with what led to it."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from digline.analysis.gate import Shift
from digline.core import CaseResult, Response, Run, Verdict
from digline.core.values import FurtherAnswer, field_verdicts
from digline.report.document import Block, Field, Item, Listing, Medium, Span, Target, only
from digline.report.extracts.cases import Sample, samples_of
from digline.report.sections.cases.asked import asked_of, gist, unanswered
from digline.report.sections.cases.conversation import Utterance, utterances
from digline.report.words.language import numeral, tr, tr_n
from digline.report.words.phrases import brief, severity_words
from digline.report.words.verdicts import findings, shift_scores, shifted, unsupported, verdict_heading

FIRST_CASES = 2
"""How many failed cases fit on a terminal's screen."""
_LONGEST_QUESTION = 160


def failed_case(run: Run, result: CaseResult, target: Target | str = "") -> Item:
    """A case with each check that it failed."""
    failed = [verdict for verdict in result.verdicts if verdict.status == "fail"]
    checks = [_check(f"{verdict_heading(item, run.rule_of(result, item))}.", item, run.samples) for item in failed]
    return _case(result, target, {verdict.name for verdict in failed}, checks, checks)


def shifted_case(run: Run, result: CaseResult, shifts: Sequence[Shift]) -> Item:
    """A case with each of its scores that fell. A short screen says what the gate found once, under all the cases."""
    result = as_it_failed(run, result, shifts)
    # A field's shift is explained by the verdict on the whole answer.
    verdicts = {part.name: verdict for verdict in result.verdicts for part in field_verdicts(verdict).values()}
    verdicts |= {verdict.name: verdict for verdict in result.verdicts}
    checks = [_check(shifted(shift), verdicts[shift.assertion], run.samples) for shift in shifts]
    lines = [_check(f"{shift_scores(shift)}.", verdicts[shift.assertion], run.samples) for shift in shifts]
    return _case(result, "", {verdicts[shift.assertion].name for shift in shifts}, checks, lines)


def as_it_failed(run: Run, result: CaseResult, shifts: Sequence[Shift]) -> CaseResult:
    """The result, or in its place the further answer that failed a strict check which the case's own samples passed."""
    names = {shift.assertion for shift in shifts if shift.kind == "strict"}
    names -= {verdict.name for verdict in result.verdicts if verdict.status == "fail"}
    for answer in run.further if names else ():
        failed = {verdict.name for verdict in answer.verdicts if verdict.status == "fail"}
        if answer.case_id == result.case_id and names & failed:
            return _with_answer(result, answer)
    return result


def failed_further(run: Run) -> list[CaseResult]:
    """Each case in which a further answer failed a strict check, with that answer in place of its own."""
    failures = run.strict_failures(run.further)
    answers = {item.case_id: item for item in run.further if any((item.case_id, v) in failures for v in item.verdicts)}
    places = [(at, result.case_id) for at, result in enumerate(run.outline) if result.case_id in answers]
    return [_with_answer(run.results[at], answers[case_id]) for at, case_id in places]


def _with_answer(result: CaseResult, answer: FurtherAnswer) -> CaseResult:
    asked = next((response.input for response in result.responses if response), None)
    responses = () if answer.output is None else (Response(answer.output, input=asked),)
    return replace(result, verdicts=answer.verdicts, responses=responses)


def _case(
    result: CaseResult, target: Target | str, names: Collection[str], checks: Sequence[Item], lines: Sequence[Item]
) -> Item:
    """`lines` stand for the `checks` on a short screen."""
    severity = Span(severity_words()[result.severity] if result.severity else "", "tag")
    cut = Listing([replace(line, kind="line") for line in lines])
    short = only(Medium.SCREEN, *evidence(result, names, longest=130), cut)
    whole = only(Medium.DETAILED, *evidence(result, names), Listing(checks))
    return Item((Span(result.case_id, "name"), target, severity), [short, whole])


def _check(heading: str, verdict: Verdict, samples: int) -> Item:
    claims = dict.fromkeys(claim for _, item in findings(verdict, samples) for claim in unsupported(item))
    listing = Listing([(f"{tr('Unsupported')}:", Span(brief(claim, 200), "quote")) for claim in claims], first=2)
    return Item((heading, Span(brief(verdict.reason, 500), "quote")), [listing])


def evidence(
    result: CaseResult, names: Collection[str], most_samples: int = 2, most_steps: int = 10, longest: int = 240
) -> Iterator[Block]:
    """The samples that failed one of the checks with these `names`, each with its own input and conversation.

    Samples that are alike are shown once. If none failed, the first that has an answer is shown. No text is longer
    than `longest`.
    """
    samples = samples_of(result)
    answered = [sample for sample in samples if sample.response]
    wrong = [item for item in answered if any(one.status == "fail" and one.name in names for one in item.verdicts)]
    inputs_differ = len({sample.input for sample in answered}) > 1
    alike: dict[tuple[tuple[str, str], ...], list[int]] = {}
    for sample in wrong or answered[:1] or [unanswered(result.case)]:
        alike.setdefault(tuple(_facts(result, sample, inputs_differ, most_steps)), []).append(sample.number)
    for facts, numbers in list(alike.items())[:most_samples]:
        fields = [Field(label, [Span(brief(text, longest) or tr("(empty)"), "quote")]) for label, text in facts]
        if answered and len(numbers) < len(samples):
            slots = {"which": ", ".join(map(str, numbers)), "total": len(samples)}
            yield Item(tr_n("Sample {which} of {total}", "Samples {which} of {total}", len(numbers), **slots), fields)
        else:
            yield from fields
    if hidden := sum(len(numbers) for numbers in list(alike.values())[most_samples:]):
        yield tr_n("{n} more sample failed.", "{n} more samples failed.", hidden)


def _facts(result: CaseResult, sample: Sample, inputs_differ: bool, most_steps: int) -> Iterator[tuple[str, str]]:
    asked, response = asked_of(result.case, sample), sample.response
    said = [item for item in utterances(asked.steps, response) if item.kind != "system"]
    if not any(item.kind == "user" for item in said):
        question = (sample.input or "") if inputs_differ else gist(result.case, asked)
        if question == sample.input and len(question) > _LONGEST_QUESTION:
            # A long input starts with its documents and ends with its question.
            question = f"…{question[2 - _LONGEST_QUESTION :]}"
        if question:
            yield tr("Question"), question
    if response and response.context is not None:
        yield tr("Context"), " | ".join(response.context) or tr("(nothing was retrieved)")
    lines = [(item.label, _in_one_line(item)) for item in said]
    if len(lines) > most_steps + 1:  # How the conversation began, and how it ended.
        lines[1 : 1 - most_steps] = [("…", tr("{n} steps left out", n=numeral(len(lines) - most_steps)))]
    yield from lines
    if response:
        yield tr("Answer"), sample.output or ""


def _in_one_line(said: Utterance) -> str:
    if said.kind == "call":
        return f"{said.tool}({said.text})"
    return " ".join([said.text, *(tr("[a picture]") for _ in said.pictures)])
