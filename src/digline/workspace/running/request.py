"""A request to run: cases, checks and a source of answers, with the options that they are run by."""

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from digline.analysis.gate import check_rate
from digline.analysis.ranking import counts_as_wrong
from digline.calls import Perimeter, Planted
from digline.core import InputError
from digline.core.values import PerimeterRecord, count, did_you_mean
from digline.options import FLAGS, Options, as_list
from digline.run.planning import Plan
from digline.store import Store
from digline.workspace.running.declared import Declared, declared_in
from digline.workspace.sources.source import Source, Subject
from digline.workspace.sources.suite import part_of


@dataclass(frozen=True)
class Request:
    """One command's runs. Make one with `of`. It is pickled for a sealed process or a Dask worker.

    Attributes:
        source: What to run.
        options: The options to run it with.
        declared: What the source's file says of its perimeter, if anything.
        inherited: By their folders, the perimeters of the runs that the source goes on from.
        spent: What the command's earlier requests have used of `--max-cost`.
        generation: Changes once a file that the suite's code reads has changed. It is set when the suite is loaded.
    """

    source: Source
    options: Options
    declared: Declared | None
    inherited: Mapping[Path, PerimeterRecord | None]
    spent: float = 0.0
    generation: str = ""

    @classmethod
    def of(cls, source: Source, options: Options, store: Store, spent: float = 0.0) -> "Request":
        """The request, with all that can be known of its perimeter before any of the user's code is run."""
        earlier = source.goes_on_from(options, store)
        inherited = {store.layout.run_folder(run): store.perimeter_of(run) for run in earlier}
        return cls(source, options, declared_in(source.file) if source.file else None, inherited, spent)

    @property
    def can_travel(self) -> bool:
        """Whether it is all names and paths, from which another process can load the same."""
        roles = (self.options.judge, self.options.user)
        return self.source.can_travel and all(isinstance(role, str | None) for role in roles)

    @property
    def may_have_a_perimeter(self) -> bool:
        """Whether anything that is known so far points to one."""
        return self.hosts is not None or self.declared is not None or any(self.inherited.values())

    @property
    def hosts(self) -> list[str] | None:
        """The hosts that narrow the perimeter. `--perimeter a,b` is `--perimeter a --perimeter b`."""
        if self.options.perimeter is None:
            return None
        return [host for hosts in as_list(self.options.perimeter) for host in hosts.split(",") if host.strip()]

    def within(self, inherited: Iterable[PerimeterRecord | None]) -> "Request":
        """The request, held to the perimeters of the runs that it goes on from as well."""
        request = self
        for record in filter(None, inherited):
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


def options_of(method: str, given: Mapping[str, Any], known: Collection[str]) -> Options:
    """The keywords that were `given` to a `Workspace` method, checked. It takes only those that are `known`."""
    for name in given:
        if name not in known:
            raise TypeError(f"Workspace.{method} has no option {name!r}." + did_you_mean(name, known))
    options = Options(**given)
    if method == "rejudge" and (asking := options.given(name for name, flag in FLAGS.items() if flag.asks)):
        raise InputError(f"`rejudge` grades the answers as they were given. Leave out --{asking[0].replace('_', '-')}.")
    _check(options)
    return replace(options, compare=options.compare or options.unpaired or options.margin is not None)


def _check(options: Options) -> None:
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
