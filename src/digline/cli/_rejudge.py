"""`digline rejudge`."""

import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path

from digline.analysis._changes import cases, some
from digline.cli._jobs import Job
from digline.cli._output import note
from digline.cli._recipes import PackRecipe, skipping
from digline.cli._running import finish
from digline.cli._terms import Terms
from digline.core import InputError, Run, Suite
from digline.core._values.copies import question_digest
from digline.run._load import load_suite
from digline.run._plan import Plan
from digline.store import Store, StoredRun


def rejudge_runs(
    names: Sequence[str],
    tenant: str | None,
    suite: str | None,
    judge: str | None,
    prices: Sequence[str],
    max_tokens: int | None,
    terms: Terms,
) -> int:
    files = [Path(name) for name in names if Path(name).suffix]
    ids = [name for name in names if not Path(name).suffix]
    if len(files) > 1 or len(ids) > 1:
        raise InputError("Name at most one run and one suite or pack: digline rejudge [RUN] [FILE]")
    name = next(iter(ids), None)
    if not files and suite is not None and Path(suite).is_file():
        files, suite = [Path(suite)], None
    stored = None if files else _find(name, tenant, suite, terms)
    source = files[0] if stored is None else Path(stored[0].source)
    if source.suffix.lower() == ".py":
        if judge or prices or max_tokens:
            raise InputError("--judge, --price and --max-tokens are for a pack. A suite names its own judges.")
        with redirect_stdout(sys.stderr):
            today, target = load_suite(source)
        stored = stored or _find(name, tenant or today.tenant, suite if name else suite or today.name, terms)
        jobs = [_job(today, Store(".").load(stored[0]), terms)]
        if jobs[0].earlier and replace(jobs[0].earlier.target, resolved=()) != Plan(today, target).actor:
            note("The target has changed since these answers were given. They are still the earlier target's.")
    else:
        stored = stored or _find(name, tenant, suite if name else suite or source.stem, terms)
        jobs = _audit_jobs(stored, PackRecipe(source, stored[0].tenant, judge, prices, max_tokens), terms)
    note(f"Judging the answers of run {stored[0].audit or stored[0].id} by {source}.")
    return finish(jobs, source, terms)


def _find(name: str | None, tenant: str | None, suite: str | None, terms: Terms) -> list[StoredRun]:
    """To resume, the latest run is the rejudging itself, and the answers are in the one that it came from."""
    found = Store(".").find(name, tenant, suite)
    if terms.resume and name is None and found[0].rejudged_from:
        return [Store(".").find(run.rejudged_from)[0] for run in found]
    return found


def _audit_jobs(stored: Sequence[StoredRun], recipe: PackRecipe, terms: Terms) -> list[Job]:
    pack, jobs = recipe.cases(), []
    for run in (Store(".").load(item) for item in stored):
        gate = next((rule.threshold for rule in run.run_assertions), None)
        today = replace(recipe, min_accuracy=gate).suite(pack)
        if len(today.assertions) < len(run.assertions) and any(not (case.decision or case.suspended) for case in pack):
            raise InputError(f"Run {run.id} had a judge for its open scenarios. Name one with --judge SPEC.")
        passed_over = {result.case_id: result.verdicts[0].reason for result in run.results if result.skipped}
        kept = [
            skipping(case, passed_over[case.id]) if case.id in passed_over and not case.decision else case
            for case in pack
        ]
        jobs.append(_job(replace(today, name=run.suite, cases=kept), run, terms))
    return jobs


def _job(today: Suite, run: Run, terms: Terms) -> Job:
    if today.tenant != run.tenant:
        raise InputError(f"Run {run.id} belongs to the tenant {run.tenant!r}, and the suite to {today.tenant!r}.")
    answers = {result.case_id: result for result in run.results}
    changed = [
        case.id
        for case in today.cases
        if (result := answers.get(case.id)) and result.case and not case.suspended
        if question_digest(result.case) != question_digest(case)
    ]
    if changed:
        raise InputError(
            f"The question of {cases(len(changed))} has changed since run {run.id}, so the stored answer is not an "
            f"answer to it: {some(changed)}. Undo the change, or ask again with --resume on the original command."
        )
    suite = replace(today, samples=run.samples, environment=run.environment)
    return Job(Plan(suite, None, terms.hosts, answers=answers), run.spec, earlier=run)
