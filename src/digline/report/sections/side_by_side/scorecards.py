"""The figures of closed questions, with a column for each target, and the same since a baseline."""

from collections.abc import Iterator, Mapping, Sequence

from digline.analysis import Audit
from digline.analysis.choices import Detection, Scorecard, SinceBaseline
from digline.analysis.ranking import Figures
from digline.report.document import Section, Span, Target, Words
from digline.report.sections.side_by_side.overview import by_target, changed_when_shuffled
from digline.report.sections.side_by_side.wording import counted, decimal, part_of
from digline.report.words.language import listed, numeral, tr, tr_n
from digline.report.words.phrases import (
    duration,
    money,
    percent,
    severity_words,
    unit_price,
    with_interval,
)

_Figure = tuple[str, Words | None, str]
"""A row's title, one target's cell if it has that figure, and what the figure means."""


def closed_figures(audit: Audit, targets: Sequence[Target]) -> Section:
    """A row that no target has a figure for is left out."""
    columns = [
        [
            *_counts(card, figures, audit, audit.runs[index].not_run),
            *_choices(card, audit, index),
            *_probabilities(card, audit),
            *_costs(card, figures),
        ]
        for index, (card, figures) in enumerate(zip(audit.scorecards, audit.targets, strict=True))
    ]
    rows = [
        ((row[0][0], Span(row[0][2], "small")), [cell or "–" for _, cell, _ in row])
        for row in zip(*columns, strict=True)
        if any(cell for _, cell, _ in row)
    ]
    return Section(tr("In detail"), [by_target(tr("Measure"), rows, targets)], id="figures")


def _counts(card: Scorecard, figures: Figures, audit: Audit, not_run: int) -> Iterator[_Figure]:
    cards = audit.scorecards
    if any(each.accuracy != ranked.pass_rate for each, ranked in zip(cards, audit.targets, strict=True)):
        yield tr("Accuracy on all it was asked"), with_interval(card.accuracy), ""
    yield tr("Right"), part_of(card.right, card.graded), ""
    if len(cards) > 1 and any(each.questions != audit.cases for each in cards):
        on_all = part_of(figures.on_all.right, figures.on_all.graded) if figures.on_all else None
        yield tr("Right, with errors as wrong"), on_all, tr("on the questions put to every target; this ranks them")
    if any(each.samples > 1 for each in cards):
        yield tr("Answers to each question"), numeral(card.samples), ""
    if any(each.clusters < each.questions for each in cards):
        yield tr("Independent groups"), numeral(card.clusters), tr("questions that share a document count as one")
    majority = None if card.majority is None else percent(card.majority)
    yield tr("Commonest answer gets"), majority, tr("without reading the question")
    if all(each.choices_known for each in cards):
        yield tr("Wrong"), numeral(card.wrong), ""
        yield tr("Unreadable"), numeral(card.unreadable), tr("named no option; counted as not right")
    else:
        yield tr("Wrong or unreadable"), numeral(card.wrong + card.unreadable), tr("redaction hides which")
    if any(each.errors_as_wrong for each in cards):
        yield tr("Errors"), numeral(card.errors - not_run), tr("could not be judged; counted as wrong")
    else:
        yield tr("Errors"), numeral(card.errors - not_run), tr("could not be judged; left out of accuracy")
    if any(run.not_run for run in audit.runs):
        yield tr("Not run"), numeral(not_run), tr("not put to this model")
    yield tr("Ungraded"), numeral(card.ungraded), tr("nothing to grade them by")
    if any(each.skipped for each in cards):
        yield tr("Skipped"), numeral(card.skipped), tr("not put to this model")
    yield tr("Failures by severity"), _tallies(card.failures_by_severity, severity_words()), ""
    yield tr("Open scenarios passed"), part_of(card.open_passed, card.open_judged) if card.open_judged else None, ""


def _choices(card: Scorecard, audit: Audit, index: int) -> Iterator[_Figure]:
    levels = card.levels
    macro_f1 = None if card.macro_f1 is None else decimal(card.macro_f1)
    yield tr("Macro-F1"), macro_f1, tr("every option weighs the same; 1 is best")
    yield tr("Yes: precision, recall"), _detection(card.yes_no), ""
    distance, kappa = (numeral(levels.mean_distance, ".2f"), decimal(levels.weighted_kappa)) if levels else (None, None)
    yield tr("Levels: mean distance"), distance, tr("levels from the accepted one; 0 is best")
    yield tr("Levels: weighted kappa"), kappa, tr("agreement beyond chance; 1 is best")
    yield tr("Select-all: precision, recall"), _detection(card.multi), ""
    yield tr("Changed when shuffled"), changed_when_shuffled(audit, index), tr("same options, another order")
    yield tr("Changed between samples"), None if card.varied is None else part_of(card.varied, card.questions), ""


def _probabilities(card: Scorecard, audit: Audit) -> Iterator[_Figure]:
    ways = {
        "questions": tr("native"),
        "text": tr("text"),
        "its own code": tr("its own code"),
        "recorded": tr("recorded"),
    }
    found, only_way = card.calibration, next(iter(card.asked_by)) if len(card.asked_by) == 1 else None
    yield tr("Asked by"), ways.get(only_way, only_way) if only_way else _tallies(card.asked_by, ways), ""
    if any(each.calibration and each.calibration.answers < each.graded for each in audit.scorecards):
        is_known = found or card.choices_known  # Redaction removes the probabilities with the choices.
        yield tr("With probabilities"), part_of(found.answers if found else 0, card.graded) if is_known else None, ""
    brier, log_loss, ece = map(decimal, (found.brier, found.log_loss, found.ece)) if found else (None, None, None)
    yield tr("Brier score (0 to 2)"), brier, tr("error of the probabilities; 0 is best")
    yield tr("Log loss"), log_loss, tr("punishes confident mistakes; 0 is best")
    yield tr("Calibration error"), ece, tr("gap between sure and right; 0 is best")


def _costs(card: Scorecard, figures: Figures) -> Iterator[_Figure]:
    latency = listed(map(duration, (figures.latency_median_ms, figures.latency_p95_ms)))
    yield tr("Latency (median, 95th)"), None if figures.latency_median_ms is None else latency, ""
    yield tr("Cost"), money(figures.cost_usd), ""
    yield tr("Cost per right answer"), unit_price(card.cost_per_right_usd) if card.right else None, ""


def _tallies(counts: Mapping[str, int], words: Mapping[str, str]) -> str:
    return ", ".join(tr("{n} {kind}", n=numeral(number), kind=words.get(name, name)) for name, number in counts.items())


def _detection(found: Detection | None) -> str | None:
    return listed(map(percent, (found.precision, found.recall))) if found else None


def before_and_after(item: SinceBaseline, name: str) -> Iterator[str]:
    """Accuracy and then calibration, before and after, and what is unknown."""
    if not item.questions:
        yield tr("{name}: no question was graded both now and in its baseline.", name=name)
        return
    yield tr(
        "{name}: accuracy {before} → {after}, on {count}.",
        name=name,
        before=percent(item.before.accuracy.value if item.before.accuracy else None),
        after=percent(item.after.accuracy.value if item.after.accuracy else None),
        count=counted(item.questions),
    )
    if item.edited:
        yield tr_n("{n} of them has been edited since.", "{n} of them have been edited since.", item.edited)
    calibrations = item.before.calibration, item.after.calibration
    if any(calibrations):
        missing = tr("unknown") if item.probabilities_withheld else tr("none")

        def moved(figure: str) -> str:
            return " → ".join(numeral(getattr(found, figure), ".3f") if found else missing for found in calibrations)

        yield tr(
            "Brier score {brier}, log loss {log_loss}, calibration error {ece}.",
            brier=moved("brier"),
            log_loss=moved("log_loss"),
            ece=moved("ece"),
        )
    if item.probabilities_withheld and item.after.calibration:
        yield tr("The baseline holds no probabilities, and the run that it was made from is not here.")
