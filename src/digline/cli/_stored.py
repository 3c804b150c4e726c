"""`digline list`, `promote`, `compare` and `redact`."""

from collections.abc import Sequence
from pathlib import Path

from digline.analysis import compare
from digline.cli._exit_codes import FINE
from digline.cli._output import say, show, show_json, write_out
from digline.cli._summary import exit_code
from digline.core import InputError, Run, redact
from digline.report._json import comparison_json, cost_json
from digline.report._words import brief, money, tally, without_urls
from digline.store import Store, StoredRun, run_chunks


def select(name: str | None, tenant: str | None, suite: str | None, verdicts_only: bool = False) -> list[Run]:
    """The run that a command names, or an audit's runs. A suite's or pack's file stands for its latest run."""
    if name is not None and Path(name).is_file():
        if Path(name).suffix.lower() != ".py" and not Store(".").runs(tenant, name):
            return [Store(".").read_file(name)]
        name, suite = None, name
    return [Store(".").load(stored) for stored in Store(".").find(name, tenant, suite)]


def only(runs: Sequence[Run], why: str) -> Run:
    if len(runs) > 1:
        choices = "; ".join(f"{run.id} ({run.spec})" for run in runs)
        raise InputError(f"{why}, and this audit has {len(runs)}. Name one: {choices}.")
    return runs[0]


def list_runs(tenant: str | None, suite: str | None, as_json: bool) -> int:
    runs = Store(".").runs(tenant, suite)[::-1]
    if as_json:
        entries = [
            {"run": run.id, "suite": run.suite, "tenant": run.tenant, "target": run.spec, "status": run.status}
            | {"started": run.started.isoformat(), "counts": run.counts, "cost": cost_json(run.bill)}
            for run in runs
        ]
        show_json({"runs": entries})
    elif not runs:
        say("No stored run matches." if Store(".").runs() else Store(".").no_runs_here())
    else:
        from digline.report._terminal.audit import table
        from digline.report._terminal.run import line

        specs = list({run.spec for run in runs if run.spec})
        names = dict(zip(specs, without_urls(specs), strict=True))
        rows = [_cells(run, names.get(run.spec or "")) for run in runs]
        titles = [title for title in rows[0] if title != "Tenant" or any(run.tenant != "default" for run in runs)]
        listing = table(*titles)
        listing.columns[0].no_wrap = True
        for row in rows:
            listing.add_row(*(line(row[title]) for title in titles))
        show([listing])
    return FINE


def _cells(run: StoredRun, target: str | None) -> dict[str, str]:
    sides = [side.usd if side else None for side in (run.bill.target, run.bill.judge)]
    return {
        "Run": run.id,
        "Tenant": run.tenant,
        "Suite": brief(run.suite, 60) + (f" on {target}" if target else "") + " (rejudged)" * bool(run.rejudged_from),
        "Status": "audited" if run.audit and run.status == "pass" else run.status,
        "Cases": ", ".join(f"{number:,} {status}" for status, number in run.counts.items() if number),
        "Cost": money(None if None in sides else sum(usd or 0.0 for usd in sides)),
    }


def promote_runs(runs: Sequence[Run], as_json: bool) -> int:
    for run in runs:
        Store(".").check_promotable(run)
    paths = [Store(".").source_of(Store(".").promote(run)) for run in runs]
    if as_json:
        show_json({"baselines": [{"run": run.id, "path": str(path)} for run, path in zip(runs, paths, strict=True)]})
    for run, path in () if as_json else zip(runs, paths, strict=True):
        say(f"Run {run.id} ({tally(run)}) is now the baseline. Commit {path}")
    return FINE


def baselines_for(runs: Sequence[Run], others: Sequence[Run] | None) -> list[Run]:
    """Each run's own baseline, or else its counterpart among `others`."""
    if others is None:
        return [Store(".").baseline(run.tenant, run.suite, run.spec) for run in runs]
    if len(runs) == len(others) == 1:
        return list(others)
    by_spec = {other.spec: other for other in others}
    for run in runs:
        if run.spec not in by_spec:
            raise InputError(f"The other audit has no run of {run.spec or run.target.name}. Name two single runs.")
    return [by_spec[run.spec] for run in runs]


def compare_runs(runs: Sequence[Run], others: Sequence[Run] | None, rate: float, as_json: bool) -> int:
    pairs = zip(runs, baselines_for(runs, others), strict=True)
    comparisons = [compare(run, baseline, false_alarm_rate=rate) for run, baseline in pairs]
    if as_json:
        entries = [comparison_json(item) | ({"target": item.run.spec} if item.run.spec else {}) for item in comparisons]
        show_json({"targets": entries} if runs[0].audit else entries[0])
    else:
        from digline.report._terminal.run import comparison_lines, line

        for number, comparison in enumerate(comparisons):
            show([*[line()] * bool(number), *comparison_lines(comparison)])
    return exit_code(comparisons)


def redact_run(runs: Sequence[Run], out: Path | None) -> int:
    run = redact(only(runs, "A redacted file holds one run"))
    path = out or Path(f"{run.id}.redacted.json")
    released = [name for name in run.disclosure.__slots__ if getattr(run.disclosure, name)]
    if write_out(path, b"".join(run_chunks(run, "run")).decode()):
        held = f"The suite's Disclosure releases: {', '.join(released)}." if released else "It holds no payload."
        say(f"Wrote {path}. {held} `digline report` and `digline compare` read it.")
    return FINE
