"""How each case changed since its baseline."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from digline.analysis import Comparison
from digline.analysis.gate import Shift
from digline.core import CaseResult, Run
from digline.report.words.language import tr
from digline.report.words.verdicts import shifts_by_case

_NO_DROP = 1e-9


def change_words() -> dict[str, str]:
    """Each way in which a case can have changed, the gravest first, by its name in the page's address."""
    return {
        "worse": tr("Worse"),
        "strict": tr("Failing a strict check"),
        "erroring": tr("Newly erroring"),
        "noise": tr("Within noise"),
        "new_failing": tr("Failing, with no baseline"),
        "still": tr("Failing in both runs"),
        "passing": tr("Passing now"),
        "dropped": tr("A score fell"),
        "edited": tr("Edited"),
        "new": tr("New"),
    }


def changed_cases(comparison: Comparison) -> dict[str, Collection[str | None]]:
    """The ids of the cases that the comparison found to have changed, by the keys of `change_words`."""
    found: dict[str, Sequence[str | None]] = {
        "worse": [shift.case_id for shift in comparison.regressions if shift.fell],
        "strict": [shift.case_id for shift in comparison.regressions if shift.kind == "strict"],
        "erroring": comparison.newly_erroring,
        "noise": [shift.case_id for shift in comparison.within_noise],
        "new_failing": comparison.new_failing,
        "still": comparison.still_failing,
        "passing": comparison.newly_passing,
        "edited": comparison.edited,
        "new": comparison.added,
    }
    return {change: set(ids) - {None} for change, ids in found.items()}


@dataclass(frozen=True, slots=True)
class Change:
    """One case of one target against the baseline. The default is that of a case with nothing to compare.

    Attributes:
        kinds: The keys of `change_words` that apply.
        regressions: What got worse in this case, and its strict failures.
        within_noise: What went from pass to fail by no more than noise explains.
        drops: By how much each assertion's score fell, for those that did.
        before: The baseline's verdicts on it.
        earlier: For a case that changed, its result in the baseline's run, with the answers if they are stored.
    """

    kinds: Sequence[str] = ()
    regressions: Sequence[Shift] = ()
    within_noise: Sequence[Shift] = ()
    drops: Mapping[str, float] = field(default_factory=dict)
    before: CaseResult | None = None
    earlier: CaseResult | None = None


class Changes:
    """A comparison, looked up by case. `promoted` is the run that its baseline was made from, if it is here."""

    def __init__(self, comparison: Comparison, promoted: Run | None) -> None:
        self.regressions = shifts_by_case(comparison.regressions)
        self._within_noise = shifts_by_case(comparison.within_noise)
        self._changed, self._promoted = changed_cases(comparison), promoted or comparison.baseline
        self._before = {
            result.case_id: result for result in (() if comparison.unpaired else comparison.baseline.outline)
        }
        self._places = {result.case_id: place for place, result in enumerate(self._promoted.outline)}

    def of(self, result: CaseResult) -> Change:
        """The earlier answers stay out of a report whose own were withheld."""
        case_id = result.case_id
        kinds = [kind for kind, cases in self._changed.items() if case_id in cases]
        before = self._before.get(case_id)
        drops = _drops(result, before) if before else {}
        if drops:
            kinds.append("dropped")
        earlier = self._earlier(before) if before and kinds and result.responses else None
        return Change(
            kinds, self.regressions.get(case_id, ()), self._within_noise.get(case_id, ()), drops, before, earlier
        )

    def _earlier(self, before: CaseResult) -> CaseResult:
        """The promoted run's result, unless the baseline has had this case from another run since."""
        if before.case_id not in self._places:
            return before
        found = self._promoted.results[self._places[before.case_id]]
        return found if _scores(found) == _scores(before) else before


def _scores(result: CaseResult) -> dict[str, float | None]:
    return {verdict.name: verdict.score for verdict in result.verdicts}


def _drops(result: CaseResult, before: CaseResult) -> dict[str, float]:
    earlier = _scores(before)
    drops = {}
    for verdict in result.verdicts:
        was = earlier.get(verdict.name)
        if was is not None and verdict.score is not None and was - verdict.score > _NO_DROP:
            drops[verdict.name] = was - verdict.score
    return drops
