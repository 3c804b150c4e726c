"""Whether a single case really fell, and which further answers would tell.

The baseline cannot be asked again, so its pass may have been luck. A case is *dead* if it passed there and has failed
in every answer since. Its *rivals* are the other failing cases, which show how often a case passes only by luck. A
*look* is a number of answers at which the dead cases are tested.

Nothing here asks. A run gets the answers that are `wanted` and stores them, so every later comparison finds the same.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from math import comb
from typing import NamedTuple

from digline.analysis.gate.rows import Row, Series, shuffled
from digline.analysis.stats.exact import at_least
from digline.analysis.stats.intervals import ROUNDING
from digline.core import Run, Verdict
from digline.core.values import FurtherAnswer, field_verdicts, meets

SHARE_WITH_SAMPLES = 0.8
SHARE_WITHOUT = 0.5
"""How much of the false-alarm rate the tests of the run's own samples share. The rest is for the cases that are
asked again, which need more of it when the baseline has one answer of each."""
FIRST_LOOK = 10
"""How many answers of a case are first tested. Each later look is at twice as many."""
FEWEST_TO_EXCUSE = 20
"""With fewer answers than this, a case that never passed is not put down to luck."""
MOST_RIVALS = 40
"""At most this many cases that never passed, or whose score never moved, are asked again as a sample of them all."""
MOST_ERRORS = 3
"""A case is not asked again once this many of its further answers had no verdict."""

Key = tuple[str, str]
"""A case's id and an assertion's name."""


class _Answer(NamedTuple):
    score: float
    passed: bool


@dataclass(slots=True)
class _Trail:
    """One assertion's verdicts on one case, answer by answer.

    Attributes:
        before: The baseline's answers.
        first: Those of the run's own samples.
        after: The same, and then the further ones that were graded.
        errors: How many further ones were not.
    """

    case_id: str
    row: Row
    before: Sequence[_Answer]
    first: Sequence[_Answer]
    after: Sequence[_Answer]
    errors: int = 0

    @property
    def lost_its_pass(self) -> bool:
        """Whether it passed by today's threshold, and then failed in each of the run's own samples."""
        return self.row.flipped and _passes(self.before) > 0 and not _passes(self.first)

    @property
    def drop(self) -> float:
        """How far its best answer now is under the baseline's score."""
        return self.row.before - max(answer.score for answer in self.after)

    @property
    def spread(self) -> float:
        """How far apart its scores in this run are."""
        return max(self.after).score - min(self.after).score

    @property
    def noise(self) -> float:
        """How far luck may have raised its score. If that is the same in both runs, only a higher one shows luck."""
        return self.spread if self.row.moved else max(self.after).score - self.row.after

    def passes(self, look: int) -> tuple[bool, ...]:
        """Which passed, of the baseline's answers and the first `look` of the run's."""
        return tuple(answer.passed for answer in (*self.before, *self.after[:look]))

    def luck(self, look: int) -> float:
        """The chance that all of those passes fall in the baseline, if nothing has changed."""
        passes = sum(self.passes(look))
        return comb(len(self.before), passes) / comb(len(self.before) + look, passes)


@dataclass(slots=True)
class Settled:
    """What the answers so far show. Each fall is in one of `confirmed`, `unconfirmed` and `noise`.

    Attributes:
        confirmed: The falls that are real.
        unconfirmed: Those that would take more answers to tell.
        noise: Those that did not last, or that luck explains.
        passes: For each fall, whether each of the run's graded answers passed.
        spreads: For whatever was asked again, how far apart its scores in this run are.
        wanted: How many more answers of each case to ask for next. It is empty once they could not change the verdict.
    """

    confirmed: set[Key] = field(default_factory=set)
    unconfirmed: set[Key] = field(default_factory=set)
    noise: set[Key] = field(default_factory=set)
    passes: dict[Key, list[bool]] = field(default_factory=dict)
    spreads: dict[Key, float] = field(default_factory=dict)
    wanted: dict[str, int] = field(default_factory=dict)


class Falls:
    """The cases that passed and now fail, and those whose one score fell by more than its tolerance.

    Args:
        every: The verdicts of both runs.
        run: The later run.
        baseline: The earlier one.
        rate: The false-alarm rate of the whole gate.
    """

    def __init__(self, every: Sequence[Series], run: Run, baseline: Run, rate: float) -> None:
        self._confirm = run.confirm
        self._looks = _looks(run.samples, run.samples + run.confirm)
        by_series = [[_trail(row, run, baseline) for row in series.rows] for series in every]
        self._trails = {trail.row.key: trail for trails in by_series for trail in trails}
        self._failing = [trail for trail in self._trails.values() if not all(trail.passes(run.samples))]
        self._lost = [trail for trail in self._failing if trail.lost_its_pass]
        # Where these are the only failures in either run, there is no sign of luck, and they have the whole rate.
        is_alone = {trail.case_id for trail in self._failing} == {trail.case_id for trail in self._lost}
        self._rate = rate if is_alone else rate * (1 - share_of_samples(baseline))
        # With samples, a score's own repeats show its noise.
        self._scored = [
            trails
            for trails in by_series
            if run.samples == baseline.samples == 1 and any(trail.row.is_a_score for trail in trails)
        ]
        self._asked: Counter[str] = Counter()

    def settle(self, further: Sequence[FurtherAnswer]) -> Settled:
        """What the run's own samples and all these `further` answers show."""
        found = Settled(spreads={trail.row.key: trail.spread for trail in self._take(further)})
        self._settle_passes(found)
        for trails in self._scored:
            self._settle_scores(trails, found)
        found.unconfirmed -= found.confirmed
        found.noise -= found.confirmed | found.unconfirmed
        for key in found.confirmed | found.unconfirmed | found.noise:
            found.passes[key] = [answer.passed for answer in self._trails[key].after]
        if found.confirmed:
            found.wanted.clear()
        return found

    def _take(self, further: Sequence[FurtherAnswer]) -> list[_Trail]:
        """Put the further answers in their trails, and give those trails."""
        self._asked = Counter(answer.case_id for answer in further)
        verdicts: defaultdict[Key, list[Verdict]] = defaultdict(list)
        for answer in further:
            for verdict in answer.verdicts:
                for each in (verdict, *field_verdicts(verdict).values()):
                    verdicts[answer.case_id, each.name].append(each)
        trails = [self._trails[key] for key in verdicts if key in self._trails]
        for trail in trails:
            own = verdicts[trail.row.key]
            graded = [_Answer(item.score, item.status == "pass") for item in own if item.score is not None]
            trail.after, trail.errors = [*trail.first, *graded], len(own) - len(graded)
        return trails

    def _has_enough(self, trails: Iterable[_Trail], look: int, found: Settled) -> bool:
        """Whether each has `look` answers. If not, `found` asks for more: few at first, as most cases soon recover."""
        short = [trail for trail in trails if len(trail.after) < look]
        for trail in short:
            step = min(
                max(1, len(trail.after) // 2), look - len(trail.after), self._confirm - self._asked[trail.case_id]
            )
            if step > 0 and trail.errors < MOST_ERRORS:
                found.wanted[trail.case_id] = min(step, found.wanted.get(trail.case_id, step))
        return not short

    def _settle_passes(self, found: Settled) -> None:
        """A case that passes again is noise. One that never does is real, unless the baseline's pass was luck."""
        found.noise.update(trail.row.key for trail in self._lost)
        dead = [trail for trail in self._lost if not _passes(trail.after)]
        if not dead:
            return
        keys = {trail.row.key for trail in dead}
        most = max(_passes(trail.before) for trail in dead)
        surest = [trail for trail in dead if _passes(trail.before) == most]
        for look in self._looks:
            is_last = look == self._looks[-1] and look >= FEWEST_TO_EXCUSE
            if not self._has_enough(dead, look, found):
                break
            if not is_last and not self._is_real(surest, [], look):
                continue
            rivals = self._rivals(surest, look)
            if not self._has_enough((trail for trail, _ in rivals), look, found):
                break
            lucky = [(trail, weight) for trail, weight in rivals if sum(trail.passes(look)) >= most]
            if self._is_real(surest, lucky, look) or (is_last and not lucky):
                found.confirmed |= keys
                return
            if is_last:
                return
        else:
            # So few answers confirm nothing, but one pass among them would still clear a case.
            self._has_enough(dead, FEWEST_TO_EXCUSE, found)
        found.unconfirmed |= keys

    def _is_real(self, dead: Sequence[_Trail], lucky: Sequence[tuple[_Trail, int]], look: int) -> bool:
        """Whether the `dead` cases are too many to put down to luck, given the `lucky` rivals that pass as seldom.

        One dead case with no such rival is tested at the whole rate, since all looks then test the same thing.
        Otherwise the last look has half of the rate, and the others share the rest.
        """
        is_lone = not lucky and len({trail.case_id for trail in dead}) == 1
        share = 1 if is_lone else 1 / 2 if look == self._looks[-1] else 1 / (2 * len(self._looks))
        return _by_luck(dead, lucky, look) <= self._rate * share

    def _rivals(self, dead: Sequence[_Trail], look: int) -> list[tuple[_Trail, int]]:
        """The other cases that may pass as seldom as the dead ones did, each with how many cases it stands for."""
        ids = {trail.case_id for trail in dead}
        others = [trail for trail in self._failing if trail.case_id not in ids]
        passing = {trail.case_id for trail in others if _passes(trail.before) or _passes(trail.first)}
        never = shuffled({trail.case_id for trail in others} - passing)
        weights = dict.fromkeys(passing, 1) | dict.fromkeys(
            never[:MOST_RIVALS], max(1, round(len(never) / MOST_RIVALS))
        )
        return [
            (trail, weights[trail.case_id])
            for trail in others
            if trail.case_id in weights and sum(trail.passes(look)) <= len(trail.before)
        ]

    def _settle_scores(self, trails: Sequence[_Trail], found: Settled) -> None:
        """A drop is real if it lasts, and is wider than any case's scores lie apart within this run."""
        fell = [trail for trail in trails if trail.row.before - trail.row.after > _tolerance(trail.row) + ROUNDING]
        found.noise.update(trail.row.key for trail in fell)
        noise = max(trail.noise for trail in trails)
        lasting = [trail for trail in fell if trail.drop > max(noise, _tolerance(trail.row)) + ROUNDING]
        if not lasting:
            return
        # What a few cases show of the noise clears most of the others, so the largest drops go first.
        at_once = max(3, len(trails) // 50)
        largest = sorted(lasting, key=lambda trail: -trail.drop)[:at_once]
        moved = [trail for trail in trails if trail.row.moved]
        look = FIRST_LOOK if len(moved) == len(lasting) else 2 * FIRST_LOOK
        found.unconfirmed.update(trail.row.key for trail in lasting)
        if not self._has_enough(largest, look, found):
            return
        # A lucky score is as likely in this run as in the baseline, and here it shows by not coming again.
        rose = [trail for trail in moved if trail.row.after > trail.row.before]
        if not self._has_enough(sorted(rose, key=lambda trail: trail.row.before - trail.row.after)[:at_once], 2, found):
            return
        if self._has_enough(_staying_at(largest[0].row.after, trails), FEWEST_TO_EXCUSE, found):
            found.confirmed.update(trail.row.key for trail in largest)


def share_of_samples(baseline: Run) -> float:
    """The part of the false-alarm rate that is for the tests of the runs' own samples."""
    return SHARE_WITH_SAMPLES if baseline.samples > 1 else SHARE_WITHOUT


def _staying_at(score: float, trails: Sequence[_Trail]) -> list[_Trail]:
    """Some cases that have this score in both runs. If they ever score more, the baseline may have been lucky."""
    unmoved = (trail for trail in trails if not trail.row.moved)
    steady = {trail.case_id: trail for trail in unmoved if abs(trail.row.after - score) <= ROUNDING}
    return [steady[case_id] for case_id in shuffled(steady)[:MOST_RIVALS]]


def _looks(least: int, most: int) -> list[int]:
    """The numbers of answers at which a case is tested. Each is one more chance of a false alarm, so they are few."""
    return [look for look in (FIRST_LOOK << step for step in range(most.bit_length())) if least <= look <= most]


def _trail(row: Row, run: Run, baseline: Run) -> _Trail:
    threshold = row.rule.threshold
    before = [
        _Answer(answer.score, answer.passed and meets(answer.score, threshold))
        for answer in _answers(row.old, baseline.samples, threshold)
    ]
    first = _answers(row.new, run.samples, threshold)
    return _Trail(row.case_id or "", row, before, first, first)


def _answers(verdict: Verdict, samples: int, threshold: float) -> list[_Answer]:
    """A verdict's answers, one for each sample. Equal scores keep its status, which a check may set as it likes."""
    scores = verdict.samples if samples > 1 and verdict.samples else (verdict.score or 0.0,)
    if len(set(scores)) == 1:
        return [_Answer(scores[0], verdict.status == "pass")] * len(scores)
    return [_Answer(score, meets(score, threshold)) for score in scores]


def _passes(answers: Sequence[_Answer]) -> int:
    return sum([answer.passed for answer in answers])


def _tolerance(row: Row) -> float:
    return 0.0 if row.has_repeats else row.rule.tolerance


def _by_luck(dead: Sequence[_Trail], lucky: Sequence[tuple[_Trail, int]], look: int) -> float:
    """The chance of this many dead cases, if each case that seldom passes had its answers shuffled between the runs.

    The checks of one case are not independent, so a case counts once, and so do its checks that agree.
    """
    patterns: defaultdict[tuple[str, int], dict[tuple[bool, ...], float]] = defaultdict(dict)
    for trail, weight in [*((trail, 1) for trail in dead), *lucky]:
        patterns[trail.case_id, weight][trail.passes(look)] = trail.luck(look)
    chances = [min(1.0, sum(own.values())) for (_, weight), own in patterns.items() for _ in range(weight)]
    chance = at_least(len({trail.case_id for trail in dead}), chances)
    # Whatever their chances of passing, it happens at most half the time that exactly so many cases pass so seldom.
    return chance if lucky else chance / 2
