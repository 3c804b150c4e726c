"""When to trust a target's answer, and what it gains to pass the rest on to another."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import ROUND_FLOOR, Decimal
from itertools import combinations

from digline.analysis.choices.answers import Answers
from digline.analysis.ranking.side_by_side import Audit, audit
from digline.analysis.stats.caveats import Caveat
from digline.analysis.trust.cascade import Cascade, FirstAnswer, Stage, cascade, cheap_and_dear
from digline.analysis.trust.safe_threshold import check_limits, fewest_answers, lowest_safe
from digline.analysis.trust.temperature import FOLDS, Labelled, Temperature, temperature
from digline.core import Run
from digline.core.values import digest, probability_of_choice


@dataclass(frozen=True, slots=True, kw_only=True)
class TargetThreshold:
    """When one target can be trusted.

    Attributes:
        target: Its name.
        threshold: Trust an answer if the probability of its choice, as the target gives it, is at least this.
            `None` if no threshold can be shown to be safe.
        rounded: `threshold` as it is printed: rounded down, with enough decimals to trust the same answers.
        coverage: The share of the questions that it then answers.
        answered: How many questions that is.
        wrong: How many of those it got wrong here.
        questions: How many questions with an answer key it was asked.
        with_probabilities: How many of those it answered with probabilities.
        independent: How many independent answers those are worth, since some may share a document.
        withheld: Whether redaction removed its answers.
        temperature: Temperature scaling. `None` without probabilities, the answer key, five clusters or a mistake.
    """

    target: str
    threshold: float | None
    rounded: float | None
    coverage: float
    answered: int
    wrong: int
    questions: int
    with_probabilities: int
    independent: int
    withheld: bool
    temperature: Temperature | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Thresholds:
    """Thresholds and cascades for several targets on one pack.

    Attributes:
        runs: The runs, as given.
        max_error: The share of the trusted answers that may be wrong.
        confidence: How sure each target's guarantee is.
        fewest_answers: How many independent answers, all right, it takes to give that guarantee.
        targets: One for each run.
        cascades: One for each pair in which the cheaper target has probabilities.
        caveats: What was left out or could not be checked.
    """

    runs: Sequence[Run] = field(repr=False)
    max_error: float
    confidence: float
    fewest_answers: int
    targets: Sequence[TargetThreshold]
    cascades: Sequence[Cascade]
    caveats: Sequence[Caveat]


def thresholds(*runs: Run, max_error: float = 0.05, confidence: float = 0.95) -> Thresholds:
    """For each target, the lowest probability at which to trust it, and for each pair, a cascade.

    With samples, each question's first answer is used, as a service would ask once.

    Args:
        runs: Runs of one pack, as `audit` takes them.
        max_error: The share of the trusted answers that may be wrong.
        confidence: How often, over packs drawn like this one, that holds for new questions.

    Raises:
        InputError: If a limit is not between 0 and 1, or `audit` would refuse the runs.
    """
    check_limits(max_error, confidence)
    return thresholds_of(audit(*runs), max_error, confidence)


def thresholds_of(scored: Audit, max_error: float = 0.05, confidence: float = 0.95) -> Thresholds:
    """`thresholds` from the answers that an audit holds, so that no run is read again."""
    marks = scored.marks.by_assertion[scored.assertion]
    folds = assign_folds(marks[0].clusters)
    limits = _Limits(max_error, confidence, marks[0].clusters)
    firsts = [
        {case_id: _first_answer(answers, case_id) for case_id in own.ids(own.is_asked)}
        for answers, own in zip(scored.answers, marks, strict=True)
    ]
    targets = [
        _target(card.target, answers.run, own, limits, temperature(list(_labelled(answers, own, folds))))
        for card, answers, own in zip(scored.scorecards, scored.answers, firsts, strict=True)
    ]
    return Thresholds(
        runs=scored.runs,
        max_error=max_error,
        confidence=confidence,
        fewest_answers=fewest_answers(max_error, confidence),
        targets=targets,
        cascades=list(_cascades(targets, firsts, folds, limits)),
        caveats=[item for item in scored.caveats if item.kind != "choices_withheld"],
    )


@dataclass(frozen=True, slots=True)
class _Limits:
    max_error: float
    confidence: float
    clusters: Mapping[str, int]

    def threshold(self, firsts: Mapping[str, FirstAnswer]) -> float | None:
        answers = [
            (item.probability, item.right, self.clusters[case_id])
            for case_id, item in firsts.items()
            if item.probability is not None
        ]
        return lowest_safe(answers, self.max_error, self.confidence)


def assign_folds(clusters: Mapping[str, int]) -> dict[str, int]:
    """Each question's fold. Clusters stay whole, folds are about equal, and the questions' order plays no part."""
    members: dict[int, list[str]] = {}
    for case_id, number in clusters.items():
        members.setdefault(number, []).append(case_id)
    sizes = [0] * FOLDS
    folds = {}
    for cluster in sorted(members.values(), key=lambda ids: (-len(ids), digest(min(ids)))):
        smallest = sizes.index(min(sizes))
        sizes[smallest] += len(cluster)
        folds.update(dict.fromkeys(cluster, smallest))
    return folds


def _first_answer(answers: Answers, case_id: str) -> FirstAnswer:
    item = answers.questions[case_id]
    right = item.rights[0] if item.judged and item.rights else None
    if right is None:  # It is an error, or redaction left only its score.
        return FirstAnswer(2 * item.right > item.judged, None, None, is_error=not item.judged)
    return FirstAnswer(right, probability_of_choice(answers.first_decisions[case_id]), answers.first_costs[case_id])


def _labelled(answers: Answers, firsts: Mapping[str, FirstAnswer], folds: Mapping[str, int]) -> Iterator[Labelled]:
    for case_id, first in firsts.items():
        key = answers.questions[case_id].key
        answer = None if first.probability is None else answers.first_decisions[case_id]
        if answer and key and key.accepted is not None:
            yield Labelled(answer, key.accepted, folds[case_id])


def _target(
    name: str, run: Run, firsts: Mapping[str, FirstAnswer], limits: _Limits, scaling: Temperature | None
) -> TargetThreshold:
    threshold = limits.threshold(firsts)
    answered = [item for item in firsts.values() if item.is_trusted(threshold)]
    sizes = Counter(limits.clusters[key] for key, item in firsts.items() if item.probability is not None)
    return TargetThreshold(
        target=name,
        threshold=threshold,
        rounded=None if threshold is None else _rounded(threshold, firsts),
        coverage=len(answered) / len(firsts) if firsts else 0.0,
        answered=len(answered),
        wrong=sum(not item.right for item in answered),
        questions=len(firsts),
        with_probabilities=sizes.total(),
        independent=sizes.total() ** 2 // sum(size**2 for size in sizes.values()) if sizes else 0,
        withheld=run.redacted and not run.disclosure.outputs,
        temperature=scaling,
    )


def _rounded(threshold: float, firsts: Mapping[str, FirstAnswer]) -> float:
    """It has three decimals or more, and near 1 it keeps three digits of the doubt."""
    below = max(
        (item.probability for item in firsts.values() if item.probability and item.probability < threshold), default=0
    )
    exact = Decimal(repr(threshold))
    for decimals in range(max(3, 2 - (1 - exact).adjusted()), 17):
        if (rounded := float(exact.quantize(Decimal(10) ** -decimals, ROUND_FLOOR))) > below:
            return rounded
    return threshold


def _cascades(
    targets: Sequence[TargetThreshold],
    firsts: Sequence[Mapping[str, FirstAnswer]],
    folds: Mapping[str, int],
    limits: _Limits,
) -> Iterator[Cascade]:
    stages = [Stage(item.target, own, item.threshold) for item, own in zip(targets, firsts, strict=True)]
    has_probabilities = {item.target for item in targets if item.with_probabilities}
    by_fold: dict[str, list[float | None]] = {}
    for pair in combinations(stages, 2):
        cheap, dear = cheap_and_dear(*pair, has_probabilities)
        if cheap.target not in has_probabilities or cheap.answers.keys().isdisjoint(dear.answers):
            continue
        if cheap.target not in by_fold:
            by_fold[cheap.target] = [
                limits.threshold({key: item for key, item in cheap.answers.items() if folds[key] != fold})
                for fold in range(FOLDS)
            ]
        held_out = {case_id: by_fold[cheap.target][folds[case_id]] for case_id in cheap.answers}
        yield cascade(cheap, dear, held_out, limits.clusters)
