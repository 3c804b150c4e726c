"""A judge against people's labels, in words and as JSON."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from digline.analysis import Agreement
from digline.core import Verdict
from digline.report._words import brief, percent, plural, with_interval


class Disagreement(NamedTuple):
    """A case, and the judge's verdict that a person's label contradicts."""

    case_id: str
    verdict: Verdict


class Marked(NamedTuple):
    """How one assertion's judge agrees with the labels.

    Attributes:
        assertion: The assertion's name.
        agreement: The figures.
        disagreements: The answers on which the two differ.
        threshold: The assertion's threshold, or `None` if its cases have different ones.
    """

    assertion: str
    agreement: Agreement
    disagreements: Sequence[Disagreement]
    threshold: float | None


@dataclass(frozen=True)
class MarkedSheet:
    """What a file of labels says of the judges.

    Attributes:
        runs: The ids of the runs whose answers were labelled.
        unlabelled: How many rows had no label.
        assertions: For each assertion, its name, its `Agreement`, the disagreements and its threshold.
        notes: What was assumed or left out, in sentences.
    """

    runs: Sequence[str]
    unlabelled: int
    assertions: Sequence[Marked]
    notes: Sequence[str] = ()


def sheet_json(sheet: MarkedSheet) -> dict[str, Any]:
    entries = [
        {
            "assertion": marked.assertion,
            "threshold": marked.threshold,
            **asdict(marked.agreement),
            "disagreements": [_disagreement(item) for item in marked.disagreements],
        }
        for marked in sheet.assertions
    ]
    return {"runs": list(sheet.runs), "unlabelled": sheet.unlabelled, "assertions": entries, "notes": list(sheet.notes)}


def sheet_lines(sheet: MarkedSheet) -> Iterator[str]:
    for number, marked in enumerate(sheet.assertions):
        if number:
            yield ""
        yield from _assertion_lines(marked)
    if sheet.unlabelled:
        rows = plural(sheet.unlabelled, "row")
        yield f"{rows} had no label. If those were the hard ones, these figures flatter the judge."
    yield from sheet.notes


def _disagreement(item: Disagreement) -> dict[str, str]:
    return {
        "case_id": item.case_id,
        "judge": item.verdict.status,
        "person": "fail" if item.verdict.status == "pass" else "pass",
        "reason": item.verdict.reason,
    }


def _assertion_lines(marked: Marked) -> Iterator[str]:
    found, disagreements = marked.agreement, marked.disagreements
    matched, kappa = found.labels - len(disagreements), found.kappa
    yield f"{marked.assertion}: the judge agrees with {matched:,} of {plural(found.labels, 'label')}."
    yield from (f"  {warning}" for warning in found.warnings)
    yield f"  Agreement    {with_interval(found.agreement)}"
    yield f"  Baseline     {percent(found.majority)} by always giving the commonest label, {found.commonest_label}"
    yield "  Kappa        " + (f"{kappa.value:.2f} ({kappa.low:.2f} to {kappa.high:.2f})" if kappa else "–")
    yield f"  Sensitivity  {with_interval(found.sensitivity)} of good answers pass"
    yield f"  Specificity  {with_interval(found.specificity)} of bad answers fail"
    corrected = (
        with_interval(found.corrected_pass_rate) if found.corrected_pass_rate else "unknown until more are labelled"
    )
    yield f"  Pass rate    {percent(found.judged_pass_rate)} by the judge; corrected for its errors, {corrected}"
    yield f"  Threshold    {_threshold_advice(marked)}"
    yield "  Intervals are 95%. The disagreements:" if disagreements else "  Intervals are 95%."
    for entry in map(_disagreement, disagreements):
        marks = f"person {entry['person']}, judge {entry['judge']}"
        yield f"    {brief(entry['case_id'])}: {marks}: {brief(entry['reason'], 200)}"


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
