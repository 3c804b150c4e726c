"""A judge against people's labels."""

from collections.abc import Iterator

from digline.analysis.stats import Estimate
from digline.report.document import (
    Block,
    Document,
    Field,
    Item,
    Link,
    Listing,
    Medium,
    Note,
    Section,
    Span,
    Summary,
    Words,
    only,
)
from digline.report.sections.report import Report
from digline.report.sheets.agreement import Disagreement, Marked, MarkedSheet, TwoReviewers
from digline.report.words.language import numeral, tr, tr_n
from digline.report.words.phrases import brief, few, percent, plural, said, with_interval


def against_people(report: Report) -> Iterator[Block]:
    """For a report: how far each target's verdicts can be trusted, where people have labelled its answers."""
    for target in report.targets:
        for sheet in report.agreement:
            if list(sheet.runs) == [target.run.id]:
                yield Section(report.who(target), _findings(sheet))


def agreement(sheet: MarkedSheet) -> Document:
    """For `digline agreement`, which says whose verdicts it speaks of."""
    notes = list(sheet.notes)
    for name in (marked.assertion for marked in sheet.assertions):
        if number := sheet.unlabelled_for(name):
            rows = plural(number, "row")
            notes.append(f"{name}: {rows} had no label. If those were the hard ones, its figures flatter the judge.")
    labels = sum(marked.agreement.labels for marked in sheet.assertions)
    matched = sum(map(_matched, sheet.assertions))
    title = ", ".join(marked.assertion for marked in sheet.assertions) or "Labels"
    answer = f"The judge agrees with {matched:,} of {plural(labels, 'label')}" if labels else "No answer was decided"
    detail = f"These are the verdicts of run{'s' * (len(sheet.runs) > 1)} {', '.join(sheet.runs)}."
    return Document(
        _findings(sheet, titled=len(sheet.assertions) > 1), Summary(title, "neutral", answer, detail, notes)
    )


def _matched(marked: Marked) -> int:
    return round(marked.agreement.agreement.value * marked.agreement.labels)


def _findings(sheet: MarkedSheet, titled: bool = True) -> Iterator[Block]:
    for marked in sheet.assertions:
        title = tr_n(
            "{name}: the judge agrees with {matched} of {n} label.",
            "{name}: the judge agrees with {matched} of {n} labels.",
            marked.agreement.labels,
            name=marked.assertion,
            matched=numeral(_matched(marked)),
        )
        yield Section(title if titled else "", _figures(marked))
    if sheet.reviewers:
        yield Section(tr("The reviewers against each other"), [_two(name, two) for name, two in sheet.reviewers])
    if sheet.undecided:
        yield tr(
            "Left out, as skipped or evenly split: {n}. If those were the hard ones, these figures flatter the judge.",
            n=numeral(sheet.undecided),
        )


def _figures(marked: Marked) -> Iterator[Block]:
    found = marked.agreement
    corrected = found.corrected_pass_rate
    figures = {
        tr("Pass rate"): tr(
            "{judged} by the judge; corrected for its errors, {corrected}",
            judged=percent(found.judged_pass_rate),
            corrected=with_interval(corrected) if corrected else tr("unknown until more are labelled"),
        ),
        tr("Agreement"): with_interval(found.agreement),
        tr("Commonest label"): (
            tr("{share} agreement by always saying pass", share=percent(found.majority))
            if found.commonest_label == "pass"
            else tr("{share} agreement by always saying fail", share=percent(found.majority))
        ),
        tr("Kappa"): _kappa(found.kappa),
        tr("Sensitivity"): tr("{share} of good answers pass", share=with_interval(found.sensitivity)),
        tr("Specificity"): tr("{share} of bad answers fail", share=with_interval(found.specificity)),
    }
    if not marked.is_sample:
        yield Note(
            tr("These answers were not drawn at random from this run, so they may be unlike the rest."), "caution"
        )
    yield from (Note(said(warning), "caution") for warning in found.warnings)
    yield from (Field(title, [figure]) for title, figure in figures.items())
    yield only(Medium.TERMINAL, Field("Threshold", [_threshold_advice(marked)]))
    yield Note(tr("Intervals are 95%."))
    if marked.not_random:
        yield tr_n(
            "{n} more label is kept out of these figures, since its answer was not drawn at random.",
            "{n} more labels are kept out of these figures, since their answers were not drawn at random.",
            marked.not_random,
        )
    if lines := list(map(_disagreement, marked.disagreements)):
        listed = Item(Span(tr("The disagreements:"), "strong"), [Listing(lines, first=5)])
        yield only(Medium.TERMINAL | Medium.PAGE, listed)


def _kappa(kappa: Estimate | None) -> str:
    if kappa and (kappa.low, kappa.high) == (-1, 1):
        return tr("{value} (no interval is known)", value=numeral(kappa.value, ".2f"))
    return with_interval(kappa, ".2f")


def _disagreement(item: Disagreement) -> Words:
    words = tr("person pass, judge fail:") if item.label == "pass" else tr("person fail, judge pass:")
    notes = [Span(tr("Note: {note}", note=brief(note, 200)), "quote") for note in item.notes]
    case = Span(brief(item.case_id), "name", Link({"case": item.case_id}))
    return case, words, Span(brief(item.verdict.reason, 200), "quote"), *notes


def _two(assertion: str, two: TwoReviewers) -> Words:
    sentence = tr_n(
        "{first} and {second} agree on {share} of {n} answer. Kappa is {kappa}.",
        "{first} and {second} agree on {share} of {n} answers. Kappa is {kappa}.",
        two.labels,
        first=brief(two.first),
        second=brief(two.second),
        share=with_interval(two.agreement),
        kappa=_kappa(two.kappa),
    )
    differing = tr("They differ on {cases}.", cases=few(two.differing))
    link = Link(ids=two.differing, title=tr("The reviewers differ"))
    return Span(assertion, "name"), sentence, Span(differing, link=link) if two.differing else ""


def _threshold_advice(marked: Marked) -> str:
    best, now = marked.agreement.best_threshold, marked.agreement.agreement.value
    if best is None:
        return "none can be suggested, since the scores or the labels are all alike"
    found = f"{best.threshold:g} agrees best: {with_interval(best.agreement)}, cross-validated."
    if marked.threshold is None:
        return found
    if best.agreement.value > now:
        return f"{found} Yours, {marked.threshold:g}, gives {percent(now)}."
    return f"{found} That is no better than yours, {marked.threshold:g}, so keep it."
