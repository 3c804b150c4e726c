"""What every run starts from: a source, which is loaded to give the subject of each run."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar, Self

from digline.calls import Planted
from digline.core import Case, CaseResult, Run, Suite, Target
from digline.options import Options
from digline.store import Store, StoredRun

Note = Callable[[str], None]

OF_AN_ATTACK = "#attack"
"""Follows the file's name in an attack's stored source, so that the file alone still means the suite's own runs."""


@dataclass(frozen=True)
class Subject:
    """What one run tests: its cases and checks, and who answers.

    Attributes:
        name: The target's name, if it is one of several.
        suite: The cases and their checks.
        target: Who answers. `None` if the `answers` of an `earlier` run are graded.
        earlier: The run that is judged again.
        answers: Its results, by case id.
        related: Gives the same value for cases that are not independent evidence.
        warnings: What is known beforehand to qualify its figures.
        is_audit: Whether its cases are a pack's.
        purpose: What it is for, if it is a side run.
        about: The runs whose payload a side run sends.
        planted: What is changed inside the target, if it is an attack.
    """

    name: str | None
    suite: Suite
    target: Target | None
    earlier: Run | None = None
    answers: Mapping[str, CaseResult] | None = None
    related: Callable[[Case], Hashable] | None = None
    warnings: Sequence[str] = ()
    is_audit: bool = False
    purpose: str | None = None
    about: Sequence[Run] = ()
    planted: Planted | None = None


@dataclass(frozen=True)
class Source:
    """A suite, a pack with its targets, or stored answers, before any of it is loaded.

    Attributes:
        file: The suite's or pack's file, if there is one.
        ending: On the class: what follows the file's name in its runs' stored `source`.
    """

    ending: ClassVar[str] = ""

    file: Path | None

    @property
    def can_travel(self) -> bool:
        """Whether it is all names and paths, from which another process can load the same."""
        raise NotImplementedError

    def subjects(self, options: Options, store: Store, note: Note) -> list[Subject]:
        """Load it. This is where the user's own code is first run."""
        raise NotImplementedError

    def on_worker(self, file: Path, name: str | None) -> Self:
        """What a Dask worker loads for the target of this `name`, with `file` in place of its own."""
        return replace(self, file=file)

    def goes_on_from(self, options: Options, store: Store) -> Sequence[StoredRun | Run]:
        """The runs whose perimeters it must keep to, as far as can be told before it is loaded."""
        return store.runs(suite=f"{self.file}{self.ending}")[-1:] if options.resume and self.file else []
