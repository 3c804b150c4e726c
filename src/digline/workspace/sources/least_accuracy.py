"""The gate of `--min-accuracy`, on the same figure that an audit's table shows."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from math import fsum
from typing import Any

from digline.core import Accuracy, CaseResult, Run, Verdict
from digline.core.values import digest, passing_samples

_ERRORS_ARE_WRONG = "errors are wrong"


def gated_errors_as_wrong(run: Run) -> bool:
    """Whether an audit's run had a least accuracy in which errors counted as wrong answers."""
    return any(rule.settings == digest(_ERRORS_ARE_WRONG) for rule in run.run_assertions)


@dataclass(eq=False, repr=False, kw_only=True)
class LeastAccuracy(Accuracy):
    """`Accuracy` where a question counts by the share of its answers that are right, and errors may count as wrong.

    Attributes:
        passing_score: The threshold of the assertion that it is over.
        samples: How many times each question is asked.
        wrong_on_error: The ids of the questions on which an error is a wrong answer.
    """

    passing_score: float
    samples: int
    wrong_on_error: Collection[str] = field(default=())

    def _settings(self) -> Any:
        return _ERRORS_ARE_WRONG if self.wrong_on_error else None

    def __call__(self, results: Sequence[CaseResult]) -> Verdict:
        shares, left_out = [], 0
        for result in results:
            for verdict in result.verdicts:
                if verdict.name != self.over or verdict.status == "ungraded":
                    continue
                right, judged = passing_samples(verdict, self.passing_score)
                if result.case_id in self.wrong_on_error:
                    shares.append(right / self.samples)
                elif judged:
                    shares.append(right / judged)
                else:
                    left_out += 1
        if not shares:
            return self.error(f"Accuracy of {self.over!r} is undefined: no graded case counts towards it.")
        accuracy = fsum(shares) / len(shares)
        reason = (
            f"Accuracy of {self.over!r} is {accuracy:.1%} ({round(fsum(shares), 1):g}/{len(shares)}), "
            f"and must be at least {self.threshold:.1%}."
        )
        if left_out:
            reason += f" It leaves out {left_out} that could not be judged."
        return self.scored(accuracy, reason)
