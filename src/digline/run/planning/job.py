"""What a session is asked to do: the runs to make, their options, and where each is kept."""

import logging
import secrets
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

from digline.calls import Entry
from digline.core import CaseResult, Run
from digline.core.values import FurtherAnswer, count
from digline.run.planning.plan import Plan


@dataclass(frozen=True)
class Gate:
    """What a run will be compared with, which decides what it asks again and whether it may stop early.

    Attributes:
        baseline: The earlier run.
        false_alarm_rate: The comparison's.
        margin: The fall to rule out, or `None` to ask every case.
    """

    baseline: Run
    false_alarm_rate: float
    margin: float | None = None


@dataclass(frozen=True)
class Job:
    """One run to make.

    Attributes:
        plan: The suite and its target.
        name: The target's name, if it is one of an experiment's.
        build: Makes the same plan on a Dask worker. It is pickled.
        earlier: The run whose answers are judged again.
        warnings: What is known beforehand to qualify the run's figures.
        partial: Whether the plan has only some of the suite's cases.
        gate: What the run will be compared with, case by case.
        purpose: What it is for, if it is a side run.
    """

    plan: Plan
    name: str | None = None
    build: Callable[[], Plan] | None = None
    earlier: Run | None = None
    warnings: Sequence[str] = ()
    partial: bool = False
    gate: Gate | None = None
    purpose: str | None = None

    @property
    def about(self) -> tuple[str, ...]:
        """The ids of the runs that a side run is about."""
        return tuple(run.id for run in self.plan.comes_from) if self.purpose else ()


@dataclass(frozen=True)
class Limits:
    """What all the jobs of a session keep to, as `Workspace.run` describes. `spent` of `max_cost` is gone already."""

    concurrency: int = 16
    max_cost: float | None = None
    scheduler: str | None = None
    spent: float = 0.0

    def __post_init__(self) -> None:
        count(self.concurrency, "concurrency", least=1)


class Recording(Protocol):
    """Takes a run's calls and results as they come."""

    @property
    def earlier(self) -> Iterable[Entry]:
        """The journal of the attempts so far."""

    def append(self, entry: Entry) -> None: ...

    def add(self, index: int, result: CaseResult) -> None: ...

    def results(self) -> Sequence[CaseResult]: ...

    def finish(self, run: Run) -> None: ...


Opener = Callable[[], AbstractContextManager[Recording]]


@dataclass(frozen=True)
class Place:
    """A run's names, and where it is kept. `open` is called for each attempt. A run that is not `journalled` can have
    only one, and is spared the work of keeping its replies. `further` has the further answers of an earlier attempt,
    if one of them failed a strict assertion: a resume keeps them, whether or not it asks again."""

    id: str
    open: Opener
    journalled: bool = True
    experiment: str | None = None
    is_audit: bool = False
    commit: str | None = None
    further: tuple[FurtherAnswer, ...] = ()


class InMemory:
    """The recording of a run that is not stored."""

    def __init__(self) -> None:
        self.earlier: list[Entry] = []
        self._results: dict[int, CaseResult] = {}

    @contextmanager
    def open(self) -> Iterator["InMemory"]:
        yield self

    def append(self, entry: Entry) -> None:
        self.earlier.append(entry)

    def add(self, index: int, result: CaseResult) -> None:
        self._results[index] = result

    def results(self) -> Sequence[CaseResult]:
        return tuple(self._results[index] for index in sorted(self._results))

    def finish(self, run: Run) -> None:
        pass


Progress = Callable[[str, int], AbstractContextManager[Callable[[], None]]]
"""From a run's title and its number of cases, a block that gives a function to call as each case ends."""


@contextmanager
def no_progress(title: str, total: int) -> Iterator[Callable[[], None]]:
    yield lambda: None


def log_note(text: str) -> None:
    logging.getLogger("digline").info(text)


def new_id(started: datetime) -> str:
    return f"{started:%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"
