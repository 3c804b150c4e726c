"""What several runs have in common, so that only like is set against like."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from digline.core import InputError, Run
from digline.core._values.result import CaseResult
from digline.core._values.rule import WITHHELD, Actor, Rule

CLOSED_FAMILIES = ("ChoiceMatch", "ClosedQuestions")
_MOST_NAMED = 5


@dataclass(frozen=True, slots=True)
class Match:
    """The common ground of several runs.

    Attributes:
        names: A different name for each run's target.
        cases: The ids of the cases that every run has.
        put_to_all: Those of them that no run skipped.
        clusters: The cluster of each case that is in one. Cases that any run links are linked.
        assertions: The names of the assertions that graded every run alike.
        unlike: Each of the other assertions, with what sets it apart.
        notes: What was left out or could not be checked, in words.
    """

    names: Sequence[str]
    cases: frozenset[str]
    put_to_all: frozenset[str]
    clusters: Mapping[str, str]
    assertions: Sequence[str]
    unlike: Mapping[str, str]
    notes: Sequence[str]


def match(runs: Sequence[Run]) -> Match:
    """Match cases by id and assertions by name. Runs with different answer keys, or no case in common, are refused."""
    for run in runs:
        if not isinstance(run, Run):
            raise InputError(f"Expected runs, got a {type(run).__name__}. Pass a list of them as `*runs`.")
    if len({run.tenant for run in runs}) > 1:
        raise InputError("The runs belong to different tenants, which are never compared.")
    names = target_names(runs)
    outlines = [run.outline for run in runs]
    ids = [{result.case_id for result in outline} for outline in outlines]
    cases, every = frozenset(ids[0].intersection(*ids[1:])), ids[0].union(*ids[1:])
    if every and not cases:
        raise InputError(
            "The runs have no case in common, so they cannot be set side by side. Run each target on the same cases."
        )
    _refuse_edited_cases(names, outlines)
    skipped = {result.case_id for outline in outlines for result in outline if result.skipped}
    alike, unlike = _assertions(runs, cases)
    notes = [f"{name} is left out: {why}." for name, why in unlike.items()]
    if missing := sorted(every - cases):
        notes.append(
            f"Only {len(cases):,} of the {len(every):,} cases are in every run, and the targets are compared on "
            f"those. Left out: {_some(missing)}."
        )
    notes += _doubts(runs, alike)
    return Match(names, cases, cases - skipped, _clusters(outlines), alike, unlike, notes)


def target_names(runs: Sequence[Run]) -> list[str]:
    """Each run's target. Those that share a name are told apart by their run's id, or else by their place."""
    names = [run.spec or run.target.name for run in runs]
    for marks in ([run.id for run in runs], [str(place) for place in range(1, len(runs) + 1)]):
        times = Counter(names)
        names = [
            f"{name} ({mark})" if times[name] > 1 and mark else name for name, mark in zip(names, marks, strict=True)
        ]
    return names


def _some(names: Sequence[str]) -> str:
    shown = ", ".join(names[:_MOST_NAMED])
    return f"{shown} and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else shown


def _refuse_edited_cases(names: Sequence[str], outlines: Sequence[Sequence[CaseResult]]) -> None:
    """Suspending a case changes its digest, and a suspended case is not graded, so those are passed over."""
    digests: dict[str, str] = {}
    for name, outline in zip(names, outlines, strict=True):
        edited = [
            result.case_id
            for result in outline
            if result.digest
            and not result.skipped
            and digests.setdefault(result.case_id, result.digest) != result.digest
        ]
        if edited:
            raise InputError(
                f"The run of {name} has another question or answer key than the runs named before it, in "
                f"{_some(edited)}. Runs graded by different keys are never contrasted. "
                "Run the targets again on the same cases."
            )


def _assertions(runs: Sequence[Run], cases: frozenset[str]) -> tuple[list[str], dict[str, str]]:
    """The suite's assertions and the cases' own, split into those that are the same in every run and the others."""
    own_rules = [{result.case_id: result.rules for result in run.outline if result.rules} for run in runs]
    places = [[run.assertions for run in runs]]
    for case_id in dict.fromkeys(case_id for own in own_rules for case_id in own if case_id in cases):
        places.append([own.get(case_id, ()) for own in own_rules])
    names: dict[str, None] = {}
    unlike: dict[str, str] = {}
    for place in places:
        by_name = [{rule.name: rule for rule in rules} for rules in place]
        for name in dict.fromkeys(name for rules in by_name for name in rules):
            names[name] = None
            versions = [rules[name] for rules in by_name if name in rules]
            if why := "not every run has it" if len(versions) < len(runs) else _difference(versions):
                unlike.setdefault(name, why)
    return [name for name in names if name not in unlike], unlike


def _difference(rules: Sequence[Rule]) -> str | None:
    judges = [rule.judge or Actor("") for rule in rules]
    aspects: list[tuple[str, set[object]]] = [
        ("kind", {CLOSED_FAMILIES[0] if rule.kind in CLOSED_FAMILIES else rule.kind for rule in rules}),
        ("rubric or settings", {rule.settings for rule in rules} - {WITHHELD}),
        ("threshold", {rule.threshold for rule in rules}),
        ("strictness", {rule.strict for rule in rules}),
        ("judge", {(judge.name, judge.prompt, judge.settings) for judge in judges}),
        # Older runs did not record these two.
        ("judge's address", {judge.address for judge in judges if judge.address}),
        ("judge's version", {judge.version for judge in judges if judge.version}),
    ]
    return next((f"the runs differ in its {aspect}" for aspect, values in aspects if len(values) > 1), None)


def _doubts(runs: Sequence[Run], alike: Sequence[str]) -> Iterator[str]:
    if len(runs) == 1:
        return
    rules = [rule for run in runs for rule in run.assertions]
    rules += [rule for run in runs for result in run.outline for rule in result.rules]
    withheld = {rule.name for rule in rules if rule.settings == WITHHELD}
    if unchecked := [name for name in alike if name in withheld]:
        yield f"Redaction removed the settings of {_some(unchecked)}, so they may differ between the runs."
    for name in alike:
        if len({rule.judge.resolved for rule in rules if rule.name == name and rule.judge and rule.judge.resolved}) > 1:
            yield f"The judge of {name} answered under different model names in different runs."
    ids = [run.id for run in runs if run.id]
    if len(set(ids)) < len(ids):
        yield "A run is set against itself."


def _clusters(outlines: Sequence[Sequence[CaseResult]]) -> dict[str, str]:
    found = [{result.case_id: result.cluster for result in outline if result.cluster} for outline in outlines]
    if all(clusters == found[0] for clusters in found):
        return found[0]
    parents: dict[str, str] = {}

    def root(name: str) -> str:
        while (parent := parents.setdefault(name, name)) != name:
            parents[name] = parents[parent]
            name = parents[name]
        return name

    for clusters in found:
        for case_id, cluster in clusters.items():
            parents[root(case_id)] = root(cluster)
    return {name: root(name) for name in list(parents)}
