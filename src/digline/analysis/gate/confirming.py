"""Which further answers a run should ask for."""

from collections.abc import Mapping, Sequence

from digline.analysis.gate.compare import compare
from digline.analysis.gate.falls import Falls
from digline.analysis.gate.rows import series_of
from digline.analysis.gate.unnamed import matched_by_question
from digline.core import Run
from digline.core.values import FurtherAnswer


class Confirming:
    """Says what to ask again, round after round, for as long as that could change the verdict.

    Args:
        run: The run with its own samples alone.
        baseline: What it is compared with.
        rate: The false-alarm rate.
    """

    def __init__(self, run: Run, baseline: Run, rate: float) -> None:
        self._run = run
        self._falls = Falls(series_of(run, matched_by_question(baseline, run)), run, baseline, rate)
        self._is_open = bool(self._falls.settle(()).wanted) and not run.stopped and not run.breached
        if self._is_open:
            regressions = compare(run, baseline, false_alarm_rate=rate).regressions
            self._is_open = all(shift.unconfirmed for shift in regressions)

    def wanted(self, further: Sequence[FurtherAnswer]) -> Mapping[str, int]:
        """How many more answers of each case to ask for, given all the `further` ones so far."""
        if not self._is_open or self._run.strict_failures(further):
            return {}
        return self._falls.settle(further).wanted
