"""Where each job's run is kept: in a new folder, or in that of the run that it resumes."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property, partial

from digline.core import InputError, Run
from digline.core.values import UNFINISHED, Actor, Rule, digest
from digline.options import Options
from digline.run import recorded
from digline.run.driving import as_stored
from digline.run.planning import InMemory, Job, Opener, Place, Plan, new_id
from digline.store import Store, StoredRun
from digline.workspace.sources.source import Source


class JobPlaces:
    """Decides where the runs of one command are kept.

    Attributes:
        notes: What the user should know of where they went.
    """

    def __init__(self, store: Store, jobs: Sequence[Job], source: Source, is_audit: bool, commit: str | None) -> None:
        self._store, self._jobs, self._is_audit, self._commit = store, jobs, is_audit, commit
        self._source = f"{store.layout.relative(source.file)}{source.ending}" if source.file else ""
        self._started = datetime.now(UTC)
        self.notes: list[str] = []

    def for_jobs(self, options: Options) -> list[Place]:
        """One for each job."""
        if not options.store:
            return [self._place(stored, InMemory().open, options.max_cost is not None) for stored in self._new()]
        return self._resumed() if options.resume else [self._stored_place(stored) for stored in self._new()]

    def to_resume(self) -> list[StoredRun]:
        """The runs whose journals `--resume` may go on from."""
        latest = self._latest_alike()
        return [*latest, *(stored for stored in self._own_latest().values() if stored not in latest)]

    def _resumed(self) -> list[Place]:
        """The latest run's own folders, unless that would overwrite finished results or put two answer keys in one
        experiment. New runs are then made, which start from the old ones' journals and so pay for nothing twice."""
        earlier = self._latest_alike()
        by_name = {stored.spec: stored for stored in earlier}
        origins = self._own_latest() | by_name
        name = earlier[0].experiment or earlier[0].id
        if not all(self._is_resumable_in_place(stored) for stored in earlier):
            self.notes.append(f"Something has changed since run {name}, which is kept as it was. This is a new run.")
            return [self._stored_place(stored, origins.get(stored.spec)) for stored in self._new()]
        if not any(stored.status == UNFINISHED or stored.stopped for stored in earlier):
            self.notes.append(f"Run {name} had finished. Its answers are reused, and only its errors are asked again.")
        places, number = [], max(map(_number, earlier))
        for job in self._jobs:
            if job.name not in by_name:
                number += 1
            run_id = by_name[job.name].id if job.name in by_name else f"{name}-{number}"
            commit = by_name[job.name].commit if job.name in by_name else self._commit
            if commit and commit != self._commit:
                self.notes.append(f"Run {run_id} keeps its own commit, {commit[:7]}, which is not today's.")
            stored = replace(self._summary(job, run_id, name), commit=commit)
            place = self._stored_place(stored, None if job.name in by_name else origins.get(job.name))
            if job.name in by_name and by_name[job.name].status == "fail":
                run = self._store.load(by_name[job.name])
                place = replace(place, further=run.further if run.strict_failures(run.further) else ())
            places.append(place)
        return places

    def _new(self) -> list[StoredRun]:
        name = new_id(self._started)
        return [
            self._summary(job, name if job.name is None else f"{name}-{number}", name)
            for number, job in enumerate(self._jobs, 1)
        ]

    def _summary(self, job: Job, run_id: str, experiment: str) -> StoredRun:
        suite = job.plan.suite
        return StoredRun(
            id=run_id,
            suite=suite.name,
            tenant=suite.tenant,
            environment=suite.environment,
            started=self._started,
            source=self._source,
            experiment=None if job.name is None else experiment,
            audit=self._is_audit,
            spec=job.name,
            rejudged_from=job.earlier.id if job.earlier else None,
            purpose=job.purpose,
            about=job.about,
            commit=self._commit,
            partial=job.partial,
            model=job.earlier.target.name if job.earlier else job.plan.actor.name,
        )

    def _stored_place(self, stored: StoredRun, carry_over: StoredRun | None = None) -> Place:
        cases = self._jobs[0].plan.suite.cases
        return self._place(stored, partial(self._store.recording, stored, carry_over=carry_over, cases=cases))

    def _place(self, stored: StoredRun, opener: Opener, journalled: bool = True) -> Place:
        return Place(stored.id, opener, journalled, stored.experiment, self._is_audit, stored.commit)

    @cached_property
    def _runs(self) -> list[StoredRun]:
        """The stored runs of the same suite and purpose, the oldest first."""
        first, suite = self._jobs[0], self._jobs[0].plan.suite
        return [
            stored
            for stored in self._store.runs(suite.tenant, suite.name, side_runs=True)
            if (stored.suite, stored.purpose, stored.about) == (suite.name, first.purpose, first.about)
        ]

    def _alike(self) -> list[StoredRun]:
        """The stored runs that one of the jobs could resume: of the same target, environment and kind."""
        environment = self._jobs[0].plan.suite.environment
        wanted = {(job.name, job.earlier.id if job.earlier else None, job.partial) for job in self._jobs}
        return [
            stored
            for stored in self._runs
            if (stored.spec, stored.rejudged_from, stored.partial) in wanted and stored.environment == environment
        ]

    def _own_latest(self) -> dict[str | None, StoredRun]:
        """Each target's latest run of this file, in whichever experiment, as when models were added one at a time."""
        return {stored.spec: stored for stored in self._alike() if stored.source == self._source}

    def _latest_alike(self) -> list[StoredRun]:
        """The latest run that one of the jobs could resume, with the others of its experiment."""
        first, suite, alike = self._jobs[0], self._jobs[0].plan.suite, self._alike()
        if not alike:
            kind = f"{first.purpose} run" if first.purpose else "partial run" if first.partial else "run"
            raise InputError(
                f"There is no {kind} of {suite.name!r} in the environment "
                f"{suite.environment!r} to resume in {self._store.root}. Leave out --resume."
            )
        latest = ([stored for stored in alike if stored.source == self._source] or alike)[-1]
        if latest.experiment is None:
            return [latest]
        return [stored for stored in self._runs if stored.experiment == latest.experiment]

    def _is_resumable_in_place(self, stored: StoredRun) -> bool:
        own = next((job for job in self._jobs if job.name == stored.spec), None)
        if stored.status == UNFINISHED:
            # At another commit its functions and services are asked again, and their answers are that commit's.
            return own is None or stored.commit == self._commit or not own.plan.follows_the_project
        try:
            run = self._store.load(stored)
        except InputError:
            return False
        plan = (own or self._jobs[0]).plan
        return _grades_alike(plan, run) and (own is None or _asks_alike(plan, run))


def _number(stored: StoredRun) -> int:
    """A run's number in its experiment, or 0 if it is in none."""
    return int(stored.id.rpartition("-")[2]) if stored.experiment else 0


def _grades_alike(plan: Plan, run: Run) -> bool:
    """Whether the cases, their answer keys and the assertions are the run's. One target may skip what another asks."""
    results = {result.case_id: result for result in run.outline}
    if run.samples != plan.suite.samples or results.keys() != {case.id for case in plan.suite.cases}:
        return False
    if not _same_rules((*plan.rules, *plan.run_rules), (*run.assertions, *run.run_assertions)):
        return False
    for index, case in enumerate(plan.suite.cases):
        result = results[case.id]
        if case.suspended or result.skipped:
            continue
        own_rules = [rule for _, rule in plan.checks_of(case)[len(plan.rules) :]]
        if result.digest != digest(as_stored(plan.loaded_case(index))) or not _same_rules(own_rules, result.rules):
            return False
    return True


def _asks_alike(plan: Plan, run: Run) -> bool:
    """Whether the same cases go to the same target as in the run. Recorded replies may have changed unseen."""
    if {case.id for case in plan.suite.cases if case.suspended} != {r.case_id for r in run.outline if r.skipped}:
        return False
    if plan.answers is not None:
        return True
    if plan.target is recorded or not _same_actor(plan.user_actor, run.user):
        return False
    hosts = {str(host) for model in plan.models for host in model._route()}
    has_moved = not run.target.address and bool(plan.actor.address) and bool(hosts - set(run.hosts))
    return _same_actor(plan.actor, run.target) and not has_moved


def _same_rules(rules: Sequence[Rule], earlier: Sequence[Rule]) -> bool:
    return len(rules) == len(earlier) and all(
        replace(rule, judge=None, rubric=None) == replace(other, judge=None, rubric=None)
        and _same_actor(rule.judge, other.judge)
        for rule, other in zip(rules, earlier, strict=True)
    )


def _same_actor(actor: Actor | None, earlier: Actor | None) -> bool:
    if actor is None or earlier is None:
        return actor is earlier
    return actor.matches(earlier) and actor.revision == earlier.revision
