"""A request to run: cases, checks and a source of answers, with the options that they are run by."""

import math
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Protocol, Self

from digline.analysis.gate import check_rate
from digline.analysis.ranking import counts_as_wrong
from digline.calls import Perimeter, Planted
from digline.core import Case, CaseResult, InputError, Run, Suite, Target
from digline.core.values import PerimeterRecord, count, did_you_mean
from digline.options import PackOptions, RunOptions
from digline.run.planning import Plan
from digline.store import Store
from digline.workspace.running.selection import as_list, part_of

Note = Callable[[str], None]

OF_AN_ATTACK = "#attack"
"""Follows the file's name in an attack's stored source, so that the file alone still means the suite's own runs."""


@dataclass(frozen=True)
class Subject:
    """What one run is of.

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


class Source(Protocol):
    """A suite, a pack with its targets, or stored answers."""

    @property
    def file(self) -> Path | None:
        """The suite's or pack's file."""

    @property
    def can_travel(self) -> bool:
        """Whether it is all names and paths, from which another process can load the same."""

    def on_worker(self, file: Path, name: str | None) -> Self:
        """What a Dask worker loads for the target of this `name`, with `file` in place of its own."""

    def subjects(self, options: RunOptions, store: Store, note: Note) -> list[Subject]:
        """Load it. This is where the user's own code is first run."""

    def likely_perimeters(self, options: RunOptions, store: Store) -> list[PerimeterRecord]:
        """Those of the stored runs that it goes on from, as far as can be told before it is loaded."""


@dataclass(frozen=True)
class Request:
    """One command's runs. It is pickled for a sealed process or a Dask worker, if its source can travel."""

    source: Source
    options: RunOptions
    spent: float = 0.0
    """What the command's earlier requests have used of `--max-cost`."""
    generation: str = ""
    """That of the files which the suite's code reads. It is known once the suite is loaded."""

    @property
    def hosts(self) -> list[str] | None:
        """The hosts that narrow the perimeter. `--perimeter a,b` is `--perimeter a --perimeter b`."""
        if self.options.perimeter is None:
            return None
        return [host for hosts in as_list(self.options.perimeter) for host in hosts.split(",") if host.strip()]

    def within(self, inherited: Iterable[PerimeterRecord]) -> "Request":
        """The request, held to the perimeters of the runs that it goes on from as well."""
        request = self
        for record in inherited:
            hosts = Perimeter(request.hosts, record.allowed).allowed
            enforce = request.options.enforce or record.enforced
            request = replace(request, options=replace(request.options, perimeter=hosts, enforce=enforce))
        return request

    def plan(self, subject: Subject, ids: Collection[str] | None, folder: Path) -> Plan:
        """The subject with the options applied, and only the cases with these `ids`."""
        options, suite = self.options, subject.suite
        changes: dict[str, Any] = {name: getattr(options, name) for name in ("timeout", "samples", "enforce")}
        if options.allow_program:
            changes["allow_programs"] = (*suite.allow_programs, *as_list(options.allow_program))
        changes = {name: value for name, value in changes.items() if value}
        if options.confirm is not None:
            changes["confirm"] = options.confirm
        if changes:
            suite = replace(suite, **changes)
        return Plan(
            # A least accuracy is asked for on the same command line as the part, so it is about that part.
            part_of(suite, ids, keep_run_assertions=subject.is_audit),
            subject.target,
            self.hosts,
            options,
            answers=subject.answers,
            related=subject.related,
            folder=folder,
            file=None if subject.is_audit else self.source.file,
            comes_from=[subject.earlier] if subject.earlier else subject.about,
            planted=subject.planted or Planted(),
            generation=self.generation,
        )


def options_of(method: str, given: Mapping[str, Any], only: Collection[str] = ()) -> tuple[RunOptions, PackOptions]:
    """The keywords of a `Workspace` method, checked. With `only`, it takes no others."""
    declared = {field.name: field for field in fields(RunOptions)}
    for_pack = {} if method in ("run", "attack") else {field.name: field for field in fields(PackOptions)}
    known = only or [*declared, *for_pack]
    for name, value in given.items():
        if name not in known:
            raise TypeError(f"Workspace.{method} has no option {name!r}." + did_you_mean(name, known))
        field = declared.get(name) or for_pack[name]
        if method == "rejudge" and value != field.default and field.metadata and field.metadata["flag"].asks:
            raise InputError(f"`rejudge` grades the answers as they were given. Leave out --{name.replace('_', '-')}.")
    options = RunOptions(**{name: value for name, value in given.items() if name in declared})
    _check(options)
    pack_options = PackOptions(**{name: value for name, value in given.items() if name in for_pack})
    return replace(options, compare=options.compare or options.unpaired or options.margin is not None), pack_options


def _check(options: RunOptions) -> None:
    check_rate(options.false_alarm_rate)
    counts_as_wrong(options.errors)
    for name in ("concurrency", "limit", "samples", "confirm"):
        if (number := getattr(options, name)) is not None:
            try:
                count(number, f"--{name}", least=0 if name == "confirm" else 1)
            except ValueError as error:
                raise InputError(str(error)) from None
    if options.max_cost is not None and not 0 < options.max_cost < math.inf:
        raise InputError(f"--max-cost must be an amount in dollars over 0, got {options.max_cost:g}.")
    if options.timeout is not None and not 0 < options.timeout < math.inf:
        raise InputError(f"--timeout must be a number of seconds over 0, got {options.timeout:g}.")
    if options.margin is not None and not 0 < options.margin < 1:
        raise InputError(f"--margin must be a share over 0 and under 1, such as 0.03; got {options.margin:g}.")
    if options.margin is not None and (options.case or options.failed or options.limit or options.unpaired):
        raise InputError("--margin chooses the cases itself. Leave out --case, --failed, --limit and --unpaired.")
    if options.scheduler and options.cache:
        raise InputError("--cache is kept on one machine, so it cannot be used with --scheduler.")
    if options.resume and not options.store:
        raise InputError("A run that is not stored cannot resume another. Leave out `store=False`.")


def resumed_perimeters(file: Path | None, options: RunOptions, store: Store) -> list[PerimeterRecord]:
    """For `--resume`, the perimeter of the latest run from this file."""
    runs = store.runs(suite=str(file)) if options.resume and file else []
    return list(filter(None, map(store.perimeter_of, runs[-1:])))
