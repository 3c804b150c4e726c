"""The gate for two runs of the same cases."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import fsum

from digline.analysis.gate.falls import FEWEST_TO_EXCUSE, Falls, share_of_samples
from digline.analysis.gate.rates import RateTest, rate_test
from digline.analysis.gate.rows import Row, Series, fallen, is_a_budget, series_of, whole_run_rows
from digline.analysis.gate.shifts import FELL, FLIPPED, Findings, Sensitivity, Shift
from digline.analysis.stats.exact import Tally, Test, can_reach, more_failures, significant
from digline.analysis.stats.intervals import ROUNDING, sign_flip_p
from digline.analysis.stats.noise import Noise
from digline.analysis.stats.sentences import digits, sentence, sentence_n
from digline.core import Run
from digline.core.values import meets

FEW_CASES = 10
"""An exact test of at most this many cases is so conservative that no rate need be set aside for asking again."""
FLIPPED_RATE_SHARE = 2 / 3
"""How much of the false-alarm rate the run-level assertions that went from pass to fail are tested at."""
LEAST_MEAN_DROP = 0.2
"""Without repeats, a mean must fall by this share of its assertion's tolerance. A budget's must fall by all of it."""

_Key = tuple[str, object, str | None]
"""A test: what it is of, the number of its series or its run-level assertion's name, and its group of cases."""


@dataclass(frozen=True, slots=True)
class _Measured:
    """A series, with its failures counted and, if it has repeats, the noise that they show."""

    series: Series
    tallies: Sequence[Tally]
    noise: Noise | None


class PairedGate:
    """Collects the `findings` on two runs, at one false-alarm `rate` for the whole suite.

    The share of the runs' own samples is split equally between three kinds of test: of failure counts, of mean scores
    and of single cases. A kind that could not raise an alarm on these results takes no share.
    """

    def __init__(self, run: Run, baseline: Run, rate: float) -> None:
        self._run, self._baseline, self._rate = run, baseline, rate
        every = series_of(run, baseline)
        whole = whole_run_rows(run, baseline)
        self.findings = Findings(compared=len({row.case_id for series in every for row in series.rows}))
        self._falls = Falls(every, run, baseline, rate).settle(run.further)
        self._undecided: dict[str, None] = {}
        self._asked_again = {answer.case_id for answer in run.further}
        self._rates: dict[str, RateTest | None] = {}
        for row in whole:
            if counted := [found for series in every for found in series.rows if found.rule.name == row.rule.over]:
                self._rates[row.rule.name] = rate_test(row.rule, counted, run, baseline)
        uncounted = [Series(row.has_repeats, [row]) for row in whole if row.rule.name not in self._rates]
        self._measured = [self._measure(series) for series in (*every, *uncounted)]
        self._share_the_rate()

        for number, measured in enumerate(self._measured):
            self._judge_series(number, measured)
        rates = [row for row in whole if row.rule.name in self._rates]
        flipped_share = min(FLIPPED_RATE_SHARE, share_of_samples(baseline))
        for row in rates:
            self._judge_rate(row, rate * flipped_share / max(1, sum(other.flipped for other in rates)))
        if self._undecided:
            gap = sentence(
                "Too few answers to tell whether {ids} broke: each repeat passed in the baseline and fails now, but "
                "other cases vary too. `digline run --compare` asks again.",
                ids=list(self._undecided),
            )
            self.findings.gaps.append(gap)

    def _measure(self, series: Series) -> _Measured:
        answers_vary = self._run.samples == self._baseline.samples == 1
        tallies = [row.tally(self._run, self._baseline) for row in series.rows if row.case_id is not None]
        noise = Noise([row.pair() for row in series.rows], answers_vary) if series.has_repeats else None
        return _Measured(series, tallies, noise)

    def _share_the_rate(self) -> None:
        """Find the tests over all cases that raise an alarm, and the rates that single cases are tested at."""
        checks: dict[_Key, Test] = {}
        scores: dict[_Key, Test] = {}
        for number, measured in enumerate(self._measured):
            if (mean := _test_of_the_mean(measured)) is None:
                checks["failures", number, None] = more_failures(measured.tallies)
            else:
                scores["failures", number, None] = more_failures(measured.tallies)
                scores["mean", number, None] = mean
        # `Accuracy` is the same test as that of the check which it is over, and so needs no share of its own.
        self._same_as: dict[_Key, _Key] = {}
        own_tests = {item.series.name: ("failures", number, None) for number, item in enumerate(self._measured)}
        for name, found in self._rates.items():
            if found is None:
                continue
            twin = own_tests.get(found.over, ("", 0, None))
            for group, test in found.tests.items():
                if test == (checks.get(twin) or scores.get(twin)):
                    self._same_as["rate", name, group] = twin
                else:
                    checks["rate", name, group] = test
        kinds = [tests for tests in (checks, scores) if can_reach(tests.values(), self._rate)]
        noises = [item.noise for item in self._measured if item.noise]
        singled = [noise for noise in noises if noise.can_single_out(self._rate / 2)]
        is_coarse = self._baseline.samples > 1 and not scores and sum(noise.moved for noise in noises) <= FEW_CASES
        used = 1 if is_coarse else share_of_samples(self._baseline)
        share = self._rate * used / max(1, len(kinds) + bool(singled))
        self._alarms = {key for tests in kinds for key in significant(tests, share)}
        self._case_rate = min(share, self._rate / 2) / max(1, len(singled))
        self._mean_rate = min(share, self._rate / 2) / max(1, sum(test.smallest <= share for test in scores.values()))
        self._flip_rate = self._rate / 2 if all(noise.flips_are_steady for noise in noises) else 0.0

    def _judge_series(self, number: int, measured: _Measured) -> None:
        rows, noise = measured.series.rows, measured.noise
        mean_fell, fails_more = (("mean", number, None) in self._alarms), (("failures", number, None) in self._alarms)
        broken = noise.broken(self._case_rate, self._flip_rate) if noise else set()
        lower = [index for index, row in enumerate(rows) if row.fell]
        # A fall that stands out from the noise of the case's own samples needs no further answer.
        proven = {index for index in broken if noise and noise.pairs[index].squares and self._run.samples > 1}
        if len(lower) == 1 and (mean_fell or fails_more):
            proven.update(lower)
        elif mean_fell or fails_more:
            self.findings.regressions.append(_over_all_cases(measured, mean_fell))
        # Where the baseline had no failure at all, each case that fails now is part of the rise.
        was_clean = fails_more and not any(tally.failed_before for tally in measured.tallies)
        for index, row in enumerate(rows):
            if row.flipped and (was_clean or not meets(row.before, row.rule.threshold)):
                self.findings.regressions.append(row.shift(_why_fell(row)))
            elif index in proven:
                self.findings.regressions.append(row.shift(FELL))
            elif row.key in self._falls.passes:
                self._judge_fall(row, stands_out=index in broken)
            elif index in broken or (row.flipped and not row.crossed) or _is_beyond_tolerance(row):
                self.findings.regressions.append(row.shift(_why_fell(row)))
            elif row.flipped:
                self.findings.within_noise.append(row.shift(FLIPPED))
        if rows[0].case_id is not None:
            self.findings.sensitivity.append(self._sensitivity(measured))

    def _judge_fall(self, row: Row, stands_out: bool) -> None:
        """File a single case's fall by what its further answers show.

        With too few of them it is a regression, unless it was never asked again and its repeats put it within the
        noise. Even then the comparison is incomplete if it flipped in every repeat, as a broken case would.
        """
        falls = self._falls
        answers, passes = digits(len(falls.passes[row.key])), sum(falls.passes[row.key])
        if row.key in falls.confirmed and row.flipped and not passes:
            finding = sentence("went from pass to fail, and failed in all {n} answers", n=answers)
            self.findings.regressions.append(row.shift(finding))
        elif row.key in falls.confirmed:
            self.findings.regressions.append(row.shift(sentence("fell, and stayed down in all {n} answers", n=answers)))
        elif row.key in falls.unconfirmed:
            is_excused = row.has_repeats and not stands_out and (row.crossed or not row.flipped)
            if not is_excused or row.case_id in self._asked_again:
                self.findings.regressions.append(row.shift(_why_fell(row), unconfirmed=True))
            elif row.flipped:
                self.findings.within_noise.append(row.shift(FLIPPED, unconfirmed=True))
                if row.flipped_in_every_repeat:
                    self._undecided[row.key[0]] = None
        elif row.flipped and passes:
            finding = sentence(
                "went from pass to fail, and then passed {passes} of {n} answers", passes=digits(passes), n=answers
            )
            self.findings.within_noise.append(row.shift(finding))
        elif row.flipped:
            finding = sentence(
                "failed in all {n} answers, but other cases pass so seldom that the baseline's pass may have been luck",
                n=answers,
            )
            self.findings.within_noise.append(row.shift(finding))

    def _sensitivity(self, measured: _Measured) -> Sensitivity:
        series, noise = measured.series, measured.noise
        if noise is None:
            seen = [self._falls.spreads.get(row.key, 0.0) for row in series.rows if row.is_a_score]
            return Sensitivity(series.name, False, None, max(seen + [row.rule.tolerance for row in series.rows]))
        mean = noise.detectable_mean(self._mean_rate)
        one_case = noise.detectable_case(self._case_rate, self._flip_rate)
        if one_case is None and self._run.samples + self._run.confirm >= FEWEST_TO_EXCUSE:
            one_case = 1.0
        return Sensitivity(series.name, True, mean if mean <= 1 else None, one_case)

    def _judge_rate(self, row: Row, flipped_rate: float) -> None:
        """File a run-level assertion. One that went from pass to fail is also tested alone, at `flipped_rate`."""
        found = self._rates[row.rule.name]
        if found is None:
            if row.flipped:
                finding = sentence("went from pass to fail, and redaction removed what would tell that from noise")
                self.findings.regressions.append(row.shift(finding))
            return
        keys = [("rate", row.rule.name, group) for group in found.tests]
        is_real = any(self._same_as.get(key, key) in self._alarms for key in keys)
        is_real = is_real or (row.flipped and bool(significant(found.tests, flipped_rate)))
        varies = found.varies or any(self._falls.spreads.get(item.key) for item in found.rows)
        cases = fallen(found.rows)
        if is_real and row.fell:
            self.findings.regressions.append(replace(row.shift(FELL), cases=cases))
        elif row.flipped and not (cases and row.crossed and self._is_unchanged(row)):
            self.findings.regressions.append(replace(row.shift(_why_fell(row)), cases=cases))
        elif row.flipped and varies:
            self.findings.within_noise.append(replace(row.shift(FLIPPED), cases=cases))
        elif not varies and (
            row.flipped or (_is_beyond_tolerance(row) and not any(item.has_repeats for item in found.rows))
        ):
            unconfirmed = any(item.key in self._falls.unconfirmed for item in found.rows)
            self.findings.regressions.append(replace(row.shift(_why_fell(row), unconfirmed), cases=cases))

    def _is_unchanged(self, row: Row) -> bool:
        """Whether the assertion and its cases are unchanged. If not, a fall cannot be put down to noise."""
        rule = row.rule
        old = next((item for item in self._baseline.run_assertions if item.name == rule.name), rule)
        is_same_rule = (old.kind, old.over, old.by_group) == (rule.kind, rule.over, rule.by_group)
        return is_same_rule and self._run.has_same_cases(self._baseline) is not False


def _test_of_the_mean(measured: _Measured) -> Test | None:
    """The test of whether the mean score fell. `None` for pass-or-fail results, where failures are counted."""
    rows, noise = measured.series.rows, measured.noise
    if noise is not None:
        return None if noise.is_pass_or_fail or not noise.moved else Test(noise.mean_p())
    if not any(row.is_a_score for row in rows):
        return None
    changes = [row.after - row.before for row in rows if row.moved]
    least = rows[0].rule.tolerance * (1 if is_a_budget(rows[0].rule) else LEAST_MEAN_DROP)
    p = sign_flip_p(changes) / 2 if -fsum(changes) / len(rows) > least else 1.0
    return Test(p, 0.5 ** len(changes))


def _is_beyond_tolerance(row: Row) -> bool:
    return not row.has_repeats and row.before - row.after > row.rule.tolerance + ROUNDING


def _why_fell(row: Row) -> str:
    if not row.flipped and row.has_repeats:
        return FELL
    if not row.flipped:
        return sentence("fell by more than its tolerance of {limit}", limit=digits(row.rule.tolerance, "g"))
    if row.crossed or row.before >= row.rule.threshold:
        return FLIPPED
    return sentence(
        "went from pass to fail, under a threshold that is now {limit}", limit=digits(row.rule.threshold, "g")
    )


def _over_all_cases(measured: _Measured, mean_fell: bool) -> Shift:
    rows = measured.series.rows
    before, after = fsum(row.before for row in rows) / len(rows), fsum(row.after for row in rows) / len(rows)
    if mean_fell:
        finding = sentence("the mean over {n} cases fell by more than noise explains", n=digits(len(rows)))
    else:
        finding = sentence_n(
            "{n} answer of {answers} fails, against {failed_before} of {answers_before}, which noise does not explain",
            "{n} answers of {answers} fail, against {failed_before} of {answers_before}, which noise does not explain",
            sum(tally.failed_after for tally in measured.tallies),
            answers=digits(sum(tally.answers_after for tally in measured.tallies)),
            failed_before=digits(sum(tally.failed_before for tally in measured.tallies)),
            answers_before=digits(sum(tally.answers_before for tally in measured.tallies)),
        )
    return Shift(measured.series.name, None, before, after, finding, cases=fallen(rows))
