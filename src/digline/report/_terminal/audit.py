"""An audit in the terminal: each question, then the totals."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from rich import box
from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.table import Table
from rich.text import Text

from digline.analysis import Audit
from digline.analysis._changes import some
from digline.core import CaseResult
from digline.report._audit_table import Row, calibration_notes, figure_rows, slice_rows
from digline.report._audit_words import audit_headline, contrast
from digline.report._terminal.run import STYLES, account_lines, heading, line, more, unjudged_lines, whole_run_lines
from digline.report._words import brief, plural

MOST_QUESTIONS = 150
MOST_SLICES = 40
ANSWER_WIDTH = 16


def audit_lines(audit: Audit) -> Iterator[RenderableType]:
    runs = audit.runs
    names = [card.target for card in audit.scorecards]
    yield from _questions(audit, _model_names(names))
    for run in runs:
        yield from unjudged_lines(run, f"{run.spec}: " if len(runs) > 1 else "")
    sections = [list(figure_rows(audit))]
    for by, title in (("by_category", "Category"), ("by_language", "Language")):
        rows = [(f"{title} {brief(name, 40)}", cells) for name, cells in slice_rows(audit, by)]
        hidden = [(f"… and {len(rows) - MOST_SLICES:,} more", [""] * len(runs))] if len(rows) > MOST_SLICES else []
        sections.append(rows[:MOST_SLICES] + hidden)
    yield line()
    yield _totals(names, sections)
    if notes := list(calibration_notes(audit)):
        yield from heading("Accuracy against coverage")
        yield from (line(f"  {note}") for note in notes)
    if audit.contrasts:
        yield from heading("Between targets")
    for item in audit.contrasts:
        yield line(f"  {contrast(item)}")
        if ids := item.disagreements:
            yield line((f"    They disagree on {plural(len(ids), 'question')}: {brief(some(ids), 400)}", "dim"))
    yield line()
    for run in runs:
        yield from whole_run_lines(run, f"{run.spec}: ")
    yield line((f"{brief(runs[0].suite)}: {audit_headline(audit)}", "bold"))
    yield from account_lines(runs)


def _model_names(targets: Sequence[str]) -> Sequence[str]:
    """Narrow headings leave room for the questions."""
    short = [target.partition(":")[2].rpartition("/")[2] for target in targets]
    return short if len(set(short)) == len(short) and not any("@http" in target for target in targets) else targets


def table(*titles: str) -> Table:
    made = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for title in titles:
        made.add_column(line(title), overflow="fold")
    return made


def _totals(names: Sequence[str], sections: Iterable[Sequence[Row]]) -> Table:
    totals = table("", *names)
    for rows in sections:
        for title, cells in rows:
            totals.add_row(line(title), *map(line, cells))
        totals.add_section()
    return totals


@dataclass
class _FirstColumnWidest:
    """Short of room, rich makes all columns alike, and one long key would squeeze every question."""

    table: Table

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        first, *others = self.table.columns
        spare = options.max_width - ANSWER_WIDTH * len(others)
        if ANSWER_WIDTH < spare < 4 * ANSWER_WIDTH:
            first.width = spare
        yield self.table


def _questions(audit: Audit, names: Sequence[str]) -> Iterator[RenderableType]:
    rows = list(zip(*(run.results for run in audit.runs), strict=True))
    rows = [row for row in rows if not all(result.skipped for result in row)]
    long = len(rows) > MOST_QUESTIONS
    if long:
        rows = [row for row in rows if any(result.status == "fail" for result in row)]
    questions = table("Question" + " (only those that a target failed)" * long, "Accepted", *names)
    shown = MOST_QUESTIONS // 5 if long else MOST_QUESTIONS
    for row in rows[:shown]:
        case = row[0].case
        decision = case.decision if case else None
        asked = decision.instructions if decision else (case and case.prompt) or ""
        accepted = ", ".join(decision.accepted or ["–"]) if decision else "–"
        title = line((brief(row[0].case_id, 60), "bold"), (asked and f"\n{brief(asked, 110)}", "dim"))
        questions.add_row(title, line(brief(accepted, 60)), *map(_answer, row))
    if rows:
        yield _FirstColumnWidest(questions)
    yield from more(len(rows), "questions", shown)


def _answer(result: CaseResult) -> Text:
    status = result.status
    verdict = line(("skipped" if result.skipped else status, STYLES[status]))
    metadata = result.verdicts[0].metadata if result.verdicts else {}
    if "choice" not in metadata:
        return verdict
    if metadata["choice"] is None:
        return verdict + line("  unreadable")
    answer = result.responses[0].decision if result.responses and result.responses[0] else None
    chance = f" {answer.probabilities.get(answer.choice, 0):.2f}" if answer and answer.probabilities else ""
    return verdict + line(f"  {brief(metadata['choice'], 40)}{chance}")
