"""When to trust each target, temperature scaling, and cascades."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from decimal import Decimal

from digline.analysis import Audit, Thresholds
from digline.analysis.trust import TargetThreshold, thresholds_of
from digline.report.document import Block, Document, Listing, Medium, Note, Section, Table, Target, Words, only
from digline.report.sections.side_by_side.caveats import caveat_notes
from digline.report.sections.side_by_side.wording import decimal, part_of, signed_points, table_of
from digline.report.words.language import numeral, tr, with_marks
from digline.report.words.phrases import percent, short_names, unit_price, with_interval


def thresholds_document(found: Thresholds) -> Document:
    """What `digline thresholds` prints."""
    names = short_names([item.target for item in found.targets])
    targets = [Target(index, name, short) for index, (name, short) in enumerate(names.items())]
    title = tr("{suite}: when to trust each target", suite=found.runs[0].suite)
    tables = only(Medium.VERBOSE, *_tables(found, targets))
    more = only(Medium.SCREEN, Note(tr("--verbose adds temperature scaling and cascades.")))
    return Document([tables, more, *caveat_notes(found.caveats), Section(title, _thresholds(found, targets))])


def trust(audit: Audit, targets: Sequence[Target]) -> Iterator[Block]:
    """Each target's threshold, and then the tables of temperatures and of cascades. Nothing, without probabilities."""
    if any(card.calibration for card in audit.scorecards):
        found = thresholds_of(audit)
        yield from _thresholds(found, targets)
        yield from _tables(found, targets)
        yield Note(tr("For another share of errors, run digline thresholds with --max-error."))


def _thresholds(found: Thresholds, targets: Sequence[Target]) -> Iterator[Block]:
    yield Listing([advice(found.targets[target.index], found, target.short) for target in targets], first=None)
    if any(item.threshold is not None for item in found.targets):
        yield Note(
            tr(
                "With {confidence} confidence, at most {error} of a target's answers at or above its threshold are "
                "wrong, on new questions like these.",
                confidence=_limit(found.confidence),
                error=_limit(found.max_error),
            )
        )


def _tables(found: Thresholds, targets: Sequence[Target]) -> Iterator[Block]:
    yield Section(tr("Temperature scaling"), _temperatures(found, targets))
    if len(targets) > 1:
        yield Section(tr("Cascades"), _cascades(found, targets))


def _limit(share: float) -> str:
    return f"{numeral(share * 100, '.6g')}%"


def advice(item: TargetThreshold, found: Thresholds, name: str) -> str:
    """At what probability to trust one target, or why there is none."""
    if item.rounded is not None:
        return tr(
            "{name}: trust it at {threshold} or more. It then answers {share} of the questions "
            "({answered}, with {wrong} wrong).",
            name=name,
            threshold=with_marks(f"{Decimal(repr(item.rounded)).normalize():f}"),
            share=percent(item.coverage),
            answered=part_of(item.answered, item.questions),
            wrong=numeral(item.wrong),
        )
    if item.withheld:
        return tr("{name}: no threshold, since redaction removed its probabilities.", name=name)
    if not item.with_probabilities:
        return tr("{name}: no threshold, since it gave no probabilities.", name=name)
    slots = {"name": name, "error": _limit(found.max_error), "answers": numeral(item.with_probabilities)}
    if item.independent >= found.fewest_answers:
        return tr(
            "{name}: no threshold is shown to keep errors to {error} on its {answers} answers. "
            "More questions, or a larger --max-error, may give one.",
            **slots,
        )
    slots["fewest"] = numeral(found.fewest_answers)
    if item.independent < item.with_probabilities:
        return tr(
            "{name}: no threshold. Showing at most {error} errors takes {fewest} independent answers or more, all "
            "right. Its {answers} come in clusters, as when they share a document, and are worth {independent}.",
            independent=numeral(item.independent),
            **slots,
        )
    return tr(
        "{name}: no threshold. Showing at most {error} errors takes {fewest} answers or more, all right, "
        "and it has {answers} with probabilities.",
        **slots,
    )


def _temperatures(found: Thresholds, targets: Sequence[Target]) -> Iterator[Block]:
    rows: list[list[Words]] = []
    for target in targets:
        if scaling := found.targets[target.index].temperature:
            before, after = scaling.before, scaling.after
            losses = (before.log_loss, after.log_loss), (before.brier, after.brier), (before.ece, after.ece)
            moves = [" → ".join(map(decimal, pair)) for pair in losses]
            rows.append([target, numeral(scaling.value, ".2f"), *moves, tr("yes") if scaling.helps else tr("no")])
    if rows:
        titles = [tr("Temperature"), tr("Log loss"), tr("Brier score"), tr("Calibration error"), tr("Helps")]
        yield Table([tr("Target"), *titles], rows, None)
        yield Note(
            tr(
                "As given → scaled, on folds that the temperature was not fitted on. A temperature over 1 means too "
                "sure. The thresholds are for the probabilities as given."
            )
        )


def _cascades(found: Thresholds, targets: Sequence[Target]) -> Iterator[Block]:
    """Those whose cheap target has a threshold to use, the most accurate first, and last those that gain nothing."""
    usable = [item for item in found.cascades if item.threshold is not None]
    if not usable:
        yield tr("There is none: a cascade needs a threshold for the cheaper of two targets.")
        return
    usable.sort(key=lambda item: (item.instead is not None, -item.accuracy.value, item.cost_usd or 0.0))
    names = {target.name: target.short for target in targets}
    rows = [
        {
            tr("First"): names[item.cheap],
            tr("Then"): names[item.dear],
            tr("Passed on"): percent(item.passed_on),
            tr("Accuracy (95% interval)"): with_interval(item.accuracy),
            tr("First alone"): percent(item.cheap_accuracy),
            tr("Second alone"): percent(item.dear_accuracy),
            tr("Points over the better"): tr(
                "{value} ({low} to {high})", **{end: signed_points(gap) for end, gap in asdict(item.gain).items()}
            ),
            tr("Cost per question"): unit_price(item.cost_usd),
            tr("First's cost"): unit_price(item.cheap_cost_usd),
            tr("Second's cost"): unit_price(item.dear_cost_usd),
        }
        for item in usable
    ]
    yield table_of(rows, first=12)
    yield Listing(
        tr(
            "{first} then {second} gains nothing: {alone} alone is at least as accurate, and costs no more.",
            first=names[item.cheap],
            second=names[item.dear],
            alone=names[item.instead],
        )
        for item in usable
        if item.instead
    )
    yield Note(
        tr(
            "The first target answers at its threshold or more, and passes the rest on. Each question was routed by a "
            "threshold found on other questions, and an error counts as not right."
        )
    )
    if any(item.cost_usd is None or item.cheap_cost_usd == item.dear_cost_usd for item in usable):
        yield Note(tr("Where costs are unknown or equal, the target that was named first is asked first."))
