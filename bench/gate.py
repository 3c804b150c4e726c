"""How often the regression gate cries wolf, and how often it catches a drop.

    uv run python bench/gate.py [TRIALS]

Every trial is seeded, and goes through `execute` and `compare` with 3 samples.
"""

import random
import sys

from digline.analysis import compare
from digline.core import Case, Check, Suite
from digline.run import execute


def run(draws):
    """A run whose case number n scores draws[n](), three times."""
    scores = [[draw() for _ in range(3)] for draw in draws]

    async def target(case):
        return repr(scores[case.vars["n"]].pop())

    async def score(response, case):
        return float(response.output)

    cases = [Case(f"c{n}", {"n": n}) for n in range(len(draws))]
    return execute(Suite("simulated", cases, [Check(score, threshold=0.6)], samples=3), target, concurrency=64)


def noisy(rng, mean, noise=0.04, step=None):
    def draw():
        score = min(1.0, max(0.0, rng.gauss(mean, noise)))
        return round(score / step) * step if step else score

    return draw


def flaky(rng, chance):
    return lambda: float(rng.random() < chance)


def scores(rng, size, drop=lambda n: 0, noise=lambda n: 0.04, step=None):
    means = [rng.uniform(0.65, 0.9) for _ in range(size)]
    before = [noisy(rng, mean, noise(n), step) for n, mean in enumerate(means)]
    return before, [noisy(rng, mean - drop(n), noise(n), step) for n, mean in enumerate(means)]


def checks(rng, size, chance, broken=0):
    before = [flaky(rng, 1 if n < broken else chance(rng)) for n in range(size)]
    return before, [flaky(rng, 0)] * broken + before[broken:]


def marks(rng, size, unsure, broken=0):
    """As real judges score: full marks for most cases every time, and now and then a round number for some."""

    def wavering(low, chance):
        return lambda: low if rng.random() < chance else 1.0

    before = [wavering(rng.choice([0.9, 0.8, 0.5]), rng.uniform(0.1, 0.6) * (n >= size - unsure)) for n in range(size)]
    return before, [flaky(rng, 0)] * broken + before[broken:]


SCENARIOS = {
    **{f"unchanged, {size} cases, noise 0.04": lambda rng, size=size: scores(rng, size) for size in (10, 50, 500)},
    "unchanged, 50 cases, scores in tenths": lambda rng: scores(rng, 50, step=0.1),
    "unchanged, 50 cases, 5 of them noisy": lambda rng: scores(rng, 50, noise=lambda n: 0.1 * (n < 5)),
    **{
        f"unchanged, {size} cases at full marks, {unsure} wavering": lambda rng, size=size, unsure=unsure: marks(
            rng, size, unsure
        )
        for size, unsure in ((50, 5), (50, 15), (500, 50))
    },
    **{
        f"unchanged, {size} checks, pass chance 0.5 to 0.97": lambda rng, size=size: checks(
            rng, size, lambda rng: rng.uniform(0.5, 0.97)
        )
        for size in (10, 50, 500)
    },
    **{
        f"unchanged, 50 checks, pass chance {chance}": lambda rng, chance=chance: checks(rng, 50, lambda rng: chance)
        for chance in (0.5, 0.9, 0.97)
    },
    "0.02 off every one of 50 cases": lambda rng: scores(rng, 50, drop=lambda n: 0.02),
    "0.3 off one of 50 cases": lambda rng: scores(rng, 50, drop=lambda n: 0.3 * (n == 0)),
    "one of 50 cases at full marks fell to 0, 15 wavering": lambda rng: marks(rng, 50, 15, broken=1),
    "one of 50 checks broke, the rest at 0.97": lambda rng: checks(rng, 50, lambda rng: 0.97, broken=1),
}


def called_worse(scenario, trials):
    worse = 0
    for seed in range(trials):
        before, after = SCENARIOS[scenario](random.Random(seed))
        worse += compare(run(after), run(before)).has_regressions
    return worse / trials


if __name__ == "__main__":
    trials = int(sys.argv[1]) if len(sys.argv) > 1 else 400
    for name in SCENARIOS:
        print(f"{called_worse(name, trials):6.1%}  {name}", flush=True)
