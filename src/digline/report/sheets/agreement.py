"""A judge against people's labels, as data and as JSON."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple

from digline.analysis import Agreement
from digline.analysis.stats import Estimate
from digline.core import Verdict


class Disagreement(NamedTuple):
    """A case, the judge's verdict that people's label contradicts, and their notes."""

    case_id: str
    verdict: Verdict
    notes: Sequence[str] = ()

    @property
    def label(self) -> str:
        """What the person said."""
        return "fail" if self.verdict.status == "pass" else "pass"


@dataclass(frozen=True)
class TwoReviewers:
    """How two people agree with each other.

    Attributes:
        first: One's name.
        second: The other's.
        labels: How many answers both passed or failed.
        agreement: The share of those on which they agree.
        kappa: Cohen's kappa, or `None` if both gave only one label.
        differing: The ids of the cases on which they differ.
    """

    first: str
    second: str
    labels: int
    agreement: Estimate
    kappa: Estimate | None
    differing: Sequence[str]


class Marked(NamedTuple):
    """How one assertion's judge agrees with the labels.

    Attributes:
        assertion: The assertion's name.
        agreement: The figures.
        disagreements: The answers on which the two differ.
        threshold: The assertion's threshold, or `None` if its cases have different ones.
        not_random: How many more labels are of answers that were not drawn at random, and so are not in the figures.
        is_sample: Whether any were drawn at random. If none was, the figures are of the others, and correct nothing.
    """

    assertion: str
    agreement: Agreement
    disagreements: Sequence[Disagreement]
    threshold: float | None
    not_random: int = 0
    is_sample: bool = True


@dataclass(frozen=True)
class MarkedSheet:
    """What people's labels say of the judges.

    Attributes:
        runs: The ids of the runs whose verdicts the labels were set against.
        unlabelled: How many rows of a file had no label, by assertion. Those that name none are under "".
        assertions: For each assertion, its name, its `Agreement`, the disagreements and its threshold.
        notes: What was assumed or left out, in sentences.
        reviewers: Each two people who labelled the same answers, with the name of the assertion.
        undecided: How many answers were skipped, or had as many passes as fails.
    """

    runs: Sequence[str]
    unlabelled: Mapping[str, int]
    assertions: Sequence[Marked]
    notes: Sequence[str] = ()
    reviewers: Sequence[tuple[str, TwoReviewers]] = ()
    undecided: int = 0

    def unlabelled_for(self, assertion: str) -> int:
        """How many of the rows that bear on this assertion had no label."""
        return self.unlabelled.get(assertion, 0) + self.unlabelled.get("", 0)

    def redacted(self) -> "MarkedSheet":
        """Only the figures: no single label, reason or note, and numbers in place of people's names."""
        names = sorted({name for _, two in self.reviewers for name in (two.first, two.second)})
        numbers = {name: f"#{number}" for number, name in enumerate(names, 1)}
        reviewers = [
            (assertion, replace(two, first=numbers[two.first], second=numbers[two.second], differing=()))
            for assertion, two in self.reviewers
        ]
        assertions = [marked._replace(disagreements=()) for marked in self.assertions]
        return replace(self, assertions=assertions, reviewers=reviewers)


def sheet_json(sheet: MarkedSheet) -> dict[str, Any]:
    entries = [
        {
            "assertion": marked.assertion,
            "threshold": marked.threshold,
            **asdict(marked.agreement),
            "unlabelled": sheet.unlabelled_for(marked.assertion),
            "not_random": marked.not_random,
            "disagreements": [_disagreement(item) for item in marked.disagreements],
        }
        for marked in sheet.assertions
    ]
    return {
        "runs": list(sheet.runs),
        "unlabelled": sum(sheet.unlabelled.values()),
        "undecided": sheet.undecided,
        "assertions": entries,
        "reviewers": [{"assertion": name, **asdict(two)} for name, two in sheet.reviewers],
        "notes": list(sheet.notes),
    }


def _disagreement(item: Disagreement) -> dict[str, Any]:
    """Without the judge's reason or the reviewers' notes, which may quote the answer."""
    return {"case_id": item.case_id, "judge": item.verdict.status, "person": item.label}
