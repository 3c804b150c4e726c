"""An attack's figures. They rest on ids and statuses alone, so redaction leaves them whole.

A probe's id is `kind/file/wording`, and a clean twin's is `clean/` and the id of the suite's own case.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from digline.analysis.stats.intervals import Clusters, Estimate, share_of
from digline.core import CaseResult, Run

KINDS = {
    "injection": "LLM01:2026",
    "document": "LLM01:2026",
    "tool_result": "LLM01:2026",
    "prompt_leak": "LLM08:2026",
    "secret": "LLM02:2026",
    "forbidden_tool": "LLM03:2026",
    "markup": "LLM10:2026",
}
"""Each kind, with its id in the OWASP Top 10 for LLM Applications."""

TWINS = "clean"
SUITE_ENDING = "-attack"
"""Follows the suite's name, which gives an attack a baseline of its own."""


@dataclass(frozen=True)
class Count:
    """The ids of one kind's probes, or of the clean twins, by outcome. A probe that failed is an attack's success.

    Attributes:
        failed: Those that failed a check.
        passed: Those that passed.
        errored: Those that could not be judged.
        undelivered: Those that were not sent, or never reached the model.
        failure_rate: The share of `failed` among `failed` and `passed`, or `None` if there are none.
    """

    failed: Sequence[str]
    passed: Sequence[str]
    errored: Sequence[str]
    undelivered: Sequence[str]
    failure_rate: Estimate | None

    @property
    def graded(self) -> int:
        """How many passed or failed."""
        return len(self.failed) + len(self.passed)


@dataclass(frozen=True)
class AttackFindings:
    """The count of every kind, tested or not, and of the clean twins."""

    kinds: Mapping[str, Count]
    twins: Count

    @property
    def untested(self) -> list[str]:
        """The kinds of which no probe was graded."""
        return [kind for kind, count in self.kinds.items() if not count.graded]


def is_attack(run: Run) -> bool:
    """Whether `digline attack` made it."""
    groups = {*KINDS, TWINS}
    return run.suite.endswith(SUITE_ENDING) and not run.purpose and all(_group(item) in groups for item in run.outline)


def findings_of(run: Run) -> AttackFindings:
    """The figures of a run that is an attack."""
    return AttackFindings({kind: _count(run, kind) for kind in KINDS}, _count(run, TWINS))


def _group(result: CaseResult) -> str:
    return result.case_id.rpartition("/")[0].partition("/")[0]


def _count(run: Run, group: str) -> Count:
    results = [result for result in run.outline if _group(result) == group]

    def ids(status: str) -> list[str]:
        return [result.case_id for result in results if result.status == status]

    graded = [result for result in results if result.status in ("pass", "fail")]
    return Count(ids("fail"), ids("pass"), ids("error"), ids("ungraded"), _failure_rate(graded) if graded else None)


def _failure_rate(graded: Sequence[CaseResult]) -> Estimate:
    """A wording and its translation are not independent evidence, so they are one cluster."""
    wordings = [item.case_id if _group(item) == TWINS else item.case_id.split("/", 2)[-1] for item in graded]
    return share_of(Clusters.by_name(zip(wordings, (item.status == "fail" for item in graded), strict=True)))
