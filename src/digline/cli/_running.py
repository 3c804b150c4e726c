"""`digline run` and `digline audit`."""

import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from functools import partial
from pathlib import Path

from digline.analysis._compare import check_rate
from digline.cli._cautions import missing_key, unshown_text
from digline.cli._jobs import Job
from digline.cli._output import note
from digline.cli._recipes import PackRecipe, SuiteRecipe
from digline.cli._session import carry_out
from digline.cli._summary import summarise
from digline.cli._terms import Terms
from digline.core import InputError
from digline.run._load import load_suite
from digline.run._plan import Plan
from digline.store import Store
from digline.targets._net.endpoint import shown
from digline.targets._roles.registry import Spec


def run_suite(path: Path, terms: Terms) -> int:
    with redirect_stdout(sys.stderr):
        suite, target = load_suite(path)
    plan = Plan(suite, target, terms.hosts)
    return finish([Job(plan, build=SuiteRecipe.of(path, plan) if terms.scheduler else None)], path, terms)


def run_audit(recipe: PackRecipe, targets: Sequence[str], terms: Terms) -> int:
    specs = [Spec.parse(target) for target in targets]
    names = [str(spec) for spec in specs]
    for name in {name for name in names if names.count(name) > 1}:
        raise InputError(f"--target {name} is given twice.")
    recipe.check_prices(specs)
    every = [*specs, *([Spec.parse(recipe.judge)] if recipe.judge else [])]
    if terms.scheduler and any(spec.url and shown(spec.url) != spec.url for spec in every):
        raise InputError("A SPEC's URL may hold a key, and keys are not sent to workers. Set it in their environment.")
    cases, remote = recipe.cases(), replace(recipe, path=recipe.path.resolve())
    unshown = list(unshown_text(cases))
    jobs = [
        Job(
            recipe.plan(cases, spec, terms.hosts),
            str(spec),
            partial(remote.on_worker, spec, terms.hosts),
            warnings=unshown,
        )
        for spec in specs
    ]
    for caution in (*unshown, *missing_key(cases)):
        note(f"Note: {caution}")
    return finish(jobs, recipe.path, terms)


def finish(jobs: Sequence[Job], source: Path, terms: Terms) -> int:
    check_rate(terms.false_alarm_rate)
    suite = jobs[0].plan.suite
    baselines = (
        [Store(".").baseline(suite.tenant, suite.name, job.spec, source) for job in jobs] if terms.compare else None
    )
    # What the user's own code prints must not end up inside the JSON.
    with redirect_stdout(sys.stderr):
        runs = carry_out(jobs, source, terms)
    return summarise(runs, baselines, terms)
