"""What `diff --judge`, `causes`, `align` and `generate` print with `--json`. It quotes no case, so it may be logged."""

from typing import Any

from digline.analysis.findings import Alignment, Causes, Generated, Preference
from digline.report.json.runs import as_data, run_json

_OF_A_SIDE_RUN = ("run", "cost", "usage", "hosts", "perimeter", "stopped", "errored", "notes")


def findings_json(found: Preference | Causes | Alignment | Generated) -> dict[str, Any]:
    """What was found, and what its side runs cost and reached."""
    side_runs = {"side_runs": [{key: whole[key] for key in _OF_A_SIDE_RUN} for whole in map(run_json, found.runs)]}
    if isinstance(found, Causes):
        return {
            "run": found.run.id,
            "failed": sum(cause.count for cause in found.causes),
            "named_by": found.named_by,
            "causes": [{"name": cause.name, "count": cause.count, "cases": cause.cases} for cause in found.causes],
            **side_runs,
        }
    figures = {name: as_data(value) for name, value in vars(found).items() if name not in ("runs", "guidelines")}
    if isinstance(found, Preference):
        return {"preference": figures, **side_runs}
    return figures | {"file": found.file and str(found.file), **side_runs}
