"""A judge against a person's marks, in words and as JSON."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from digline.analysis import Agreement
from digline.report._label_sheet import Item
from digline.report._words import brief, percent, plural, with_interval


class Marked(NamedTuple):
    """How one assertion's judge agrees with the marks, and the answers on which it does not."""

    assertion: str
    agreement: Agreement
    disagreements: Sequence[Item]


@dataclass(frozen=True)
class MarkedSheet:
    """What a sheet of marks says of the judges.

    Attributes:
        runs: The ids of the runs whose answers were marked.
        unlabelled: How many rows had no mark.
        assertions: For each assertion, its name, its `Agreement` and the disagreements.
    """

    runs: Sequence[str]
    unlabelled: int
    assertions: Sequence[Marked]


def sheet_json(sheet: MarkedSheet) -> dict[str, Any]:
    entries = [
        {"assertion": name, **asdict(found), "disagreements": [_disagreement(item) for item in items]}
        for name, found, items in sheet.assertions
    ]
    return {"runs": list(sheet.runs), "unlabelled": sheet.unlabelled, "assertions": entries}


def sheet_lines(sheet: MarkedSheet) -> Iterator[str]:
    for number, marked in enumerate(sheet.assertions):
        if number:
            yield ""
        yield from _assertion_lines(*marked)
    if sheet.unlabelled:
        rows = plural(sheet.unlabelled, "row")
        yield f"{rows} had no label. If those were the hard ones, these figures flatter the judge."


def _disagreement(item: Item) -> dict[str, str]:
    return {
        "case_id": item.result.case_id,
        "judge": item.verdict.status,
        "person": "fail" if item.verdict.status == "pass" else "pass",
        "reason": item.verdict.reason,
    }


def _assertion_lines(name: str, found: Agreement, disagreements: Sequence[Item]) -> Iterator[str]:
    kappa = found.kappa
    yield f"{name}: the judge agrees with {found.labels - len(disagreements):,} of {plural(found.labels, 'label')}."
    yield from (f"  {warning}" for warning in found.warnings)
    yield f"  Agreement    {with_interval(found.agreement)}"
    yield "  Kappa        " + (f"{kappa.value:.2f} ({kappa.low:.2f} to {kappa.high:.2f})" if kappa else "–")
    yield f"  Sensitivity  {with_interval(found.sensitivity)} of good answers pass"
    yield f"  Specificity  {with_interval(found.specificity)} of bad answers fail"
    corrected = (
        with_interval(found.corrected_pass_rate) if found.corrected_pass_rate else "unknown until more are labelled"
    )
    yield f"  Pass rate    {percent(found.judged_pass_rate)} by the judge; corrected for its errors, {corrected}"
    yield "  Intervals are 95%. The disagreements:" if disagreements else "  Intervals are 95%."
    for entry in map(_disagreement, disagreements):
        marks = f"person {entry['person']}, judge {entry['judge']}"
        yield f"    {brief(entry['case_id'])}: {marks}: {brief(entry['reason'], 200)}"
