"""What an agent may ask. It is outside the perimeter, so it is shown only what has been redacted.

The docstrings are what the agent reads.
"""

from typing import Any, Literal

from digline.core import CaseResult, InputError, Run, redact
from digline.report import to_json
from digline.workspace import Runs, StoredRun, Workspace

MOST_AT_ONCE = 200
_RELEASED = (
    *("run", "suite", "tenant", "environment", "experiment", "target", "model", "started", "commit", "partial"),
    *("status", "gate", "is_baseline", "counts", "not_run"),
)
"""Of a run's summary, only what a redacted run also holds. That leaves out what judging cost."""


class Tools:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def list_runs(self, suite: str | None = None, tenant: str | None = None, limit: int = 20) -> dict[str, Any]:
        """The stored runs, newest first, each with its id, status, counts of cases and whether it is the baseline."""
        found = self._workspace.runs(suite=suite, tenant=tenant)
        return {"total": len(found), "runs": [_summary(stored) for stored in found[: _at_most(limit)]]}

    def history(self, suite: str | None = None, tenant: str | None = None, limit: int = 20) -> dict[str, Any]:
        """The latest whole runs over time, oldest first: each assertion's scores, the cost, the gate and the commit."""
        found = self._workspace.history(suite=suite, tenant=tenant).runs
        return {"total": len(found), "runs": [_summary(stored, "assertions") for stored in found[-_at_most(limit) :]]}

    def get_run(
        self,
        run: str | None = None,
        status: Literal["fail", "error", "pass", "ungraded"] | None = None,
        offset: int = 0,
        limit: int = 50,
    ) -> dict[str, Any]:
        """One run's outcome and a page of its cases' verdicts. `run` is an id; by default, the latest.

        `status` keeps only the cases that have a verdict with it.
        """
        found = redact(self._workspace.load(self._stored(run)))
        cases = [
            result for result in found.results if status in (None, *(verdict.status for verdict in result.verdicts))
        ]
        page = cases[max(0, offset) :][: _at_most(limit)]
        return to_json(found) | {"total_cases": len(cases), "cases": [_case(result) for result in page]}

    def compare(self, run: str | None = None, against: str | None = None) -> dict[str, Any]:
        """Whether a run (by default, the latest) is worse than its baseline, or than the run `against`, and where."""
        runs = self._stored(run)
        if run is None:
            self._check_current(runs)
        # Naming the baselines keeps the workspace from noting the gate's verdict on the run, which would be a write.
        earlier = Runs(map(self._workspace.baseline, runs)) if against is None else self._stored(against)
        comparisons = self._workspace.compare_all(runs, earlier)
        entries = [to_json(comparison.redacted()) for comparison in comparisons]
        return entries[0] if len(entries) == 1 else {"targets": entries}

    def diff(self, runs: list[str]) -> dict[str, Any]:
        """Runs or experiments over the same cases side by side, and which differences are more than chance."""
        found = Runs(item for name in runs for item in self._stored(name)).redacted()
        if len(found) < 2:
            raise InputError("A diff needs two runs or more; see list_runs.")
        return to_json(found.overview(), gates=False)

    def _check_current(self, runs: Runs) -> None:
        try:
            self._workspace.load_all(current=True)
        except InputError:  # What is said of a damaged file can quote it.
            raise InputError(
                "The last run was refused or broke off, or there are runs of several suites. "
                f"To compare the last one that finished, name it: {runs[0].experiment or runs[0].id}."
            ) from None

    def _stored(self, name: str | None) -> Runs:
        """Only a stored run, by its id: an agent may not point digline at a file."""
        stored = self._workspace.runs()
        if name is None:
            finished = [item for item in stored if item.status != "unfinished"]
            if not finished:
                raise InputError("There is no finished run yet.")
            name = finished[0].experiment or finished[0].id
        found = [item for item in reversed(stored) if name in (item.id, item.experiment)]
        if not found:
            raise InputError("There is no run with that id; see list_runs.")
        return Runs(map(self._load, found))

    def _load(self, stored: StoredRun) -> Run:
        try:
            return self._workspace.load(stored)
        except InputError:  # What is said of a damaged file can quote it.
            state = "has not finished" if stored.status == "unfinished" else "cannot be read"
            raise InputError(f"Run {stored.id} {state}. `digline report {stored.id}` says more.") from None


def _at_most(limit: int) -> int:
    return max(1, min(limit, MOST_AT_ONCE))


def _summary(stored: StoredRun, *more: str) -> dict[str, Any]:
    """A run as `digline list --json` has it, with only the released keys and any `more`."""
    (entry,) = to_json([stored])["runs"]
    cost = stored.bill.target.usd if stored.bill.target else None
    return {key: entry[key] for key in (*_RELEASED, *more)} | {"target_cost_usd": cost}


def _case(result: CaseResult) -> dict[str, Any]:
    """Reasons, inputs and outputs are there only if the suite releases them."""
    entry: dict[str, Any] = {"case_id": result.case_id, "status": result.status}
    entry["verdicts"] = [
        {"assertion": verdict.name, "status": verdict.status, "score": verdict.score, "reason": verdict.reason or None}
        for verdict in result.verdicts
    ]
    if result.responses:
        entry["responses"] = [item and {"input": item.input, "output": item.output} for item in result.responses]
    return entry
