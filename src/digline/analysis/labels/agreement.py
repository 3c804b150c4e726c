"""A judge's verdicts against a person's labels."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from math import fsum, hypot, sqrt
from typing import Literal

from digline.analysis.labels.best_threshold import BestThreshold, best_threshold
from digline.analysis.stats.intervals import Estimate, Z, wilson
from digline.analysis.stats.sentences import sentence
from digline.core import InputError
from digline.core.values import unit

FEW_LABELS = 30
FEW_OF_A_KIND = 5


@dataclass(frozen=True, slots=True, kw_only=True)
class Agreement:
    """A judge against people's labels, which are taken as the truth. A figure is `None` where it has no basis.

    Attributes:
        labels: How many there are.
        agreement: The share of them that the judge's verdict matches.
        commonest_label: `pass` or `fail`, whichever people gave more often.
        majority: What always giving that label would score. A useful judge does better.
        kappa: Cohen's kappa: the agreement beyond chance. Its interval is -1 to 1 where none is known.
        sensitivity: The share of good answers that the judge passed.
        specificity: The share of bad answers that it failed.
        judged_pass_rate: The share of the whole run that it passed.
        corrected_pass_rate: The same, corrected for its errors.
        best_threshold: The threshold that agrees best, with its cross-validated agreement.
        warnings: What limits the figures, in sentences.
    """

    labels: int
    agreement: Estimate
    commonest_label: Literal["pass", "fail"]
    majority: float
    kappa: Estimate | None
    sensitivity: Estimate | None
    specificity: Estimate | None
    judged_pass_rate: float | None
    corrected_pass_rate: Estimate | None
    best_threshold: BestThreshold | None
    warnings: Sequence[str]


def agreement(
    pairs: Iterable[tuple[bool, bool]], *, passed: int = 0, judged: int = 0, scores: Iterable[float] | None = None
) -> Agreement:
    """How well a judge agrees with people, on a random sample of a run's answers.

    Args:
        pairs: For each answer, whether the judge passed it and whether the person did.
        passed: How many answers the judge passed in the whole run.
        judged: How many it graded there. With these two, its pass rate is corrected for its errors.
        scores: The judge's score for each of `pairs`, from which the best threshold is found.
    """
    marks = [(bool(judge), bool(person)) for judge, person in pairs]
    table = Counter(marks)
    size = table.total()
    if not size:
        raise InputError("There are no labels to compare the judge with.")
    kappa = _kappa(table)
    good, bad = (table[True, person] + table[False, person] for person in (True, False))
    matched = table[True, True] + table[False, False]
    return Agreement(
        labels=size,
        agreement=wilson(matched / size, size),
        commonest_label="pass" if good >= bad else "fail",
        majority=max(good, bad) / size,
        kappa=kappa,
        sensitivity=_share(table[True, True], good),
        specificity=_share(table[False, False], bad),
        judged_pass_rate=passed / judged if judged else None,
        corrected_pass_rate=_corrected(table, passed, judged) if judged else None,
        best_threshold=None if scores is None else _best_threshold(marks, list(scores)),
        warnings=list(_warnings(good, bad, matched, kappa)),
    )


def _warnings(good: int, bad: int, matched: int, kappa: Estimate | None) -> Iterator[str]:
    """`good` and `bad` count the labels of each kind, and `matched` those that the judge agrees with."""
    common, rare = (sentence("pass"), sentence("fail")) if good >= bad else (sentence("fail"), sentence("pass"))
    if good + bad < FEW_LABELS:
        yield sentence(
            "Too few labels: {n} say little about a judge. Label at least {least}, better 100.",
            n=good + bad,
            least=FEW_LABELS,
        )
    elif min(good, bad) < FEW_OF_A_KIND:
        yield sentence(
            "Too few labels say {rare} ({n}) to tell how the judge does on those. Label more.",
            rare=rare,
            n=min(good, bad),
        )
    if kappa is not None and kappa.low <= 0:
        yield sentence("On these labels the judge is no better than chance. Do not gate on it.")
    elif matched < max(good, bad):
        yield sentence(
            "Always saying {common} would agree with these labels more often than the judge does.", common=common
        )


def _best_threshold(marks: Sequence[tuple[bool, bool]], scores: Sequence[float]) -> BestThreshold | None:
    if len(scores) != len(marks):
        raise InputError(f"There are {len(scores):,} scores for {len(marks):,} pairs. Give one for each.")
    return best_threshold([(unit(score, "A score"), person) for score, (_, person) in zip(scores, marks, strict=True)])


def _share(part: int, whole: int) -> Estimate | None:
    return wilson(part / whole, whole) if whole else None


def _kappa(table: Counter[tuple[bool, bool]]) -> Estimate | None:
    """Cohen's kappa, with Fleiss, Cohen and Everitt's large-sample interval."""
    size = table.total()
    cells = {(a, b): table[a, b] / size for a in (True, False) for b in (True, False)}
    judge = {a: cells[a, True] + cells[a, False] for a in (True, False)}
    person = {b: cells[True, b] + cells[False, b] for b in (True, False)}
    chance = judge[True] * person[True] + judge[False] * person[False]
    if chance >= 1:
        return None
    observed = cells[True, True] + cells[False, False]
    kappa = (observed - chance) / (1 - chance)
    if observed >= 1:  # The formula gives no width here, so the agreement's own interval is scaled.
        return Estimate(1.0, max(-1.0, (wilson(1, size).low - chance) / (1 - chance)), 1.0)
    spread = fsum(share * ((a == b) - (person[a] + judge[b]) * (1 - kappa)) ** 2 for (a, b), share in cells.items())
    reach = Z * sqrt(max(0.0, spread - (kappa - chance * (1 - kappa)) ** 2) / size) / (1 - chance)
    if reach < 1e-6:  # As when one side never varied. The formula then says nothing of how sure kappa is.
        return Estimate(round(kappa, 9) or 0.0, -1.0, 1.0)
    return Estimate(kappa, max(-1.0, kappa - reach), min(1.0, kappa + reach))


def _corrected(table: Counter[tuple[bool, bool]], passed: int, judged: int) -> Estimate | None:
    """The share of the judge's passes that are good, and of its fails, weighted by how many there are.

    The interval joins the three shares' Wilson intervals, by the method of variance estimates recovery.
    """
    rate = wilson(passed / judged, judged)
    value, falls, rises, goods = 0.0, [], [], []
    for verdict, weight in ((True, rate.value), (False, 1 - rate.value)):
        good = _share(table[verdict, True], table[verdict, True] + table[verdict, False])
        if good is None and weight > 0.05:
            return None
        good = good or Estimate(0.5, 0.0, 1.0)
        value += weight * good.value
        falls.append(weight * (good.value - good.low))
        rises.append(weight * (good.high - good.value))
        goods.append(good.value)
    low, high = sorted((goods[0] - goods[1]) * (bound - rate.value) for bound in (rate.low, rate.high))
    return Estimate(value, max(0.0, value - hypot(*falls, low)), min(1.0, value + hypot(*rises, high)))
