"""Each target's part in a case."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from digline.analysis import Audit, Comparison
from digline.core import CaseResult, Response
from digline.report._findings import STATUS_WORDS, status_word
from digline.report._html.links import series
from digline.report._html.nodes import Node, el
from digline.report._html.standing import Standing, Standings
from digline.report._html.targets import Target, targets_of
from digline.report._language import tr
from digline.report._outcome import Subject, gated


def letter(index: int) -> str:
    """What stands for a target where its name would not fit."""
    return chr(ord("A") + index) if index < 26 else str(index + 1)


@dataclass(frozen=True, slots=True)
class ListedTarget(Target):
    """A target, with what the list of cases needs of it.

    Attributes:
        standings: Its cases against its baseline, if it was compared with one.
        words: What each status is called.
    """

    standings: Standings | None
    words: Mapping[str, str]

    def heading(self) -> Node:
        key = el(f"span.letter.{series(self.index)}", letter(self.index))
        return el("div.model", key, el("span.name", self.short))


def listed_targets(subject: Subject, comparisons: Sequence[Comparison]) -> list[ListedTarget]:
    words = {status: status_word(status) for status in STATUS_WORDS}
    if isinstance(subject, Audit):
        words |= {"pass": tr("Right"), "fail": tr("Wrong")}
    standings = [Standings(item) if isinstance(item, Comparison) else None for item in gated(subject, comparisons)]
    return [
        ListedTarget(target.index, target.name, target.short, target.run, standings[target.index], words)
        for target in targets_of(subject)
    ]


class Part:
    """One target's result for a case, read in full."""

    def __init__(self, target: ListedTarget, place: int) -> None:
        self.target, self.run = target, target.run
        self.result = target.run.results[place]
        self.standing = target.standings.of(self.result) if target.standings else Standing()

    @property
    def before(self) -> CaseResult | None:
        """The baseline's result, without its payload."""
        if self.target.standings is None or self.standing.place is None:
            return None
        return self.target.standings.baseline.outline[self.standing.place]

    def baseline_responses(self) -> Sequence[Response | None]:
        """The baseline's answers, for a case that changed. They stay out of a report whose own were withheld."""
        standings, place = self.target.standings, self.standing.place
        if standings is None or place is None or not self.standing.changes or not self.result.responses:
            return ()
        return standings.baseline.results[place].responses
