"""`digline list`."""

from digline.cli._commands.options import Json, SuiteName, Tenant
from digline.cli._exit_codes import FINE


def list_runs(suite: SuiteName = None, tenant: Tenant = None, json: Json = False) -> int:
    """List the stored runs."""
    from digline.cli._client import workspace
    from digline.cli._output import show, show_json
    from digline.report._json import cost_json
    from digline.report._terminal.tables import filled
    from digline.report._words import brief, money, without_urls

    runs = workspace().runs(suite=suite, tenant=tenant)
    if json:
        entries = [
            {"run": run.id, "suite": run.suite, "tenant": run.tenant, "target": run.spec, "status": run.status}
            | {"started": run.started.isoformat(), "counts": run.counts, "cost": cost_json(run.bill)}
            for run in runs
        ]
        show_json({"runs": entries})
    elif runs:
        names = without_urls([run.spec or "" for run in runs])
        rows = [
            [run.id, run.tenant, brief(run.suite, 60), name, run.status, money(run.bill.usd)]
            for run, name in zip(runs, names, strict=True)
        ]
        show([filled([["Run", "Tenant", "Suite", "Target", "Status", "Cost"], *rows])])
    return FINE
