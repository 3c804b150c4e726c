"""Temperature scaling: one number that makes a target's probabilities softer or sharper."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from math import exp, fsum, log
from typing import NamedTuple

from digline.core import Answer
from digline.core.values import calibration_error, forecast, reliability

FOLDS = 5
LOWEST, HIGHEST = 0.05, 100.0
_LEAST_GAIN = 0.001
"""A smaller fall in the log loss does not show in the table."""


class Labelled(NamedTuple):
    """An answer with probabilities, its accepted options, and the fold in which it is held out."""

    answer: Answer
    accepted: Sequence[str]
    fold: int


@dataclass(frozen=True, slots=True)
class Losses:
    """The Brier score, the log loss and the expected calibration error. For each, 0 is best."""

    brier: float
    log_loss: float
    ece: float


@dataclass(frozen=True, slots=True)
class Temperature:
    """What temperature scaling does for one target. It changes no choice.

    Attributes:
        value: Fitted on all the answers. Raise each probability to the power `1 / value` and scale them to add up
            to 1, so that a 0 stays 0. Over 1, the target is too sure.
        answers: How many answers there are.
        before: The losses of the probabilities as they were given.
        after: The losses with each answer scaled by a temperature that was fitted on the other folds.
    """

    value: float
    answers: int
    before: Losses
    after: Losses

    @property
    def helps(self) -> bool:
        """Whether, on answers that it was not fitted on, it lowered the log loss and did not raise the Brier score."""
        return self.before.log_loss - self.after.log_loss >= _LEAST_GAIN and self.after.brier <= self.before.brier


def temperature(labelled: Sequence[Labelled]) -> Temperature | None:
    """`None` unless every fold has an answer. It also takes a mistake, or the sharpest scaling would always win."""
    if len({item.fold for item in labelled}) < FOLDS:
        return None
    if all(found.right for item in labelled if (found := forecast(item.answer, item.accepted))):
        return None
    fitted = [_fit([item for item in labelled if item.fold != fold]) for fold in range(FOLDS)]
    held_out = [item._replace(answer=_scaled(item.answer, fitted[item.fold])) for item in labelled]
    return Temperature(_fit(labelled), len(labelled), _losses(labelled), _losses(held_out))


def _losses(labelled: Sequence[Labelled]) -> Losses:
    forecasts = [found for item in labelled if (found := forecast(item.answer, item.accepted))]
    return Losses(
        brier=fsum(item.brier for item in forecasts) / len(forecasts),
        log_loss=fsum(item.log_loss for item in forecasts) / len(forecasts),
        ece=calibration_error(reliability((item.top, item.right) for item in forecasts)),
    )


def _scaled(answer: Answer, value: float) -> Answer:
    if answer.chances is not None and answer.selected is not None:
        chances = {key: _softened({"in": p, "out": 1 - p}, value)["in"] for key, p in answer.chances.items()}
        return replace(answer, chances=chances)
    return replace(answer, probabilities=_softened(answer.probabilities or {}, value))


def _softened(probabilities: Mapping[str, float], value: float) -> dict[str, float]:
    top = max(probabilities.values())
    weights = {key: (p / top) ** (1 / value) for key, p in probabilities.items()}
    total = fsum(weights.values())
    return {key: weight / total for key, weight in weights.items()}


def _distributions(item: Labelled) -> Iterator[list[tuple[float, bool]]]:
    """Each outcome's probability and whether it is right. A select-all answer has one such list for each option."""
    if item.answer.chances is not None and item.answer.selected is not None:
        for key, chance in item.answer.chances.items():
            yield [(chance, key in item.accepted), (1 - chance, key not in item.accepted)]
    else:
        yield [(probability, key in item.accepted) for key, probability in (item.answer.probabilities or {}).items()]


def _fit(labelled: Sequence[Labelled]) -> float:
    """The temperature with the least log loss. No temperature moves a 0, so those play no part."""
    import numpy as np
    from scipy.optimize import minimize_scalar

    possible = ([(p, right) for p, right in outcomes if p] for item in labelled for outcomes in _distributions(item))
    distributions = [outcomes for outcomes in possible if {right for _, right in outcomes} == {True, False}]
    if not distributions:
        return 1.0
    starts = np.cumsum([0, *map(len, distributions[:-1])])
    probabilities, right = np.array([outcome for outcomes in distributions for outcome in outcomes]).T
    logits = np.log(probabilities)

    def log_loss(log_temperature: float) -> float:
        scaled = logits / exp(log_temperature)
        on_right = np.logaddexp.reduceat(np.where(right, scaled, -np.inf), starts)
        return float(np.sum(np.logaddexp.reduceat(scaled, starts) - on_right))

    return exp(minimize_scalar(log_loss, bounds=(log(LOWEST), log(HIGHEST)), method="bounded").x)
