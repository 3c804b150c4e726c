"""A run's verdicts beside its baseline's, matched by case id and assertion name."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import NamedTuple

from digline.analysis.gate.shifts import Shift, ShiftKind
from digline.analysis.stats.exact import Tally
from digline.analysis.stats.intervals import ROUNDING
from digline.analysis.stats.noise import Pair
from digline.core import Run, Verdict
from digline.core.values import Rule, common_fields, digest, field_verdicts, meets


class Row(NamedTuple):
    """One assertion's verdicts before and after, in a case or, with no `case_id`, over the whole run."""

    case_id: str | None
    rule: Rule
    old: Verdict
    new: Verdict

    @property
    def before(self) -> float:
        return self.old.score or 0.0

    @property
    def after(self) -> float:
        return self.new.score or 0.0

    @property
    def moved(self) -> bool:
        """Whether its score is higher or lower than it was."""
        return abs(self.before - self.after) > ROUNDING

    @property
    def fell(self) -> bool:
        """Whether its score is lower than it was."""
        return self.before - self.after > ROUNDING

    @property
    def key(self) -> tuple[str, str]:
        """Its case's id and its assertion's name."""
        return self.case_id or "", self.rule.name

    @property
    def has_repeats(self) -> bool:
        return len(self.old.samples) > 1 or len(self.new.samples) > 1

    @property
    def is_a_score(self) -> bool:
        """Whether it is more than a pass or a fail."""
        return self.before not in (0, 1) or self.after not in (0, 1)

    @property
    def flipped(self) -> bool:
        """Whether it went from pass to fail."""
        return self.old.status == "pass" and self.new.status == "fail"

    @property
    def crossed(self) -> bool:
        """Whether its score fell through today's threshold. No other flip can be put down to noise in the score."""
        return meets(self.before, self.rule.threshold) and not meets(self.after, self.rule.threshold)

    @property
    def flipped_in_every_repeat(self) -> bool:
        """Whether each of its repeats met today's threshold in the baseline, and none does now."""
        pair = self.pair()
        return meets(min(pair.before), self.rule.threshold) and not meets(max(pair.after), self.rule.threshold)

    def pair(self) -> Pair:
        """The scores of its repeats in both runs."""
        return _pair(tuple(self.old.samples) or (self.before,), tuple(self.new.samples) or (self.after,))

    def tally(self, run: Run, baseline: Run) -> Tally:
        """How many answers each run has, and how many fail today's threshold. Repeated grading adds no answers."""
        old = self.old.samples if baseline.samples > 1 and self.old.samples else (self.before,)
        new = self.new.samples if run.samples > 1 and self.new.samples else (self.after,)
        return _tally(tuple(old), tuple(new), self.rule.threshold)

    def shift(self, finding: str, unconfirmed: bool = False) -> Shift:
        """It as a finding of the gate."""
        kind: ShiftKind = "flip" if self.flipped else "drop"
        return Shift(self.new.name, self.case_id, self.before, self.after, finding, kind=kind, unconfirmed=unconfirmed)


# Most cases of a large suite have the same few scores, so what is worked out from them is shared.
_pair = lru_cache(maxsize=1024)(Pair)


@lru_cache(maxsize=1024)
def _tally(old: tuple[float, ...], new: tuple[float, ...], threshold: float) -> Tally:
    failed_before = [score for score in old if not meets(score, threshold)]
    failed_after = [score for score in new if not meets(score, threshold)]
    return Tally(len(old), len(failed_before), len(new), len(failed_after))


@dataclass(slots=True)
class Series:
    """The rows that are tested together, of which a case has at most one.

    Each of the suite's assertions has one. The cases' own assertions are pooled by kind, since a check that only
    one case has gives too little data to measure its noise.
    """

    has_repeats: bool
    rows: list[Row] = field(default_factory=list)

    @property
    def name(self) -> str:
        """The assertion's name or, where the cases name theirs differently, its kind."""
        first = self.rows[0].rule
        return first.name if all(row.rule.name == first.name for row in self.rows) else first.kind


def series_of(run: Run, baseline: Run) -> Sequence[Series]:
    """The verdicts that have a score on both sides. Each field that `Fields` commonly grades is a series too."""
    named = common_fields(baseline)
    earlier = {result.case_id: result.verdicts for result in baseline.outline}
    shared = {rule.name: rule for rule in run.assertions}
    found: dict[tuple[str, int, bool], Series] = {}
    for result in run.outline:
        before = {verdict.name: verdict for verdict in earlier.get(result.case_id, ()) if verdict.score is not None}
        own_so_far: Counter[str] | None = Counter() if result.rules else None
        for verdict in result.verdicts:
            rule = shared.get(verdict.name) or run.rule_of(result, verdict)
            if rule is None or verdict.score is None or verdict.name not in before:
                continue
            row = Row(result.case_id, rule, before[verdict.name], verdict)
            if own_so_far is None or rule.name in shared:
                key = (rule.name, 0, row.has_repeats)
            else:
                own_so_far[rule.kind] += 1
                key = (rule.kind, own_so_far[rule.kind], row.has_repeats)
            if key not in found:
                found[key] = Series(row.has_repeats)
            found[key].rows.append(row)
            for part in _field_rows(row, named) if verdict.fields else ():
                found.setdefault((part.rule.name, 0, part.has_repeats), Series(part.has_repeats)).rows.append(part)
    return list(found.values())


def _field_rows(row: Row, named: Set[tuple[str, str]]) -> Iterator[Row]:
    before = field_verdicts(row.old)
    for name, new in field_verdicts(row.new).items():
        if name in before and (row.rule.name, name) in named:
            yield Row(row.case_id, replace(row.rule, name=new.name, threshold=1.0, tolerance=0.0), before[name], new)


def whole_run_rows(run: Run, baseline: Run) -> list[Row]:
    """The run-level assertions that have a score on both sides. A part of a suite says nothing of the whole."""
    if run.partial or baseline.partial:
        return []
    rules = {rule.name: rule for rule in run.run_assertions}
    before = {verdict.name: verdict for verdict in baseline.verdicts if verdict.score is not None}
    return [
        Row(None, rules[verdict.name], before[verdict.name], verdict)
        for verdict in run.verdicts
        if verdict.score is not None and verdict.name in before and verdict.name in rules
    ]


def shuffled(ids: Iterable[str]) -> list[str]:
    """Cases in a random order that is the same in every run, and in which a new case moves no other."""
    return sorted(ids, key=digest)


def is_a_budget(rule: Rule) -> bool:
    """Whether it scores cost or latency, which a longer prompt or a busier server moves in every case at once."""
    return rule.family in ("CostBudget", "LatencyBudget")


def fallen(rows: Sequence[Row]) -> list[str]:
    """The cases whose score fell, with the largest drop first."""
    lower = sorted((row for row in rows if row.fell), key=lambda row: row.after - row.before)
    return [row.case_id for row in lower if row.case_id is not None]
