"""Finding the problems of a suite or a pack, with no request."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from digline.calls import check_pictures
from digline.core import Case, InputError
from digline.core.values import grade_of
from digline.report.words import plural
from digline.run.planning import Plan, by_cases
from digline.workspace.sources.suite import SuiteFile


@dataclass(frozen=True)
class Checked:
    """A suite or pack that has no problems.

    Attributes:
        cases: How many cases it has.
        summary: What it holds, in words.
        skipped: Why each case that will be skipped is, by its id.
        notes: What is valid, and yet may not be what was meant.
    """

    cases: int
    summary: str
    skipped: Mapping[str, str]
    notes: Sequence[str]


def check_suite(loaded: SuiteFile, folder: Path) -> Checked:
    path = loaded.path
    suite = loaded.suite
    plans = [Plan(suite, target, folder=folder, is_kept=False) for target in loaded.targets.values()]
    problems = []
    for name, plan in zip(loaded.targets, plans, strict=True):
        problems += [problem if name is None else f"Target {name!r}: {problem}" for problem in plan.problems()]
    problems += plans[0].gaps()
    if not any(plans[0].checks_of(case) for case in suite.cases if not case.suspended) and not suite.run_assertions:
        problems.append("Nothing in it would be graded. It needs a case that is not suspended, and an assertion.")
    if problems:
        raise InputError(*(f"{path}: {problem}" for problem in problems))
    assertions = len(suite.assertions) + sum(len(case.assertions) for case in suite.cases)
    summary = f"{plural(len(suite.cases), 'case')} and {plural(assertions, 'assertion')}"
    if None not in loaded.targets:
        summary += f", for {plural(len(plans), 'target')}"
    keyless = [
        f"{model.label}: {problem}" for plan in plans for model in plan.models if (problem := model._missing_key())
    ]
    return Checked(len(suite.cases), summary, _skipped(suite.cases), [*plans[0].cautions(), *dict.fromkeys(keyless)])


def check_pack(path: Path) -> Checked:
    from digline.datasets import load_pack
    from digline.datasets.packs import fixed_position, missing_key, unshown_text
    from digline.workspace.sources.pack import with_goals

    cases = load_pack(path)
    if problems := list(by_cases(_unusable_pictures(cases))):
        raise InputError(*(f"{path}: {problem}" for problem in problems))
    decisions = [case.decision for case in cases if not case.suspended]
    played = sum(not case.suspended for case in with_goals(cases)) - len(decisions)
    if not decisions and not played:
        reasons = list(dict.fromkeys(case.suspended or "" for case in cases))
        raise InputError(" ".join([f"{path} has nothing that can be run.", *reasons[:3]]))
    keyed = sum(decision is not None and decision.accepted is not None for decision in decisions)
    with_expected = sum(bool(grade_of(case)) for case in cases if not case.suspended)
    kinds = {
        "closed question": keyed,
        "ungraded closed question": len(decisions) - keyed - decisions.count(None),
        "open answer": with_expected,
        "open scenario": decisions.count(None) - with_expected,
        "description-only scenario": played,
    }
    summary = ", ".join(plural(number, kind) for kind, number in kinds.items() if number)
    return Checked(
        len(cases), summary, _skipped(cases), [*unshown_text(cases), *missing_key(cases), *fixed_position(cases)]
    )


def _unusable_pictures(cases: Sequence[Case]) -> Iterator[tuple[str, str]]:
    for case in cases:
        try:
            check_pictures(case)
        except InputError as error:
            yield case.id, str(error)


def _skipped(cases: Sequence[Case]) -> dict[str, str]:
    return {case.id: case.suspended for case in cases if case.suspended}
