"""How a run records its target and judges (`Actor`) and its assertions (`Rule`)."""

from dataclasses import dataclass, field, replace

WITHHELD = "withheld"
"""In place of a fingerprint that redaction removed."""

OWN_SOURCE = "source:"
"""Starts the fingerprint of a function's or a class's own source."""


def comparable(fingerprint: str, other: str) -> bool:
    """Whether two fingerprints were made the same way. Before 0.2.0, a function's also covered all that it called."""
    return fingerprint.startswith(OWN_SOURCE) == other.startswith(OWN_SOURCE)


@dataclass(frozen=True, slots=True)
class Actor:
    """A target, a judge or a simulated user.

    Attributes:
        name: `provider:model`, or a function's name.
        prompt: A fingerprint of its prompts or, for a function, of its code.
        settings: A fingerprint of its other settings.
        resolved: The model names that its host answered with.
        address: A fingerprint of where its requests go. Empty if it has no address, or the run did not record it.
        version: A fingerprint of its stated version, or else of its tools' code. Empty where the run has neither.
        revision: For a function, a service or an agent with tools, a fingerprint of the project that its answers
            came from. They are reused only while that is the same. Comparisons ignore it, and baselines leave it out.
    """

    name: str
    prompt: str = ""
    settings: str = ""
    resolved: tuple[str, ...] = ()
    address: str = ""
    version: str = ""
    revision: str = field(default="", compare=False)

    def matches(self, earlier: "Actor") -> bool:
        """Whether it is an earlier run's actor, as far as that run recorded: the first format has no address."""
        return self == replace(earlier, resolved=(), address=earlier.address or self.address)


@dataclass(frozen=True, slots=True)
class Rule:
    """An assertion as it was when the run was made.

    Attributes:
        name: The name of its verdicts.
        kind: The name of its class.
        threshold: The lowest score that passes.
        tolerance: The drop that a comparison without repeats lets through.
        settings: A fingerprint of its rubric, needle or the like.
        judge: Its judge, if it has one.
        over: For a run-level assertion, the assertion whose verdicts it counts.
        rubric: What its judge looks for, in words. Redaction removes it.
        strict: Whether one failing sample fails a case, and any failing case fails the run.
        repeats: How many times each answer is graded.
        base: The built-in class that it derives from, if it is of a class of the user's.
        by_group: Whether a run-level assertion must hold in each group of cases.
        version: A fingerprint of the user's function or class that grades. Empty where the run did not record one.
    """

    name: str
    kind: str
    threshold: float
    tolerance: float = 0.0
    settings: str = ""
    judge: Actor | None = None
    over: str | None = None
    rubric: str | None = None
    strict: bool = False
    repeats: int = 1
    base: str | None = None
    by_group: bool = False
    version: str = ""

    @property
    def family(self) -> str:
        """The built-in class that it is, or derives from."""
        return self.base or self.kind
