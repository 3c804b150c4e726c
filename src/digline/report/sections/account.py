"""What the runs cost, the hosts that they reached, and what to know before trusting their figures."""

from collections.abc import Iterator, Sequence
from dataclasses import astuple
from typing import Any

from digline.analysis.findings import WRITING
from digline.core import Run
from digline.core.values import Spend
from digline.report.document import Block, Field, Folded, Listing, Medium, Table, Words, only
from digline.report.sections.report import TargetRun
from digline.report.words.language import tr
from digline.report.words.phrases import counting_notes, run_notes, spend, target_of


def account(targets: Sequence[TargetRun]) -> Iterator[Block]:
    """For several targets, the bill is their total, and each one's own is in a table."""
    runs = [target.run for target in targets]
    sides = _sides(runs)
    if len(targets) > 1:
        rows: list[list[Words]] = [[item, *(spend(side[item.index]) for side in sides.values())] for item in targets]
        table = Table([tr("Target"), *sides], rows, first=None)
        yield only(Medium.MARKDOWN, table)
    for title, each in sides.items():
        yield Field(title, [spend(_total(each))])
    # Neither title claims that these are all who saw the data, since something can always go unobserved.
    title = tr("Hosts seen to be reached") if all(run.perimeter for run in runs) else tr("Hosts that digline called")
    yield Field(title, [hosts(runs)])
    if own := uninspected(runs):
        yield Field(tr("Your code, not inspected"), [own])
    if len(targets) > 1:
        yield Folded(tr("Each target's cost"), [table])
    yield Listing(list(_notes(runs)))


def hosts(runs: Sequence[Run]) -> str:
    """The hosts that are known to have been reached."""
    watched = {item.host for run in runs if run.perimeter for item in run.perimeter.hosts}
    return ", ".join(sorted(watched.union(*(run.hosts for run in runs)))) or tr("none")


def uninspected(runs: Sequence[Run]) -> str:
    """The user's own functions whose connections nothing watched."""
    return ", ".join(sorted({name for run in runs if run.perimeter is None for name in run.uninspected}))


def _sides(runs: Sequence[Run]) -> dict[str, list[Spend | None]]:
    """Each side of the bill that any run has, with each run's share of it."""
    sides: dict[str, list[Spend | None]] = {}
    if not all(run.purpose for run in runs):
        sides[tr("Cost of answering")] = [run.bill.target for run in runs]
    if any(map(_is_writing, runs)):
        sides[tr("Cost of writing")] = [run.bill.judge if _is_writing(run) else Spend() for run in runs]
    judged = [run for run in runs if not _is_writing(run)]
    if any(run.bill.judge != Spend() or any(rule.judge for rule in run.assertions) for run in judged):
        sides[tr("Cost of judging")] = [Spend() if _is_writing(run) else run.bill.judge for run in runs]
    if any(run.user or run.bill.user for run in runs):
        sides[tr("Cost of the simulated user")] = [
            run.bill.user if run.user or run.bill.user else Spend() for run in runs
        ]
    return sides


def _is_writing(run: Run) -> bool:
    """Whether it is a side run whose model wrote something. Its bill keeps that on the judge's side."""
    return bool(run.purpose) and [rule.name for rule in run.assertions] == [WRITING]


def _total(each: Sequence[Spend | None]) -> Spend | None:
    """Withheld if any part is."""
    known = [astuple(side) for side in each if side is not None]
    if len(known) < len(each):
        return None
    sums: list[Any] = [None if None in figures else sum(figures) for figures in zip(*known, strict=True)]
    return Spend(*sums)


def _notes(runs: Sequence[Run]) -> Iterator[str]:
    """What holds for every run is said once, and the rest with its target's name."""
    each = [list(run_notes(run)) for run in runs]
    shared = set(each[0]).intersection(*each[1:])
    if len(runs) > 1:  # A count that is said once would be read as the total.
        shared -= set(counting_notes(runs[0]))
    yield from (note for note in each[0] if note in shared)
    for run, own in zip(runs, each, strict=True):
        yield from (f"{target_of(run)}: {note}" for note in own if note not in shared)
