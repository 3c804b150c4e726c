"""A leaderboard to publish. It holds the targets' names and figures, and nothing of any case."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from digline.analysis import Audit, Diff
from digline.analysis.ranking import Leaderboard, Place
from digline.core import Run
from digline.report.document import Block, Document, Note, Section, Span, Summary, Words
from digline.report.sections.side_by_side.caveats import caveat
from digline.report.sections.side_by_side.wording import counted, decimal, is_about_questions, part_of, table_of
from digline.report.words.language import numeral, tr, tr_n
from digline.report.words.phrases import few, plain_names, unit_price

_ABOUT_CASES = ("cases_left_out", "cases_edited", "skipped_by_some")


def leaderboard_rows(board: Leaderboard) -> list[dict[str, Any]]:
    """A flat mapping for each place, as the CSV has them and the table shows them."""
    names = plain_names(board.diff.ranking)
    return [_row(board, place, names[place.figures.target]) for place in board.places]


def _row(board: Leaderboard, place: Place, name: str) -> dict[str, Any]:
    figures, run = place.figures, board.diff.runs[place.index]
    on_all = figures.on_all
    calibration = board.diff.scorecards[place.index].calibration if isinstance(board.diff, Audit) else None
    return {
        "rank": place.rank,
        "tied": place.is_tied,
        "target": name,
        "accuracy_percent": on_all and _in_hundredths(on_all.accuracy.value),
        "low_percent": on_all and _in_hundredths(on_all.accuracy.low),
        "high_percent": on_all and _in_hundredths(on_all.accuracy.high),
        "right": on_all.right if on_all else 0,
        "questions": on_all.graded if on_all else 0,
        "errors": figures.errors,
        "best_rank": place.best_rank,
        "worst_rank": place.worst_rank,
        "brier": calibration and calibration.brier,
        "cost_per_answer_usd": figures.cost_per_answer_usd,
        "date": run.started.date().isoformat() if run.started else None,
        "run": run.id,
        "not_run": run.not_run,
        "status": run.status,
        "why_not_passed": "; ".join(_why_not_passed(run)),
    }


def _why_not_passed(run: Run) -> Iterator[str]:
    """Each reason for which a run did not pass its own gate. It names no case and no host."""
    if run.perimeter and run.perimeter.outside:
        yield tr("Reached outside the perimeter")
    if run.perimeter and run.perimeter.blocked:
        yield tr("Blocked at the perimeter")
    if run.stopped:
        yield tr("Stopped early")
    if missed := [verdict.name for verdict in run.verdicts if verdict.status == "fail"]:
        yield tr("Fell short on {names}", names=few(missed, 3))
    failed = sum(
        any(verdict.status == "fail" and run.gates(result, verdict) for verdict in result.verdicts)
        for result in run.outline
    )
    if failed:
        yield tr_n("{n} failed case", "{n} failed cases", failed)
    if run.strict_failures(run.further):
        yield tr("Failed in a further answer")
    is_unjudged = any(verdict.status == "error" for verdict in run.verdicts) and not run.stopped
    if is_unjudged or len(run.errored) > run.not_run or run.too_many_errors:
        yield tr("Errors")


def _in_hundredths(share: float) -> float:
    """With one decimal, and never 0 or 100 by rounding."""
    share = round(share, 9)
    return round(100.0 * (share if share in (0, 1) else min(max(share, 0.001), 0.999)), 1)


def leaderboard_document(board: Leaderboard) -> Document:
    """The table, and what a reader needs in order to read it."""
    diff, rows = board.diff, leaderboard_rows(board)
    table = table_of([_cells(row, diff) for row in rows], first=None, layout="records")
    detail = tr_n(
        "{n} target on {cases}.",
        "{n} targets on the {cases} that they share.",
        len(rows),
        cases=counted(diff.cases, is_about_questions(diff)),
    )
    summary = Summary(diff.runs[0].suite, "neutral", tr("Leaderboard"), detail)
    return Document([Section("", [table, *_notes(board)], id="leaderboard")], summary, has_cases=False)


def _cells(row: Mapping[str, Any], diff: Diff) -> dict[str, Words]:
    of_questions, low, high = is_about_questions(diff), _percent(row["low_percent"]), _percent(row["high_percent"])
    return {
        tr("Rank"): numeral(row["rank"]) + "=" * row["tied"],
        tr("Target"): Span(row["target"], "name"),
        tr("Accuracy") if of_questions else tr("Pass rate"): _percent(row["accuracy_percent"]),
        tr("95% interval"): "–" if row["low_percent"] is None else tr("{low} to {high}", low=low, high=high),
        tr("Right") if of_questions else tr("Passed"): part_of(row["right"], row["questions"]),
        tr("Could rank"): "–".join(dict.fromkeys(map(numeral, (row["best_rank"], row["worst_rank"])))),
        tr("Errors"): numeral(row["errors"]),
        tr("Not run"): numeral(row["not_run"]),
        tr("Brier score"): decimal(row["brier"]),
        tr("Cost per answer"): unit_price(row["cost_per_answer_usd"]),
        tr("Date"): row["date"] or "–",
        tr("Why its run did not pass"): row["why_not_passed"] or "–",
    }


def _percent(hundredths: float | None) -> str:
    return "–" if hundredths is None else f"{numeral(hundredths, '.1f')}%"


def _notes(board: Leaderboard) -> Iterator[Block]:
    legend = tr("“Could rank” spans the targets that it is not shown to differ from. An error counts as not right.")
    has_ties = any(place.is_tied for place in board.places)
    yield Note(f"{tr('A rank with = is a tie.')} {legend}" if has_ties else legend)
    yield from (Note(text, "caution") for text in _cautions(board))


def _cautions(board: Leaderboard) -> Iterator[str]:
    """What was left out or could not be checked. Cases are counted, since their ids may say what they ask."""
    caveats = board.diff.caveats
    if left_out := sum(len(item.names) for item in caveats if item.kind in _ABOUT_CASES):
        yield tr_n(
            "{n} more is left out: it was not put to every target with the same wording and answer key.",
            "{n} more are left out: they were not put to every target with the same wording and answer key.",
            left_out,
        )
    names = plain_names(board.diff.ranking)
    for item in caveats:
        if item.kind not in (*_ABOUT_CASES, "choices_withheld", "errors_count_as_wrong"):
            yield caveat(replace(item, names=[names.get(name, name) for name in item.names]))
    for place in board.places:
        run, name = board.diff.runs[place.index], names[place.figures.target]
        if run.breached:
            yield tr("The run of {name} failed whatever its rank: it left its perimeter, or tried to.", name=name)
        if run.stopped:
            yield tr("The run of {name} stopped early.", name=name)
