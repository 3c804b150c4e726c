"""What `--json` prints."""

from dataclasses import asdict, is_dataclass
from typing import Any

from digline.analysis import Comparison
from digline.core import Run, Verdict
from digline.core._values.bill import Bill, Spend
from digline.report._words import comparison_headline, run_notes


def _spend(side: Spend | None) -> dict[str, Any] | None:
    return side and {"calls": side.calls, "usd": side.usd}  # type: ignore[return-value]


def cost_json(bill: Bill) -> dict[str, Any]:
    return {"target": _spend(bill.target), "judge": _spend(bill.judge)}


def _verdict(verdict: Verdict) -> dict[str, Any]:
    return {"assertion": verdict.name, "status": verdict.status, "score": verdict.score, "reason": verdict.reason}


def run_json(run: Run) -> dict[str, Any]:
    sides = {"target": run.bill.target, "judge": run.bill.judge}
    return {
        "run": run.id,
        "suite": run.suite,
        "tenant": run.tenant,
        "status": run.status,
        "counts": run.counts,
        "cost": cost_json(run.bill),
        "usage": {name: side and asdict(side) for name, side in sides.items()},
        "hosts": run.hosts,
        "uninspected": run.uninspected,
        "cache_hits": run.cache_hits,
        "stopped": run.stopped,
        "skipped": [result.case_id for result in run.results if result.skipped],
        "run_assertions": [_verdict(verdict) for verdict in run.verdicts],
        "notes": list(run_notes(run)),
    }


def as_data(value: Any) -> Any:
    if is_dataclass(value) and not isinstance(value, type):
        return asdict(value)
    return {name: as_data(item) for name, item in value.items()} if isinstance(value, dict) else value


def comparison_json(comparison: Comparison) -> dict[str, Any]:
    lists = (
        "regressions",
        "within_noise",
        "still_failing",
        "newly_passing",
        "new_failing",
        "gaps",
        "changes",
        "sensitivity",
    )
    return {
        "run": comparison.run.id,
        "status": comparison.status,
        "has_regressions": comparison.has_regressions,
        "summary": ". ".join(comparison_headline(comparison)),
        "compared": comparison.compared,
        "false_alarm_rate": comparison.false_alarm_rate,
        **{name: [as_data(item) for item in getattr(comparison, name)] for name in lists},
    }
