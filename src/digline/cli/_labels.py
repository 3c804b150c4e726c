"""`digline labels` and `digline agreement`."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from random import Random

from digline.analysis import Agreement, agreement
from digline.cli._exit_codes import FINE
from digline.cli._output import say, show_json, write_out
from digline.core import InputError, Run
from digline.datasets._formats.table import Table, read_table
from digline.report._label_sheet import Item, judged_items, to_sheet
from digline.report._words import brief, percent, plural, with_interval
from digline.store import Store

_MARKS = dict.fromkeys(("pass", "passed", "p", "yes", "y", "true", "1", "ok"), True) | dict.fromkeys(
    ("fail", "failed", "f", "no", "n", "false", "0"), False
)
_ITEM = re.compile(r"run/([^/]+)/\w+")


def _by_assertion(items: Iterable[Item]) -> dict[str, list[Item]]:
    groups: dict[str, list[Item]] = {}
    for item in items:
        groups.setdefault(item.rule.name, []).append(item)
    return groups


def _read(sheet: Path) -> Table:
    # Only the ASCII columns are read back, so whichever code page Excel saved the others in does no harm.
    table = read_table(sheet, ("label", "item", "case", "assertion", "output"), errors="replace")
    if missing := [name for name in ("label", "item") if name not in table.columns]:
        raise InputError(f"{sheet} has no {missing[0]!r} column. Keep the columns that `digline labels` wrote.")
    return table


def write_labels(runs: Sequence[Run], size: int, assertion: str | None, out: Path) -> int:
    groups = _by_assertion(item for run in runs for item in judged_items(run))
    if not groups:
        raise InputError(f"Run {runs[0].id} has no answer that a judge graded, so there is nothing to label.")
    if assertion not in (None, *groups):
        raise InputError(f"No judged assertion is named {assertion!r}; there are {', '.join(groups)}.")
    if out.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise InputError("The sheet is written as CSV, which any spreadsheet opens. End --out in .csv.")
    if out.is_file() and out.stat().st_size and any(row.cells["label"] for row in _read(out).rows):
        raise InputError(f"{out} already holds labels. Choose another --out, or delete it.")
    draw = Random(runs[0].id)
    items = [
        item
        for name, group in groups.items()
        if assertion in (None, name)
        for item in draw.sample(group, min(size, len(group)))
    ]
    if write_out(out, to_sheet(items)):
        say(
            f"Wrote {plural(len(items), 'answer')} to {out}. Put pass or fail in each `label`, "
            f"then: digline agreement {out}"
        )
    return FINE


def read_labels(sheet: Path, tenant: str | None, suite: str | None, as_json: bool) -> int:
    rows = _read(sheet).rows
    names = {match[1] for row in rows if (match := _ITEM.fullmatch(row.cells["item"]))}
    every = [
        item
        for name in sorted(names)
        for item in judged_items(Store(".").load(Store(".").find(name, tenant, suite)[0]))
    ]
    known = {item.id: item for item in every}
    marks: dict[str, bool] = {}
    problems = []
    for row in (row for row in rows if row.cells["label"]):
        item, mark = row.cells["item"], _MARKS.get(row.cells["label"].lower().rstrip("."))
        if mark is None:
            problems.append(
                f"{sheet}, {row.place}: the label {brief(row.cells['label'], 40)!r} must be pass, fail or empty."
            )
        elif item not in known:
            problems.append(f"{sheet}, {row.place}: its `item` was edited, or the run's answer has changed since.")
        elif marks.setdefault(item, mark) != mark:
            problems.append(f"{sheet}, {row.place}: an earlier row gives the same item the other label. Keep one.")
    if problems or not marks:
        raise InputError(*problems or [f"{sheet} has no labels yet. Put pass or fail in its `label` column."])
    judged, findings = _by_assertion(every), []
    for name, items in _by_assertion(known[item] for item in marks).items():
        pairs = [(_passed(item), marks[item.id]) for item in items]
        found = agreement(pairs, passed=sum(map(_passed, judged[name])), judged=len(judged[name]))
        findings.append((name, found, [item for item in items if _passed(item) != marks[item.id]]))
    blank = sum(not row.cells["label"] for row in rows)
    if as_json:
        entries = [
            {"assertion": name, **asdict(found), "disagreements": [_disagreement(item) for item in items]}
            for name, found, items in findings
        ]
        show_json({"runs": sorted(names), "unlabelled": blank, "assertions": entries})
        return FINE
    say("\n\n".join("\n".join(_lines(*finding)) for finding in findings))
    if blank:
        say(f"{plural(blank, 'row')} had no label. If those were the hard ones, these figures flatter the judge.")
    return FINE


def _passed(item: Item) -> bool:
    return item.verdict.status == "pass"


def _disagreement(item: Item) -> dict[str, str]:
    person = "fail" if _passed(item) else "pass"
    return {
        "case_id": item.result.case_id,
        "judge": item.verdict.status,
        "person": person,
        "reason": item.verdict.reason,
    }


def _lines(name: str, found: Agreement, disagreements: Sequence[Item]) -> Iterator[str]:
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
    yield "  Intervals are 95%." + " The disagreements:" * bool(disagreements)
    for entry in map(_disagreement, disagreements):
        marks = f"person {entry['person']}, judge {entry['judge']}"
        yield f"    {brief(entry['case_id'])}: {marks}: {brief(entry['reason'], 200)}"
