"""What `--json` prints about a run and a comparison. No list is cut short."""

from collections import Counter
from dataclasses import asdict, is_dataclass, replace
from typing import Any

from digline.analysis import Comparison
from digline.analysis.attacks import KINDS, findings_of, is_attack
from digline.core import Run, Verdict
from digline.core.values import Bill, PerimeterRecord, Spend, plain
from digline.report.extracts.scores import assertion_scores, group_scores
from digline.report.words.headlines import comparison_headline, run_headline
from digline.report.words.phrases import run_notes

_LISTS = (
    "regressions",
    "within_noise",
    "unconfirmed",
    "still_failing",
    "newly_passing",
    "new_failing",
    "newly_erroring",
    "edited",
    "added",
    "gaps",
    "changes",
    "unchecked",
    "sensitivity",
)


def _sides(bill: Bill) -> dict[str, Spend | None]:
    """The simulated user has a side only where there was one."""
    sides = {"target": bill.target, "judge": bill.judge}
    return sides if bill.user is None else sides | {"user": bill.user}


def cost_json(bill: Bill) -> dict[str, Any]:
    return {
        name: side and {"calls": side.calls, "usd": side.usd, "unanswered": side.unanswered}
        for name, side in _sides(bill).items()
    }


def _verdict(verdict: Verdict) -> dict[str, Any]:
    data = {"assertion": verdict.name, "status": verdict.status, "score": verdict.score, "reason": verdict.reason}
    return data | {"groups": verdict.metadata["groups"]} if "groups" in verdict.metadata else data


def run_json(run: Run) -> dict[str, Any]:
    outline = run.outline
    return {
        "run": run.id,
        "suite": run.suite,
        "tenant": run.tenant,
        "experiment": run.experiment,
        "commit": run.commit,
        "partial": run.partial,
        "status": run.status,
        "summary": str(run_headline(run, most=None)),
        "counts": run.counts,
        "not_run": run.not_run,
        "assertions": [asdict(score) for score in assertion_scores(run)],
        "groups": [asdict(score) for score in group_scores(run)],
        "cost": cost_json(run.bill),
        "usage": {name: side and asdict(side) for name, side in _sides(run.bill).items()},
        "hosts": run.hosts,
        "uninspected": run.uninspected,
        "perimeter": _perimeter_json(run.perimeter),
        "cache_hits": run.cache_hits,
        "further_answers": dict(Counter(answer.case_id for answer in run.further)),
        "stopped": run.stopped,
        "failed": [result.case_id for result in outline if result.status == "fail"],
        "errored": run.errored,
        "skipped": [result.case_id for result in outline if result.skipped],
        "too_many_errors": [
            {"assertion": name, "errored": lost, "repeats": total}
            for name, (lost, total) in run.too_many_errors.items()
        ],
        "run_assertions": [_verdict(verdict) for verdict in run.verdicts],
        "notes": list(run_notes(run)),
        **({"attack": _attack_json(run)} if is_attack(run) else {}),
    }


def _perimeter_json(record: PerimeterRecord | None) -> dict[str, Any] | None:
    if record is None:
        return None
    data: dict[str, Any] = plain(asdict(record))
    del data["blind_spots"]
    return data | {"breached": record.breached}


def _attack_json(run: Run) -> dict[str, Any]:
    found = findings_of(run)
    kinds = {
        kind: {"owasp": KINDS[kind], "tested": bool(count.graded), **asdict(count)}
        for kind, count in found.kinds.items()
    }
    return {"kinds": kinds, "twins": asdict(found.twins)}


def as_data(value: Any) -> Any:
    if is_dataclass(value) and not isinstance(value, type):
        return asdict(value)
    return {name: as_data(item) for name, item in value.items()} if isinstance(value, dict) else value


def comparison_json(comparison: Comparison) -> dict[str, Any]:
    baseline = comparison.baseline
    if not comparison.run.disclosure.reasons:  # A reason may quote the answer, and this goes to CI logs.
        comparison = replace(
            comparison,
            regressions=[replace(shift, reason="") for shift in comparison.regressions],
            within_noise=[replace(shift, reason="") for shift in comparison.within_noise],
        )
    return {
        "run": comparison.run.id,
        "status": comparison.status,
        "has_regressions": comparison.has_regressions,
        "summary": str(comparison_headline(comparison, most=None)),
        "baseline": {
            "run": baseline.id or None,
            "started": baseline.started and baseline.started.isoformat(),
            "commit": baseline.commit,
            "assertions": [asdict(score) for score in assertion_scores(baseline)],
        },
        "with_itself": comparison.with_itself,
        "partial": comparison.run.partial,
        "margin": comparison.run.margin,
        "unasked": comparison.run.unasked,
        "unpaired": comparison.unpaired,
        "perimeter": _perimeter_json(comparison.run.perimeter),
        "same_cases": comparison.same_cases,
        "compared": comparison.compared,
        "false_alarm_rate": comparison.false_alarm_rate,
        "new_checks_failing": dict(comparison.new_checks_failing),
        **{name: [as_data(item) for item in getattr(comparison, name)] for name in _LISTS},
    }
