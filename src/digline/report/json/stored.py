"""What `list`, `history`, `prune` and `show` print with `--json`."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from digline.core import Response, Verdict
from digline.core.values import Pruned, StoredRun, plain
from digline.report.extracts.cases import CaseDetail, Sample
from digline.report.json.runs import cost_json


def listing_json(runs: Sequence[StoredRun]) -> dict[str, Any]:
    return {"runs": [_summary(run) for run in runs]}


def _summary(run: StoredRun) -> dict[str, Any]:
    return {
        "run": run.id,
        "suite": run.suite,
        "tenant": run.tenant,
        "target": run.spec,
        "status": run.status,
        "stopped": run.stopped,
        "started": run.started.isoformat(),
        "counts": run.counts,
        "not_run": run.not_run,
        "cost": cost_json(run.bill),
        "environment": run.environment,
        "experiment": run.experiment,
        "model": run.model or None,
        "commit": run.commit,
        "partial": run.partial,
        "rejudged_from": run.rejudged_from,
        "purpose": run.purpose,
        "about": run.about,
        "gate": run.gate,
        "is_baseline": run.is_baseline,
        "score": run.score,
        "assertions": [asdict(figures) for figures in run.assertions],
    }


def pruned_json(pruned: Pruned) -> dict[str, Any]:
    return {
        "removed": [run.id for run in pruned.removed],
        "freed_bytes": pruned.freed_bytes,
        "spared": [{"run": run.id, "reason": reason} for run, reason in pruned.spared],
        "dry_run": pruned.dry_run,
    }


def cases_json(details: Sequence[CaseDetail]) -> dict[str, Any]:
    """One case's object or, for an experiment's runs, one under `targets` for each."""
    text = json.dumps(plain([_case(detail) for detail in details]))
    # JSON has no NaN or infinity, which a case's own values may hold. They become `null`.
    entries: list[dict[str, Any]] = json.loads(text, parse_constant=lambda _: None)
    return entries[0] if len(entries) == 1 else {"targets": entries}


def _case(detail: CaseDetail) -> dict[str, Any]:
    result = detail.result
    return {
        "run": detail.run.id,
        "target": detail.run.spec,
        "model": detail.run.target.name,
        "case_id": result.case_id,
        "status": result.status,
        "skipped": result.skipped,
        "case": result.case,
        "verdicts": [_verdict(verdict) for verdict in result.verdicts],
        "samples": [_sample(sample) for sample in detail.samples],
        "shuffled": result.shuffled,
        "further": [
            {"output": answer.output, "verdicts": [_verdict(verdict) for verdict in answer.verdicts]}
            for answer in detail.run.further
            if answer.case_id == result.case_id
        ],
    }


def _sample(sample: Sample) -> dict[str, Any]:
    response = sample.response or Response("")
    fields = {name: getattr(response, name) for name in response.__dataclass_fields__}
    return {
        "sample": sample.number,
        **fields,
        "input": sample.input,
        "output": sample.response and sample.response.output,
        "context": sample.context,
        "verdicts": [_verdict(verdict) for verdict in sample.verdicts],
    }


def _verdict(verdict: Verdict) -> dict[str, Any]:
    return {
        "assertion": verdict.name,
        "status": verdict.status,
        "score": verdict.score,
        "reason": verdict.reason,
        "metadata": verdict.metadata,
        "errored": verdict.errored,
        "repeats": [_verdict(repeat) for repeat in verdict.repeats],
    }
