"""Calibration formulas. They use probabilities, never a host's `confidence`."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import fsum, log
from typing import NamedTuple

from digline.core._values.decision import Answer

BINS = 10
SMALLEST_PROBABILITY = 1e-15
"""Log loss counts a smaller probability, such as a host's rounded 0, as this: 34.5 nats, not infinity."""
WORST_LOG_LOSS = -log(SMALLEST_PROBABILITY)


class Forecast(NamedTuple):
    """One answer's probabilities, scored. `top` is the probability of the option that it chose."""

    top: float
    right: bool
    brier: float
    log_loss: float


@dataclass(frozen=True, slots=True)
class Bin:
    """The forecasts whose `top` is over `low` and at most `high`."""

    low: float
    high: float
    count: int
    probability: float
    accuracy: float


def forecast(answer: Answer | None, accepted: Sequence[str] | None) -> Forecast | None:
    """Score an answer, scaled to add up to 1. Several accepted options count as one outcome."""
    if answer is None or answer.probabilities is None or accepted is None:
        return None
    total = sum(answer.probabilities.values())
    on_accepted = squares = 0.0
    for key, probability in answer.probabilities.items():
        if key in accepted:
            on_accepted += probability / total
        else:
            squares += (probability / total) ** 2
    top = answer.probabilities.get(answer.choice, 0.0) / total
    log_loss = abs(log(max(on_accepted, SMALLEST_PROBABILITY)))
    return Forecast(top, answer.choice in accepted, (1 - on_accepted) ** 2 + squares, log_loss)


def reliability(forecasts: Sequence[Forecast]) -> list[Bin]:
    """Equal-width bins of `top`, without the empty ones."""
    groups: list[list[Forecast]] = [[] for _ in range(BINS)]
    for item in forecasts:
        groups[max(0, int(item.top * BINS - 1e-9))].append(item)
    return [
        Bin(
            low=index / BINS,
            high=(index + 1) / BINS,
            count=len(group),
            probability=fsum(item.top for item in group) / len(group),
            accuracy=sum(item.right for item in group) / len(group),
        )
        for index, group in enumerate(groups)
        if group
    ]


def calibration_error(bins: Sequence[Bin]) -> float:
    """The gap between probability and accuracy, averaged over forecasts."""
    gaps = fsum(item.count * abs(item.probability - item.accuracy) for item in bins)
    return gaps / sum(item.count for item in bins)
