"""A run: every result, who was asked, and what it cost."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from hashlib import scrypt
from typing import Any

from digline.core.values.json_data import digest
from digline.core.values.runs.bill import Bill
from digline.core.values.runs.further import FurtherAnswer
from digline.core.values.runs.perimeter import PerimeterRecord
from digline.core.values.runs.result import CaseResult, LazyResults
from digline.core.values.runs.rows import notebook_table, rows_of
from digline.core.values.runs.rule import Actor, Rule
from digline.core.values.verdict import STATUSES, Status, Verdict

MAX_ERRORED = 0.05
_FEWEST_FINGERPRINTED = 32
"""With fewer cases, all their answer keys could be guessed together from one fingerprint."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Disclosure:
    """What a suite lets into its baselines and redacted runs, beside names, statuses, scores and limits.

    Attributes:
        inputs: Each case's variables, prompt, context, documents, decision and expected answer, and the rubrics.
        outputs: Each answer, with its probabilities, cost and latency.
        reasons: Verdicts' reasons, which can quote inputs and outputs.
        metadata: Cases' metadata and groups. With `outputs`, also responses' and verdicts' metadata.
        judging_bill: What judging, and a simulated user, cost.
    """

    inputs: bool = False
    outputs: bool = False
    reasons: bool = False
    metadata: bool = False
    judging_bill: bool = False

    def __post_init__(self) -> None:
        for name in self.__slots__:
            if not isinstance(getattr(self, name), bool):
                raise TypeError(f"Disclosure's {name} must be True or False, got {getattr(self, name)!r}.")


@dataclass(frozen=True, slots=True, kw_only=True)
class Run:
    """One target's answers to a suite, with their verdicts.

    Attributes:
        suite: The suite's name.
        id: Its own name, which starts with the time.
        tenant: Whose data it holds.
        environment: The suite's, such as `staging`.
        started: When it began.
        seconds: How long it took.
        experiment: The id that it shares with the runs of the other targets that were run beside it.
        audit: Whether the experiment is an audit, in which a wrong answer does not fail the run.
        spec: Its target's name in the experiment.
        rejudged_from: The run whose answers it graded again.
        answered_in: The run that first asked for those answers, however often they have been graded since.
        purpose: What it was for, if it is a side run, such as `pairwise`. Such a run tests no target.
        partial: Whether only some of the suite's cases were run.
        commit: The git commit that the project was at, with `-dirty` if files had been changed since.
        samples: How many times each case was asked.
        max_errored: The share of an assertion's repeats that may be errors.
        confirm: The most further answers that one case could be asked for. It is 0 if none could be.
        further: The answers that the gate asked for beyond `samples`. They are on the bill, and in no rate.
        margin: The fall in a pass rate or a mean that the run set out to rule out, if it could stop early.
        unasked: How many cases were left when it did.
        target: Who answered.
        user: The simulated user, if there was one.
        assertions: The suite's assertions. A case's own are in its result.
        run_assertions: The assertions over the whole run.
        verdicts: Their verdicts.
        bill: What it cost.
        cost_per_answer_usd: The mean cost of the answers in `results`, if all are known. The bill cannot say, since
            it also has earlier attempts and further answers, and lacks cached ones.
        cache_hits: How many replies came from the cache.
        hosts: The hosts that digline itself sent requests to.
        uninspected: The user's own functions that were called.
        perimeter: What the process connected to, if the run had a perimeter.
        warnings: What a reader should know before trusting the figures. They hold no payload.
        judging_warnings: Those of them that came only from judging, which a rejudging leaves behind.
        stopped: Why it ended early, if it did.
        disclosure: What redaction leaves in.
        redacted: Whether its payload has been removed.
        cases_fingerprint: In a redacted run, what `fingerprint_cases` gave. It stands in for each case's `digest`.
        results: One for each case, in the suite's order. A stored run's are read as they are needed.
    """

    suite: str
    id: str = ""
    tenant: str = "default"
    environment: str = "dev"
    started: datetime | None = None
    seconds: float | None = None
    experiment: str | None = None
    audit: bool = False
    spec: str | None = None
    rejudged_from: str | None = None
    answered_in: str | None = None
    purpose: str | None = None
    partial: bool = False
    commit: str | None = None
    samples: int = 1
    max_errored: float = MAX_ERRORED
    confirm: int = 0
    further: tuple[FurtherAnswer, ...] = field(default=(), repr=False)
    margin: float | None = None
    unasked: int = 0
    target: Actor = field(default_factory=lambda: Actor(""))
    user: Actor | None = None
    assertions: tuple[Rule, ...] = ()
    run_assertions: tuple[Rule, ...] = ()
    verdicts: tuple[Verdict, ...] = ()
    bill: Bill = field(default_factory=Bill)
    cost_per_answer_usd: float | None = None
    cache_hits: int = 0
    hosts: tuple[str, ...] = ()
    uninspected: tuple[str, ...] = ()
    perimeter: PerimeterRecord | None = None
    warnings: tuple[str, ...] = ()
    judging_warnings: tuple[str, ...] = ()
    stopped: str | None = None
    disclosure: Disclosure = Disclosure()
    redacted: bool = False
    cases_fingerprint: str = ""
    results: Sequence[CaseResult] = field(default=(), repr=False)

    def __post_init__(self) -> None:
        if isinstance(self.results, list):
            object.__setattr__(self, "results", tuple(self.results))

    @property
    def outline(self) -> Sequence[CaseResult]:
        """The results, for work that needs no payload. For a stored run this is far quicker than `results`.

        They may lack their responses, their verdicts' reasons, metadata and repeats, and all of their case but its
        `label` and `group`.
        """
        return self.results.outline if isinstance(self.results, LazyResults) else self.results

    @property
    def counts(self) -> dict[Status, int]:
        """Cases by their worst verdict. One with both a failed check and an error counts as a failure."""
        found = Counter(result.status for result in self.outline)
        return {status: found[status] for status in STATUSES}

    @property
    def not_run(self) -> int:
        """How many of the `error` cases lack a verdict only because the run stopped before it got to them."""
        unjudged = (result for result in self.outline if result.status == "error")
        return sum(all(item.not_run for item in result.verdicts if item.status == "error") for result in unjudged)

    @property
    def status(self) -> Status:
        """`fail` if anything that gates failed, else `error` if the run is incomplete, else `pass`.

        It is `ungraded` if nothing was graded. A run that crossed its perimeter, or tried to, has failed, and so has
        one in which a further answer failed a strict assertion.
        """
        found = {verdict.status for verdict in self.verdicts}
        for result in self.outline:
            for verdict in result.verdicts:
                is_excused = verdict.status == "fail" and not self.gates(result, verdict)
                found.add("pass" if is_excused else verdict.status)
        if self.breached or self.strict_failures(self.further):
            found.add("fail")
        if self.stopped or self.too_many_errors:
            found.add("error")
        return next((status for status in STATUSES if status in found), "ungraded")

    @property
    def breached(self) -> bool:
        """Whether it crossed its perimeter or tried to, enforced or not."""
        return self.perimeter is not None and self.perimeter.breached

    @property
    def errored(self) -> list[str]:
        """The ids of the cases with a check that could not be judged, including those that failed another."""
        return [result.case_id for result in self.outline if result.has_error]

    @property
    def too_many_errors(self) -> dict[str, tuple[int, int]]:
        """The assertions that lost more than `max_errored` of their repeats to errors in cases that still got a
        verdict, each with how many it lost and how many it had."""
        errored: Counter[str] = Counter()
        for result in self.outline:
            for verdict in result.verdicts:
                if verdict.errored and verdict.status != "error":
                    errored[verdict.name] += verdict.errored
        if not errored:
            return {}
        total: Counter[str] = Counter()
        for result in self.outline:
            for verdict in result.verdicts:
                if verdict.name in errored and (verdict.score is not None or verdict.errored):
                    rule = self.rule_of(result, verdict)
                    total[verdict.name] += self.samples * (rule.repeats if rule else 1)
        return {
            name: (lost, total[name]) for name, lost in errored.items() if lost > self.max_errored * total[name] + 1e-9
        }

    def rule_of(self, result: CaseResult, verdict: Verdict) -> Rule | None:
        """The assertion that gave one of a result's verdicts: the suite's, or the case's own."""
        return next((rule for rule in (*self.assertions, *result.rules) if rule.name == verdict.name), None)

    def gates(self, result: CaseResult, verdict: Verdict) -> bool:
        """Whether this verdict of this result, if it is a failure, fails the run.

        It does not in an audit, or when a run-level assertion counts it instead, unless its assertion is strict.
        It never does in a side run, which tests no target.
        """
        if self.purpose:
            return False
        if not self.audit and all(rule.over != verdict.name for rule in self.run_assertions):
            return True
        rule = self.rule_of(result, verdict)
        return rule is not None and rule.strict

    def strict_failures(
        self, answers: Sequence[CaseResult | FurtherAnswer] | None = None
    ) -> list[tuple[str | None, Verdict]]:
        """Each failure of a strict assertion with its case's id, which is `None` for a run-level assertion.

        Args:
            answers: Look only at these results or further answers, and not at the whole run.
        """
        found: list[tuple[str | None, Verdict]] = []
        if answers is None:
            answers = [*self.outline, *self.further]
            # An audit's only run-level assertion is the minimum accuracy that the user asked for.
            strict = {rule.name for rule in self.run_assertions if rule.strict or self.audit}
            found += [(None, item) for item in self.verdicts if item.status == "fail" and item.name in strict]
        failed = [(answer.case_id, item) for answer in answers for item in answer.verdicts if item.status == "fail"]
        results = {result.case_id: result for result in self.outline} if failed else {}
        for case_id, verdict in failed:
            rule = self.rule_of(results[case_id], verdict) if case_id in results else None
            if rule is not None and rule.strict:
                found.append((case_id, verdict))
        return found

    def fingerprint_cases(self) -> str:
        """One fingerprint of all the cases that were run, against which no guess at a single case can be checked.

        It is empty for fewer than 32 cases, and if their own digests have been removed.
        """
        return _fingerprint({result.case_id: result.digest for result in self.outline if not result.skipped})

    def edited_since(self, other: "Run") -> list[str]:
        """The ids of the cases whose content or answer key is known to differ in `other`. See `has_same_cases`."""
        digests = {result.case_id: result.digest for result in other.outline if result.digest}
        return [
            item.case_id
            for item in self.outline
            if item.digest and digests.get(item.case_id) not in (None, item.digest)
        ]

    def has_same_cases(self, other: "Run") -> bool | None:
        """Whether the cases that both runs have are the same, answer keys included. `None` if redaction hides that."""
        hidden = [run for run in (self, other) if run.redacted and not any(result.digest for result in run.outline)]
        if not hidden:
            return not self.edited_since(other)
        if any(result.promoted_alone for run in hidden for result in run.outline):
            return None
        redacted, second = (self, other) if hidden[0] is self else (other, self)
        ids = {result.case_id for result in redacted.outline if not result.skipped}
        digests = {result.case_id: result.digest for result in second.outline if not result.skipped}
        if len(hidden) == 2:
            found = second.cases_fingerprint if ids == digests.keys() else ""
        else:
            found = _fingerprint({case_id: digests.get(case_id, "") for case_id in ids})
        return found == redacted.cases_fingerprint if found and redacted.cases_fingerprint else None

    def rows(self) -> Iterator[dict[str, Any]]:
        """A flat mapping for each case and assertion, as `pandas.DataFrame(run.rows())` takes them."""
        about = {"run": self.id, "target": self.spec or self.target.name}
        for result in self.results:
            yield from rows_of(result, about)

    def _repr_html_(self) -> str:
        """What a notebook shows."""
        tally = ", ".join(f"{number:,} {status}" for status, number in self.counts.items() if number)
        return notebook_table(f"{self.suite} on {self.spec or self.target.name}: {self.status} ({tally})", self.rows())


def _fingerprint(digests: dict[str, str]) -> str:
    if len(digests) < _FEWEST_FINGERPRINTED or not all(digests.values()):
        return ""
    return _stretched(digest(sorted(digests.items())))


@lru_cache(maxsize=16)
def _stretched(fingerprint: str) -> str:
    """It is slow on purpose, so that guesses are too."""
    return scrypt(fingerprint.encode(), salt=b"digline cases", n=2**14, r=8, p=1, dklen=12).hex()
