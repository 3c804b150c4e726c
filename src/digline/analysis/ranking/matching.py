"""What several runs have in common, so that only like is set against like."""

from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

from digline.analysis.stats.caveats import Caveat, CaveatKind
from digline.core import InputError, Run
from digline.core.checks import CLOSED, OPEN
from digline.core.values import WITHHELD, Actor, Rule, comparable, question_digest

CLOSED_FAMILIES = ("ChoiceMatch", "ClosedQuestions")
_MOST_NAMED = 5


class Unlike(NamedTuple):
    """Why an assertion is left out, and for an error message, what the runs differ in."""

    kind: CaveatKind
    aspect: str


@dataclass(frozen=True, slots=True)
class Match:
    """What several runs have in common.

    Attributes:
        names: A different name for each run's target.
        clusters: The ids of the cases that every run has, in the first run's order, each with the number of its
            cluster. Cases that any run links are linked.
        rules: Every run's assertions, and then those of single cases.
        assertions: The names of the assertions that graded every run alike.
        unlike: Each of the other assertions, with what sets it apart.
        caveats: What was left out or could not be checked.
    """

    names: Sequence[str]
    clusters: Mapping[str, int]
    rules: Sequence[Rule]
    assertions: Sequence[str]
    unlike: Mapping[str, Unlike]
    caveats: Sequence[Caveat]


def match(runs: Sequence[Run], *, allow_edits: bool = False) -> Match:
    """Match cases by id and assertions by name.

    An audit's question that was reworded is another question, and is left out. Any other edit, as of an answer key, is
    refused, since rejudging mends it. With `allow_edits` those cases are left out too.
    """
    if not runs:
        raise InputError("There is no run to score. Give at least one.")
    for run in runs:
        if not isinstance(run, Run):
            raise InputError(f"Expected runs, got a {type(run).__name__}. Pass a list of them as `*runs`.")
    if len({run.tenant for run in runs}) > 1:
        raise InputError("The runs belong to different tenants, which are never compared.")
    names = target_names(runs)
    # Each pass over a large run costs more than the statistics do, so the few unusual results are picked out once.
    linked = [{result.case_id: result.cluster for result in run.outline} for run in runs]
    unusual = [[result for result in run.outline if result.skipped or result.rules] for run in runs]
    cases, every = set(linked[0]).intersection(*linked[1:]), set().union(*linked)
    differing = {case_id: place for case_id, place in _edited(runs).items() if case_id in cases}
    missing, edited = every - cases, list(differing)
    if not allow_edits:
        edited = _reworded(runs, edited) if all(run.audit for run in runs) else []
    cases.difference_update(edited)
    if every and not cases:
        raise InputError(
            "The runs have no case in common, so they cannot be ranked. Run each target on the same cases."
        )
    unchecked = _check_keys(runs, {case_id: place for case_id, place in differing.items() if case_id in cases})
    skipped = Counter(result.case_id for results in unusual for result in results if result.skipped)
    for run in runs:
        if run.stopped:
            skipped.update(result.case_id for result in run.outline if any(item.not_run for item in result.verdicts))
    own_rules = [{result.case_id: result.rules for result in results if result.rules} for results in unusual]
    rules = [rule for run in runs for rule in run.assertions]
    rules += [rule for own in own_rules for of_case in own.values() for rule in of_case]
    alike, unlike = _assertions(runs, own_rules, cases)
    left_out: dict[CaveatKind, list[str]] = {
        "cases_left_out": sorted(missing),
        "cases_edited": edited,
        "skipped_by_some": [case_id for case_id, times in skipped.items() if case_id in cases and times < len(runs)],
    }
    for name, why in unlike.items():
        left_out.setdefault(why.kind, []).append(name)
    caveats = [Caveat(kind, about) for kind, about in left_out.items() if about]
    caveats += [*unchecked, *_doubts(runs, rules, alike)]
    return Match(names, _clusters(linked, cases), rules, alike, unlike, caveats)


def question_check(runs: Sequence[Run], rules: Sequence[Rule]) -> str | None:
    """The assertion that an audit's accuracy is about, or `None` if the runs have no such assertion.

    It is the first that grades closed questions, unless it graded none and open scenarios were judged.
    """
    # Runs of format 1 do not say what a user's class derives from, so the usual name counts too.
    closed = [rule.name for rule in rules if rule.family in CLOSED_FAMILIES or rule.name == CLOSED]
    candidates = list(dict.fromkeys([*closed, *(rule.name for rule in rules if rule.name == OPEN)]))
    for name in candidates:
        verdicts = (verdict for run in runs for result in run.outline for verdict in result.verdicts)
        if any(verdict.name == name and verdict.score is not None for verdict in verdicts):
            return name
    return candidates[0] if candidates else None


def refuse_unlike(unlike: Mapping[str, Unlike]) -> InputError:
    """The error for runs that have no assertion left to be compared on."""
    reasons = "; ".join(f"{name}: the runs differ in {why.aspect}" for name, why in unlike.items())
    return InputError(
        f"The runs were not graded alike ({reasons}). Grade them by the same suite, with `digline rejudge`."
    )


def target_names(runs: Sequence[Run]) -> list[str]:
    """Each run's target. Those that share a name are told apart by their run's id, or else by their place."""
    names = [run.spec or run.target.name for run in runs]
    for marks in ([run.id for run in runs], [str(place) for place in range(1, len(runs) + 1)]):
        times = Counter(names)
        names = [
            f"{name} ({mark})" if times[name] > 1 and mark else name for name, mark in zip(names, marks, strict=True)
        ]
    return names


def _edited(runs: Sequence[Run]) -> dict[str, int]:
    """The cases that are not the same in every run, each with the place of the first run that has another version.

    Suspending a case changes its digest, and a suspended case is not graded, so those are passed over.
    """
    digests: dict[str, str] = {}
    edited: dict[str, int] = {}
    for place, run in enumerate(runs):
        for result in run.outline:
            if (
                result.digest
                and not result.skipped
                and digests.setdefault(result.case_id, result.digest) != result.digest
            ):
                edited.setdefault(result.case_id, place)
    return edited


def _reworded(runs: Sequence[Run], edited: Sequence[str]) -> list[str]:
    """Those of the `edited` cases that are known to ask something else in one run than in another."""
    versions: dict[str, set[str]] = {case_id: set() for case_id in edited}
    for run in runs:
        for place, result in enumerate(run.outline if edited and not run.redacted else ()):
            if result.case_id in versions and not result.skipped and (case := run.results[place].case):
                versions[result.case_id].add(question_digest(case))
    return [case_id for case_id, asked in versions.items() if len(asked) > 1]


def check_same_cases(runs: Sequence[Run]) -> None:
    """Refuse runs that differ in a question or an answer key."""
    _check_keys(runs, _edited(runs))


def _check_keys(runs: Sequence[Run], places: Mapping[str, int]) -> list[Caveat]:
    """Refuse runs that have edited cases: those in `places`, or others. If redaction hides that, give a caveat."""
    names = target_names(runs)
    if places:
        edited, name = list(places), names[min(places.values())]
        if len(edited) > _MOST_NAMED:
            raise _other_key(name, f"{len(edited):,} cases, such as {', '.join(edited[:_MOST_NAMED])}")
        raise _other_key(name, ", ".join(edited))
    unknown: dict[str, None] = {}
    for (first, one), (second, other) in combinations(zip(names, runs, strict=True), 2):
        were_run_together = one.experiment and one.experiment == other.experiment
        if (one.redacted or other.redacted) and not were_run_together:
            is_same = one.has_same_cases(other)
            if is_same is None:
                unknown |= dict.fromkeys((first, second))
            elif not is_same and not one.edited_since(other):  # The cases that can be named were checked above.
                raise _other_key(second, "cases that redaction leaves unnamed")
    return [Caveat("cases_withheld", list(unknown))] if unknown else []


def _other_key(name: str, which: str) -> InputError:
    return InputError(
        f"The run of {name} has another question or answer key than the runs named before it, in {which}. "
        "Runs graded by different keys are never contrasted. Grade the older answers by today's key with "
        "`digline rejudge RUN`, or add --resume to their command if questions changed. "
        "`digline report --leaderboard` ranks them on the other cases."
    )


def _assertions(
    runs: Sequence[Run], own_rules: Sequence[Mapping[str, tuple[Rule, ...]]], cases: Container[str]
) -> tuple[list[str], dict[str, Unlike]]:
    """The suite's assertions and the cases' own, split into those that are the same in every run and the others."""
    places = [[run.assertions for run in runs]]
    for case_id in dict.fromkeys(case_id for own in own_rules for case_id in own if case_id in cases):
        places.append([own.get(case_id, ()) for own in own_rules])
    names: dict[str, None] = {}
    unlike: dict[str, Unlike] = {}
    for place in places:
        by_name = [{rule.name: rule for rule in rules} for rules in place]
        for name in dict.fromkeys(name for rules in by_name for name in rules):
            names[name] = None
            versions = [rules[name] for rules in by_name if name in rules]
            if len(versions) < len(runs):
                unlike.setdefault(name, Unlike("assertion_missing", "whether they have it"))
            elif why := _difference(versions):
                unlike.setdefault(name, why)
    return [name for name in names if name not in unlike], unlike


def _difference(rules: Sequence[Rule]) -> Unlike | None:
    settings = {
        "its kind": _vary(CLOSED_FAMILIES[0] if rule.kind in CLOSED_FAMILIES else rule.kind for rule in rules),
        "its rubric or settings": _vary(rule.settings for rule in rules if rule.settings != WITHHELD),
        "its code": _vary(rule.version for rule in rules if rule.version),
        "its threshold": _vary(rule.threshold for rule in rules),
        "its strictness": _vary(rule.strict for rule in rules),
        "its repeats": _vary(rule.repeats for rule in rules),
    }
    judges = [rule.judge or Actor("") for rule in rules]
    judging = {
        "its judge": _vary((judge.name, judge.settings) for judge in judges) or _vary(judge.prompt for judge in judges),
        # Older runs did not record these two.
        "its judge's address": _vary(judge.address for judge in judges if judge.address),
        "its judge's version": _vary(judge.version for judge in judges if judge.version),
    }
    found = [Unlike("assertion_differs", aspect) for aspect, varies in settings.items() if varies]
    found += [Unlike("assertion_has_other_judge", aspect) for aspect, varies in judging.items() if varies]
    return found[0] if found else None


def _vary(values: Iterable[object]) -> bool:
    """Whether any two differ, other than fingerprints that were made in different ways."""
    return any(comparable(str(one), str(other)) for one, other in combinations(set(values), 2))


def _doubts(runs: Sequence[Run], rules: Sequence[Rule], alike: Sequence[str]) -> Iterator[Caveat]:
    if len(runs) == 1:
        return
    withheld = {rule.name for rule in rules if rule.settings == WITHHELD}
    if unchecked := [name for name in alike if name in withheld]:
        yield Caveat("settings_withheld", unchecked)
    model_names: dict[str, set[tuple[str, ...]]] = {}
    for rule in rules:
        if rule.judge and rule.judge.resolved:
            model_names.setdefault(rule.name, set()).add(rule.judge.resolved)
    if renamed := [name for name in alike if len(model_names.get(name, ())) > 1]:
        yield Caveat("judge_renamed", renamed)
    if repeated := [run_id for run_id, times in Counter(run.id for run in runs if run.id).items() if times > 1]:
        yield Caveat("same_run", repeated)


def _clusters(linked: Sequence[Mapping[str, str | None]], cases: Container[str]) -> dict[str, int]:
    """Number the clusters of `cases`, from the name that each run gives each case's cluster, if it is in one."""
    parents: dict[str, str] = {}

    def root(name: str) -> str:
        while (parent := parents.setdefault(name, name)) != name:
            parents[name] = parents[parent]
            name = parents[name]
        return name

    names = linked[0]
    if any(own != names for own in linked[1:]):
        for own in linked:
            for case_id, cluster in own.items():
                parents[root(case_id)] = root(cluster or case_id)
        names = {case_id: root(case_id) for case_id in names}
    numbers: dict[str, int] = {}
    return {key: numbers.setdefault(name or key, len(numbers)) for key, name in names.items() if key in cases}
