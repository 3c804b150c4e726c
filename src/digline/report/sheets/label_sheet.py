"""A run's judged answers as a spreadsheet for a person to mark, without the judge's verdicts."""

from collections.abc import Sequence
from contextlib import suppress

from digline.analysis.labels import JudgedAnswer
from digline.core import InputError
from digline.core.checks import context_of, input_of, scenario_rubric
from digline.core.template import Template
from digline.core.values import as_text, digest, paragraphs
from digline.report.sheets.export import csv_text
from digline.report.words.phrases import inert

_CELL_LIMIT = 32_000
"""Excel spills a cell of over 32,767 characters into the next row."""


def item_id(answer: JudgedAnswer) -> str:
    """Text that a spreadsheet will not take for a number or a date, and that changes with the answer."""
    about = [answer.result.case_id, answer.rule.name, answer.sample, answer.response.output]
    return f"run/{answer.run.id}/{digest(about)}"


def criterion_of(answer: JudgedAnswer) -> str:
    """What the judge looked for, in words, with the case's values in its slots. Empty if the check does not say."""
    rule, case = answer.rule, answer.result.case
    if rule.family == "Faithfulness":
        return f"At least {rule.threshold:.0%} of the output's claims are supported by the context."
    if rule.rubric and case:
        with suppress(InputError):  # The docstring of a user's own check may have braces that are no slots.
            return Template(rule.rubric, "rubric").fill(case)
    return rule.rubric or (case and scenario_rubric(case)) or ""


def to_sheet(items: Sequence[JudgedAnswer]) -> str:
    """CSV with a byte-order mark, by which Excel knows UTF-8."""
    rows = [_row(item) for item in items]
    columns = [name for name in rows[0] if name in ("label", "note") or any(row[name] for row in rows)]
    return csv_text([{name: _cell(row[name]) for name in columns} for row in rows])


def _row(item: JudgedAnswer) -> dict[str, str]:
    case, response = item.result.case, item.response
    return {
        "case": item.result.case_id,
        "assertion": item.rule.name,
        "criterion": criterion_of(item),
        "context": paragraphs(*context_of(response, case)),
        "input": input_of(response, case) or "",
        "expected": as_text(case.expected) if case and case.expected is not None else "",
        "output": as_text(response.output),
        "label": "",
        "note": "",
        "item": item_id(item),
    }


def _cell(text: str) -> str:
    text = inert(text)
    return text if len(text) <= _CELL_LIMIT else f"{text[:_CELL_LIMIT]} [cut here; the report has the rest]"
