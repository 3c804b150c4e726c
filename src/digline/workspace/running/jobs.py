"""From a request's subjects to the jobs that run them: which cases, and how a Dask worker makes the same plan."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from digline.core import InputError, Suite
from digline.core.values import did_you_mean
from digline.options import Options, as_list
from digline.run.planning import Job, Plan
from digline.store import Store
from digline.workspace.running.request import Request
from digline.workspace.sources.python_files import files_of, forget_modules_beside
from digline.workspace.sources.source import Subject


def jobs_of(request: Request, subjects: Sequence[Subject], store: Store) -> list[Job]:
    """One job for each subject, all of the same cases."""
    suite, options = subjects[0].suite, request.options
    ids = _selected_ids(suite, [subject.name for subject in subjects], options, store)
    of_a_part = []
    if ids is not None and suite.run_assertions and not subjects[0].is_audit:
        names = ", ".join(assertion.name for assertion in suite.run_assertions)
        of_a_part.append(f"Only a part of the suite was run, so {names} was left out and each failed case counts.")
    jobs = []
    for subject in subjects:
        plan = request.plan(subject, ids, store.root)
        build = OnWorker.of(request, subject.name, ids, plan) if options.scheduler else None
        is_partial = ids is not None or bool(subject.earlier and subject.earlier.partial)
        warnings = [*subject.warnings, *of_a_part]
        jobs.append(Job(plan, subject.name, build, subject.earlier, warnings, is_partial, purpose=subject.purpose))
    return jobs


@dataclass(frozen=True)
class OnWorker:
    """Makes a job's plan on a Dask worker, and checks that it is the same. It holds no key.

    Attributes:
        request: The request, with its file's absolute path.
        name: The name of the job's target.
        ids: The cases to run, or `None` for all.
        folder: The project's folder. A worker that lacks the file at its absolute path looks in its own.
        files: The digest of the file, and of each module that it imported from beside itself.
        outline: `Plan.outline` as it is here, which the worker's must equal.
    """

    request: Request
    name: str | None
    ids: Collection[str] | None
    folder: Path
    files: Mapping[Path, str]
    outline: str

    @classmethod
    def of(cls, request: Request, name: str | None, ids: Collection[str] | None, plan: Plan) -> "OnWorker":
        if request.source.file is None or not request.can_travel:
            raise InputError("Dask workers load everything for themselves, so name a file, and each model by a spec.")
        path = request.source.file.resolve()
        files = {file: _content(path.parent / file) for file in files_of(path)}
        alone = replace(request, source=request.source.on_worker(path, name))
        return cls(alone, name, ids, plan.folder, files, plan.outline())

    def __call__(self) -> Plan:
        path, folder = self.request.source.file, self.folder
        assert path is not None
        if not path.exists() and path.is_relative_to(folder):
            path, folder = Path.cwd() / path.relative_to(folder), Path.cwd()
        forget_modules_beside(path)
        request = replace(self.request, source=self.request.source.on_worker(path, self.name))
        subjects = request.source.subjects(request.options, Store(folder), lambda note: None)
        for file, content in self.files.items():
            if _content(path.parent / file) != content:
                raise InputError(f"its {file} differs from the one here. Give every worker the same files.")
        plan = request.plan(next(subject for subject in subjects if subject.name == self.name), self.ids, folder)
        if plan.outline() != self.outline:
            raise InputError(
                "its models, prompts or assertions differ from those here. "
                "Give every worker the same files and settings."
            )
        return plan


def _content(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest() if file.is_file() else ""


def _selected_ids(suite: Suite, names: Sequence[str | None], options: Options, store: Store) -> set[str] | None:
    """The ids that `case`, `failed` and `limit` leave, for the targets with these `names`. `None` if that is all."""
    ids = [case.id for case in suite.cases]
    if options.case is not None:
        wanted = set(as_list(options.case))
        if unknown := sorted(wanted.difference(ids)):
            raise InputError(
                *(f"{suite.name!r} has no case {name!r}." + did_you_mean(name, ids) for name in unknown[:20])
            )
        ids = [name for name in ids if name in wanted]
    if options.failed:
        failed, run_id = _failed_last_time(suite, names, store)
        ids = [name for name in ids if name in failed]
        if not ids:
            raise InputError(f"None of these cases failed or errored in run {run_id}. Leave out --failed.")
    if options.limit is not None:
        ids = ids[: options.limit]
    return None if len(ids) == len(suite.cases) else set(ids)


def _failed_last_time(suite: Suite, names: Sequence[str | None], store: Store) -> tuple[set[str], str]:
    """The cases that failed or errored in any of these targets' latest runs, so that all are asked the same."""
    latest = {
        stored.spec: stored
        for stored in store.runs(suite.tenant, suite.name)
        if stored.spec in names and stored.environment == suite.environment and stored.status != "unfinished"
    }
    if not latest:
        raise InputError(f"There is no finished run of {suite.name!r} to take the failures from. Leave out --failed.")
    results = (result for stored in latest.values() for result in store.load(stored).outline)
    failed = {result.case_id for result in results if result.status in ("fail", "error")}
    return failed, " or ".join(stored.id for stored in latest.values())
