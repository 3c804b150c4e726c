"""The runs that a command is to make, and where each is kept."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from digline.core import InputError, Run
from digline.run._execute import new_id
from digline.run._plan import Plan
from digline.store import Store, StoredRun


@dataclass
class Job:
    """One run to make. `spec` is an audited target, `build` remakes the plan on a Dask worker, and `earlier`
    is the run whose answers are judged again."""

    plan: Plan
    spec: str | None = None
    build: Callable[[], Plan] | None = None
    earlier: Run | None = None
    warnings: Sequence[str] = ()


def places_for(jobs: Sequence[Job], source: Path, resume: bool) -> list[StoredRun]:
    """Where each job's run is kept: a new folder, or that of the latest run of the same thing."""
    first, started = jobs[0], datetime.now(UTC)
    suite = first.plan.suite
    name, known = new_id(started), []
    if resume:
        origins = {job.earlier and job.earlier.id for job in jobs}
        alike = [
            run
            for run in Store(".").runs(suite.tenant, suite.name)
            if run.rejudged_from in origins and run.spec in {job.spec for job in jobs}
            if run.environment == suite.environment
        ]
        if not alike:
            raise InputError(
                f"There is no run of {suite.name!r} in the environment {suite.environment!r} to resume "
                f"in {Path.cwd()}. Leave out --resume."
            )
        alike = [run for run in alike if run.source == str(Store(".").source_of(source))] or alike
        name = alike[-1].audit or alike[-1].id
        known = [run for run in Store(".").runs(suite.tenant) if name in (run.audit, run.id)]
    places = []
    for job in jobs:
        place = next((run for run in known if run.spec == job.spec), None)
        if place is None:
            place = StoredRun(
                id=f"{name}-{len(known) + 1}" if job.spec else name,
                suite=suite.name,
                tenant=suite.tenant,
                environment=suite.environment,
                started=started,
                source=str(Store(".").source_of(source)),
                audit=job.spec and name,
                spec=job.spec,
                rejudged_from=job.earlier.id if job.earlier else None,
            )
            known.append(place)
        places.append(replace(place, started=started))
    return places
