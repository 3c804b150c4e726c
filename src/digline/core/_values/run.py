"""A run: every result, who was asked, and what it cost."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime

from digline.core._values.case import Case, Severity
from digline.core._values.response import Response
from digline.core._values.verdict import STATUSES, Status, Verdict, worst


@dataclass(frozen=True, slots=True, kw_only=True)
class Disclosure:
    """What a suite lets into its baselines and redacted runs, beside names, statuses, scores and limits."""

    inputs: bool = False
    outputs: bool = False
    reasons: bool = False
    metadata: bool = False
    judging_bill: bool = False

    def __post_init__(self) -> None:
        for name in self.__slots__:
            if not isinstance(getattr(self, name), bool):
                raise TypeError(f"Disclosure's {name} must be True or False, got {getattr(self, name)!r}.")


@dataclass(frozen=True, slots=True)
class Spend:
    """Calls that were answered. `priced_usd` leaves out the `unpriced_calls`. Cache hits are not calls."""

    calls: int = 0
    priced_usd: float = 0.0
    unpriced_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0

    @property
    def usd(self) -> float | None:
        """The whole cost, or `None` if any part of it is unknown."""
        return None if self.unpriced_calls else self.priced_usd


@dataclass(frozen=True, slots=True)
class Bill:
    """A side is `None` when it was redacted."""

    target: Spend | None = None
    judge: Spend | None = None


@dataclass(frozen=True, slots=True)
class Actor:
    """A target or judge: `provider:model` or a function's name, with fingerprints of its prompt (a
    function's code) and settings, and the model names that its host answered with."""

    name: str
    prompt: str = ""
    settings: str = ""
    resolved: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Rule:
    """An assertion as it was when the run was made. `settings` fingerprints its rubric, needle or the like.

    `rubric` is payload, which redaction removes.
    """

    name: str
    kind: str
    threshold: float
    tolerance: float = 0.0
    settings: str = ""
    judge: Actor | None = None
    over: str | None = None
    rubric: str | None = None


@dataclass(frozen=True, slots=True)
class CaseResult:
    """One case's verdicts, in assertion order.

    `digest` fingerprints the case and `cluster` is shared by cases that share a document. `responses`
    has one entry a sample, `None` where the target failed. `shuffled` is the answer with the options
    in another order. Redaction removes `case`, `responses` and `shuffled`.
    """

    case_id: str
    verdicts: tuple[Verdict, ...]
    digest: str = ""
    cluster: str | None = None
    severity: Severity | None = None
    skipped: bool = False
    case: Case | None = None
    responses: tuple[Response | None, ...] = ()
    shuffled: Response | None = None

    @property
    def status(self) -> Status:
        """The worst of its verdicts."""
        return worst(self.verdicts)


@dataclass(frozen=True, slots=True, kw_only=True)
class Run:
    """What `execute` returns. `results` are in suite order; `verdicts` are the run-level assertions'.

    The runs of one audit share `audit`, and each has its target's `spec`. `uninspected` names the user's
    own functions, whose traffic the perimeter cannot see. `stopped` says why a run ended early.
    """

    suite: str
    id: str = ""
    tenant: str = "default"
    environment: str = "dev"
    started: datetime | None = None
    seconds: float | None = None
    audit: str | None = None
    spec: str | None = None
    rejudged_from: str | None = None
    samples: int = 1
    target: Actor = Actor("")
    assertions: tuple[Rule, ...] = ()
    run_assertions: tuple[Rule, ...] = ()
    verdicts: tuple[Verdict, ...] = ()
    bill: Bill = Bill()
    cache_hits: int = 0
    hosts: tuple[str, ...] = ()
    uninspected: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    stopped: str | None = None
    disclosure: Disclosure = Disclosure()
    redacted: bool = False
    results: tuple[CaseResult, ...] = field(default=(), repr=False)

    @property
    def counts(self) -> dict[Status, int]:
        """Cases by their worst verdict."""
        found = Counter(result.status for result in self.results)
        return {status: found[status] for status in STATUSES}

    @property
    def status(self) -> Status:
        """`fail` if anything that gates failed, else `error` if anything could not be judged, else `pass`.

        It is `ungraded` if nothing was graded. An assertion that a run-level one is `over` does not
        gate, and neither does a wrong answer in an audit.
        """
        absorbed = {rule.over for rule in self.run_assertions}
        found = {verdict.status for verdict in self.verdicts}
        for result in self.results:
            for verdict in result.verdicts:
                excused = verdict.status == "fail" and (self.audit is not None or verdict.name in absorbed)
                found.add("pass" if excused else verdict.status)
        if self.stopped:
            found.add("error")
        order: tuple[Status, ...] = ("fail", "error", "pass")
        return next((status for status in order if status in found), "ungraded")
