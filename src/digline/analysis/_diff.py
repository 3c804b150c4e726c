"""Any runs over the same cases, side by side."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

from digline.analysis._contrasts import Contrast, Marks, contrast, corrected
from digline.analysis._figures import Figures, Verdicts, figures, verdicts_of
from digline.analysis._matching import Match, match
from digline.core import InputError, Run, Verdict


@dataclass(frozen=True, slots=True, kw_only=True)
class Diff:
    """Several targets on the same cases. It is two-sided, and gates nothing.

    Attributes:
        runs: The runs, as given.
        targets: Their figures, in the same order.
        cases: How many cases were put to all of them.
        contrasts: One for each pair of targets and each assertion.
        best: The target that passed the most cases, unless another is shown to be better and nowhere worse.
            `None` if nothing was graded.
        contenders: The targets that are not shown to be worse than `best`, with `best` first.
        unreliable: The targets that are no contenders because too many more of their cases are errors.
        cheapest: The contender whose answers cost least, among those whose cost is known.
        notes: What was left out or could not be checked, in words.
    """

    runs: Sequence[Run]
    targets: Sequence[Figures]
    cases: int
    contrasts: Sequence[Contrast]
    best: str | None
    contenders: Sequence[str]
    unreliable: Sequence[str]
    cheapest: str | None
    notes: Sequence[str]


def diff(*runs: Run) -> Diff:
    """Set runs side by side: each target's figures, which differences are more than chance, and the cheapest to trust.

    Cases are matched by id and assertions by name. Those that not every run has, and assertions whose settings,
    threshold or judge differ, are left out and named in `notes`.

    Args:
        runs: Runs of one tenant, redacted or not. They may come from different experiments or audits.

    Raises:
        InputError: If a case's content or answer key differs between the runs, or they have nothing in common.
    """
    if not runs:
        raise InputError("A diff needs at least one run.")
    common = match(runs)
    if common.unlike and not common.assertions:
        reasons = "; ".join(f"{name}: {why}" for name, why in common.unlike.items())
        raise InputError(
            f"No assertion graded every run alike ({reasons}). Grade them by the same suite, with `digline rejudge`."
        )
    verdicts = [verdicts_of(run, common) for run in runs]
    targets = [figures(*each, common) for each in zip(common.names, runs, verdicts, strict=True)]
    contrasts = corrected(_contrasts(runs, verdicts, common))
    notes = list(common.notes)
    if any(len(_repeats(runs, name)) > 1 for name in common.assertions):
        notes.append(
            "The runs differ in their samples or repeats. That alone moves a pass rate, so scores were tested instead."
        )
    ranked = sorted(targets, key=_rank, reverse=True)
    unreliable = _unreliable(runs, targets, ranked[0])
    contenders = _contenders([item for item in ranked if item.graded and item.target not in unreliable], contrasts)
    priced = [item for item in contenders if item.cost_per_answer_usd is not None]
    cheapest = min(priced, key=lambda item: round(item.cost_per_answer_usd or 0.0, 12), default=None)
    return Diff(
        runs=runs,
        targets=targets,
        cases=len(common.put_to_all),
        contrasts=contrasts,
        best=contenders[0].target if contenders else None,
        contenders=[item.target for item in contenders],
        unreliable=unreliable,
        cheapest=cheapest.target if cheapest else None,
        notes=notes,
    )


def _repeats(runs: Sequence[Run], name: str) -> set[tuple[int, int]]:
    """The ways in which the runs repeated an assertion."""
    return {(run.samples, next((rule.repeats for rule in run.assertions if rule.name == name), 1)) for run in runs}


def _passes(verdicts: Mapping[str, Verdict]) -> Marks:
    return {key: None if item.score is None else float(item.status == "pass") for key, item in verdicts.items()}


def _contrasts(runs: Sequence[Run], verdicts: Sequence[Verdicts], common: Match) -> Iterator[Contrast]:
    """Where scores say more than passes do, both are tested, and the clearer one counts at twice its p-value."""
    pairs = [
        (name, one, other)
        for name in common.assertions
        for one, other in combinations(range(len(runs)), 2)
        if verdicts[one][name] and verdicts[other][name]
    ]
    passes = [{name: _passes(found) for name, found in own.items()} for own in verdicts]
    scores = [
        {name: {key: item.score for key, item in found.items()} for name, found in own.items()} for own in verdicts
    ]
    for name, one, other in pairs:
        names = common.names[one], common.names[other]
        passed, scored = (passes[one][name], passes[other][name]), (scores[one][name], scores[other][name])
        if passed == scored and len(_repeats(runs, name)) == 1:
            yield contrast(names, passed, common.clusters, assertion=name, measure="pass_rate", tests=len(pairs))
            continue
        by_passes = contrast(names, passed, common.clusters, assertion=name, measure="pass_rate", tests=2 * len(pairs))
        by_scores = contrast(names, scored, common.clusters, assertion=name, measure="score", tests=2 * len(pairs))
        if len(_repeats(runs, name)) > 1:
            yield replace(by_scores, disagreements=by_passes.disagreements)
            continue
        clearer = min(by_scores, by_passes, key=lambda item: item.p)
        yield replace(clearer, p=min(1.0, 2 * clearer.p), disagreements=by_passes.disagreements)


def _rank(item: Figures) -> tuple[int, float]:
    """Totals, not shares, so that an error earns nothing."""
    return item.passed, round((item.score or 0.0) * item.graded, 9)


def _unreliable(runs: Sequence[Run], targets: Sequence[Figures], top: Figures) -> list[str]:
    """Errors leave fewer cases to show that a target is worse, so it could otherwise win by making them."""
    return [
        item.target
        for run, item in zip(runs, targets, strict=True)
        if _most_errors(item) - _most_errors(top) > run.max_errored * (item.graded + item.errors)
        or (item.errors and not item.graded)
    ]


def _most_errors(item: Figures) -> int:
    return max([item.errors, *(min(found.errors, item.graded + item.errors) for found in item.assertions)])


def _contenders(ranked: Sequence[Figures], contrasts: Sequence[Contrast]) -> list[Figures]:
    """The best, and then the others that it is not shown to beat."""
    if not ranked:
        return []
    wins = {(item.first, item.second) for item in contrasts if item.decided}
    best = ranked[0]
    for item in ranked[1:]:
        if (item.target, best.target) in wins and (best.target, item.target) not in wins:
            best = item
    return [best, *(item for item in ranked if item is not best and (best.target, item.target) not in wins)]
