"""What `--json` prints about several targets side by side, and about thresholds."""

from collections.abc import Sequence
from dataclasses import asdict, fields
from typing import Any

from digline.analysis import Audit, Diff, Thresholds
from digline.analysis.choices import Answers, Scorecard, Snapshot
from digline.analysis.ranking import AssertionRate, Figures
from digline.analysis.stats import Caveat
from digline.report.json.runs import as_data, run_json
from digline.report.sections.side_by_side.caveats import caveat
from digline.report.sections.side_by_side.confusion import labels_json
from digline.report.sections.side_by_side.headline import headline, recommendation
from digline.report.sections.side_by_side.pairs import contrast_sentence
from digline.report.sections.side_by_side.thresholds import advice
from digline.report.sections.side_by_side.wording import is_about_questions


def diff_json(diff: Diff) -> dict[str, Any]:
    """An audit has the same keys, and those of closed questions besides."""
    names, are_questions = {name: name for name in diff.ranking}, is_about_questions(diff)
    caveats = _caveats(diff.caveats)
    data: dict[str, Any] = {
        "summary": " ".join([headline(diff, names), *recommendation(diff, names), *caveats["notes"]]),
        "targets": [run_json(run) | _figures(item) for run, item in zip(diff.runs, diff.targets, strict=True)],
        "contrasts": [
            asdict(item) | {"decided": item.decided, "summary": contrast_sentence(item, names, are_questions)}
            for item in diff.contrasts
        ],
        "cases": diff.cases,
        "ranking": list(diff.ranking),
        "best": diff.best,
        "contenders": list(diff.contenders),
        "unreliable": list(diff.unreliable),
        "disqualified": list(diff.disqualified),
        "worse_by_at_most": dict(diff.worse_by_at_most),
        "cheapest": diff.cheapest,
        **caveats,
    }
    for index, entry in enumerate(data["targets"]):
        entry["labels"] = labels_json(diff, index)
    if not isinstance(diff, Audit):
        return data
    for entry, card, answers in zip(data["targets"], diff.scorecards, diff.answers, strict=True):
        entry.update(_scorecard(card, answers))
    for entry, change in zip(data["targets"], diff.since_baseline, strict=False):
        entry["since_baseline"] = asdict(change) | {"before": _main(change.before), "after": _main(change.after)}
    is_one_audit = len({run.experiment for run in diff.runs}) == 1 and diff.runs[0].audit
    return data | {
        "audit": diff.runs[0].experiment if is_one_audit else None,
        "questions": diff.questions,
        "likely_wrong_labels": [asdict(item) for item in diff.likely_wrong_labels],
    }


def _caveats(caveats: Sequence[Caveat]) -> dict[str, Any]:
    return {"caveats": [asdict(item) for item in caveats], "notes": [caveat(item, None) for item in caveats]}


def _flat(item: Figures | AssertionRate) -> dict[str, Any]:
    rate = item.pass_rate
    return asdict(item) | {"pass_rate": rate and rate.value, "pass_rate_interval": rate and [rate.low, rate.high]}


def _figures(item: Figures) -> dict[str, Any]:
    data = _flat(item)
    del data["assertions"]  # A run's object has its own, which cover the whole run.
    return data | {"by_assertion": [_flat(found) for found in item.assertions]}


def _main(figures: Scorecard | Snapshot) -> dict[str, Any]:
    accuracy, calibration = figures.accuracy, figures.calibration
    return {
        "accuracy": accuracy and accuracy.value,
        "accuracy_interval": accuracy and [accuracy.low, accuracy.high],
        "brier": calibration and calibration.brier,
        "log_loss": calibration and calibration.log_loss,
        "ece": calibration and calibration.ece,
        "with_probabilities": calibration.answers if calibration else 0,
    }


def _scorecard(card: Scorecard, answers: Answers) -> dict[str, Any]:
    # A run's own object has `skipped`, as a list of ids.
    apart = ("accuracy", "calibration", "confusion", "skipped")
    calibration = card.calibration
    return {
        **{field.name: as_data(getattr(card, field.name)) for field in fields(card) if field.name not in apart},
        **_main(card),
        "unreadable": card.unreadable if card.choices_known else None,
        "mean_distance": card.levels and card.levels.mean_distance,
        "weighted_kappa": card.levels and card.levels.weighted_kappa,
        "coverage": calibration and [asdict(point) for point in calibration.coverage],
        "reliability": calibration and [asdict(item) for item in calibration.bins],
        "confusion": [{"accepted": a, "choice": b, "count": count} for (a, b), count in card.confusion.items()],
        "changed_when_shuffled": answers.changed_when_shuffled(),
    }


def thresholds_json(found: Thresholds) -> dict[str, Any]:
    """Each target's threshold and temperature, and every cascade."""
    targets = []
    for run, item in zip(found.runs, found.targets, strict=True):
        entry: dict[str, Any] = {"run": run.id} | asdict(item) | {"summary": advice(item, found, item.target)}
        if item.temperature is not None:
            entry["temperature"]["helps"] = item.temperature.helps
        targets.append(entry)
    return {
        "max_error": found.max_error,
        "confidence": found.confidence,
        "fewest_answers": found.fewest_answers,
        "targets": targets,
        "cascades": [asdict(item) | {"instead": item.instead} for item in found.cascades],
        **_caveats(found.caveats),
    }
