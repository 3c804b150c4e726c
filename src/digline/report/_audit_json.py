"""What `--json` prints about several targets side by side."""

from dataclasses import asdict, fields
from typing import Any

from digline.analysis import Audit
from digline.analysis._scorecard import Scorecard
from digline.report._audit_words import audit_headline, contrast
from digline.report._json import as_data, run_json


def _scorecard(card: Scorecard) -> dict[str, Any]:
    data = {field.name: as_data(getattr(card, field.name)) for field in fields(card) if field.name != "confusion"}
    accuracy, calibration = data.pop("accuracy"), data.pop("calibration") or {}
    return {
        "target": data.pop("target"),
        "accuracy": accuracy and accuracy["value"],
        "accuracy_interval": accuracy and [accuracy["low"], accuracy["high"]],
        **{name: calibration.get(name) for name in ("brier", "log_loss", "ece", "coverage")},
        "reliability": calibration.get("bins"),
        "with_probabilities": calibration.get("answers", 0),
        **{name: value for name, value in data.items() if name != "skipped"},
        "confusion": [{"accepted": a, "choice": b, "count": count} for (a, b), count in card.confusion.items()],
    }


def audit_json(audit: Audit) -> dict[str, Any]:
    return {
        "audit": audit.runs[0].audit,
        "summary": audit_headline(audit),
        "targets": [_scorecard(card) | run_json(run) for run, card in zip(audit.runs, audit.scorecards, strict=True)],
        "contrasts": [asdict(item) | {"decided": item.decided, "summary": contrast(item)} for item in audit.contrasts],
    }
