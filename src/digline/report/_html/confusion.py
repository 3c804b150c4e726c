"""Confusion matrices, one for each set of options, since keys from different sets are not each other's rivals."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from digline.analysis import Audit
from digline.analysis._scorecard import Graded, choice_pairs, graded_by, main_assertion

_WIDEST_GRID = 10


@dataclass(frozen=True, slots=True)
class Matrix:
    """One target's counts of (accepted option, choice). An unreadable answer's choice is `None`."""

    target: int
    keys: Sequence[str]
    counts: Mapping[tuple[str, str | None], int]

    @property
    def columns(self) -> Sequence[str | None]:
        return [*self.keys, None] if any(choice is None for _, choice in self.counts) else self.keys

    @property
    def rows(self) -> list[tuple[str, list[tuple[int, bool, int]]]]:
        """For each option that was ever accepted: each cell's count, whether it is right, and a shade from 0 to 3."""
        rows = []
        for truth in self.keys:
            cells = [(self.counts.get((truth, key), 0), key == truth) for key in self.columns]
            if total := sum(count for count, _ in cells):
                rows.append((truth, [(count, right, -(-3 * count // total)) for count, right in cells]))
        return rows

    @property
    def mistakes(self) -> list[tuple[str, str | None, int]]:
        """The commonest first."""
        return [(truth, key, count) for (truth, key), count in Counter(self.counts).most_common() if truth != key]


@dataclass(frozen=True, slots=True)
class OptionSet:
    keys: Sequence[str]
    questions: int
    matrices: Sequence[Matrix]

    @property
    def fits_a_grid(self) -> bool:
        return len(self.keys) <= _WIDEST_GRID


def option_sets(audit: Audit) -> list[OptionSet]:
    """The set with the most questions first. Empty where redaction took the options or the choices."""
    main = main_assertion(audit.runs)
    groups: dict[frozenset[str], tuple[list[str], dict[int, Graded]]] = {}
    for index, run in enumerate(audit.runs):
        for result, verdict in graded_by(run, main):
            if result.case and result.case.decision and "choice" in verdict.metadata:
                keys = result.case.decision.criteria
                groups.setdefault(frozenset(keys), (list(keys), {}))[1].setdefault(index, []).append((result, verdict))
    found = [
        OptionSet(
            keys,
            len({result.case_id for graded in by_target.values() for result, _ in graded}),
            [Matrix(index, keys, Counter(choice_pairs(graded))) for index, graded in by_target.items()],
        )
        for keys, by_target in groups.values()
    ]
    return sorted(found, key=lambda item: -item.questions)
