"""Carrying out a request in this process, under the watch."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from digline.calls import Perimeter
from digline.calls.perimeter import Watch
from digline.core import InputError, Run
from digline.core.values import PerimeterRecord
from digline.options import as_list
from digline.run.identity import OpenedFiles, current_commit
from digline.run.planning import Gate, Job, Limits, Progress
from digline.run.session import Session
from digline.store import Store
from digline.workspace.running.checking import Checked, check_suite
from digline.workspace.running.declared import Declared
from digline.workspace.running.jobs import jobs_of
from digline.workspace.running.places import JobPlaces
from digline.workspace.running.request import Request
from digline.workspace.sources.source import Note
from digline.workspace.sources.suite import SUITE_ENDINGS, SuiteFile, SuiteSource, load_suite


@dataclass(frozen=True)
class Made:
    """The runs that a request made.

    Attributes:
        runs: One for each target.
        is_stored: Whether all of them are in the store.
        has_asked: Whether any call was made, as opposed to replayed.
        baselines: What each is to be compared with. A child process sends none back.
    """

    runs: Sequence[Run]
    is_stored: bool
    has_asked: bool
    baselines: Sequence[Run] = ()


@dataclass(frozen=True)
class Contents:
    """The names in a suite's file, which pytest makes its items of.

    Attributes:
        skipped: The reason, if the file skipped itself with `pytest.importorskip` or the like.
    """

    cases: Sequence[str] = ()
    run_assertions: Sequence[str] = ()
    targets: Sequence[str | None] = ()
    skipped: str | None = None


class NeedsSeal(Exception):
    """A file turned out to have a perimeter only once it was loaded, outside the seal. `watch` saw that."""

    def __init__(self, watch: Watch) -> None:
        self.watch = watch


class Runner:
    """Loads and runs the user's code.

    Args:
        store: Where runs are kept.
        note: Is told what the user may like to know as it happens.
        progress: Shows how far each run has got.
        watch: The watch of a child process that exists for this. Without one, each call has a watch of its own.
    """

    def __init__(self, store: Store, note: Note, progress: Progress, watch: Watch | None = None) -> None:
        self._store, self._note, self._progress, self._own_watch = store, note, progress, watch
        self._collected: SuiteFile | None = None
        self._opened = OpenedFiles(store.root)

    def open(self, request: Request) -> SuiteFile:
        """Load the request's suite, bound by the perimeter that its file states."""
        with self._watching(request) as watch:
            loaded = load_suite(request.source.file or Path())
            suite = loaded.suite
            watch.govern(Perimeter(suite.perimeter), suite.enforce is not False, suite.allow_programs)
        return replace(loaded, _watch=watch)

    def check(self, request: Request) -> Checked:
        """Look over the request's suite."""
        return check_suite(self._opened_under_seal(request), self._store.root)

    def collect(self, request: Request) -> Contents:
        """Load the request's suite, and keep it for `run`."""
        try:
            self._collected = loaded = self._opened_under_seal(request)
        except InputError as error:
            if hasattr(error.__cause__, "allow_module_level"):
                return Contents(skipped=str(error.__cause__))
            raise
        names = [assertion.name for assertion in loaded.suite.run_assertions]
        return Contents([case.id for case in loaded.suite.cases], names, list(loaded.targets))

    def _opened_under_seal(self, request: Request) -> SuiteFile:
        loaded = self.open(request)
        if loaded.suite.perimeter is not None and self._own_watch is None and loaded._watch:
            raise NeedsSeal(loaded._watch)
        return loaded

    def run(self, request: Request) -> Made:
        """Make the request's runs. Everything that can be refused is, for all of them, before the first call."""
        if isinstance(request.source, SuiteSource) and self._collected:
            request = replace(request, source=replace(request.source, loaded=self._collected))
        store, source = self._store, request.source
        with self._watching(request) as watch:
            if isinstance(source, SuiteSource) and isinstance(source.loaded, SuiteFile):
                watch.include(source.loaded._watch)
            commit = current_commit(store.root)
            subjects = source.subjects(request.options, store, self._note)
            if request.options.store:
                record = store.layout.opened_files(subjects[0].suite.tenant, subjects[0].suite.name)
                request = replace(request, generation=self._opened.generation(record))
            jobs = jobs_of(request, subjects, store)
            places = JobPlaces(store, jobs, source, subjects[0].is_audit, commit)
            if inherited := self._inherited(request, jobs, places):
                jobs = jobs_of(request.within(inherited), subjects, store)
                places = JobPlaces(store, jobs, source, subjects[0].is_audit, commit)
                if request.hosts != list(inherited[0].allowed):
                    hosts = ", ".join(inherited[0].allowed) or "no host"
                    self._note(f"It keeps to the stored run's perimeter: {hosts}.")
            if jobs[0].plan.perimeter.is_set and self._own_watch is None and source.file and request.can_travel:
                plan = jobs[0].plan
                watch.govern(plan.perimeter, plan.is_enforced, plan.suite.allow_programs)
                raise NeedsSeal(watch)
            return self._carry_out(jobs, places, request, watch)

    def _inherited(self, request: Request, jobs: Sequence[Job], places: JobPlaces) -> list[PerimeterRecord]:
        """The perimeters of the runs that the jobs go on from, now that it is certain which those are."""
        records = [run.perimeter for job in jobs for run in job.plan.comes_from]
        for stored in places.to_resume() if request.options.resume else ():
            folder = self._store.layout.run_folder(stored)
            records.append(
                request.inherited[folder] if folder in request.inherited else self._store.perimeter_of(stored)
            )
        return list(filter(None, records))

    @contextmanager
    def _watching(self, request: Request) -> Iterator[Watch]:
        """A watch that holds the user's code, from its first line, to as much of the perimeter as is known by then."""
        options, file = request.options, request.source.file
        known, declared = request.within(request.inherited.values()), request.declared or Declared()
        perimeter = Perimeter(declared.hosts, known.hosts)
        is_pack = file is not None and file.suffix.lower() not in SUITE_ENDINGS
        watch = self._own_watch or Watch()
        with watch.armed_if(self._own_watch is None and (perimeter.is_set or options.resume or not is_pack)):
            if perimeter.is_set and not watch.is_governed:
                programs = [*declared.programs, *as_list(options.allow_program)]
                watch.govern(perimeter, declared.enforce or known.options.enforce, programs)
            with self._opened.listening():
                yield watch

    def _carry_out(self, jobs: Sequence[Job], where: JobPlaces, request: Request, watch: Watch) -> Made:
        options, suite, store = request.options, jobs[0].plan.suite, self._store
        file = request.source.file
        baselines = [store.baseline(suite.tenant, suite.name, job.name, file) for job in jobs if options.compare]
        if baselines and not options.unpaired:  # Where the cases differ, there is no fall to ask again about.
            gates = [Gate(baseline, options.false_alarm_rate, options.margin) for baseline in baselines]
            jobs = [replace(job, gate=gate) for job, gate in zip(jobs, gates, strict=True)]
        limits = Limits(options.concurrency, options.max_cost, options.scheduler, request.spent)
        with Session(jobs, limits, watch, progress=self._progress, note=self._note) as session:
            session.prepare()
            places = where.for_jobs(options)
            for note in where.notes:
                self._note(note)
            # With replies to reuse, a host that is down may not be needed.
            unreachable = None if options.resume or options.cache else session.unreachable()
            if unreachable and options.store:
                raise InputError(unreachable)
            if options.store:
                named = {file for job in jobs for file in job.plan.named_files}
                store.layout.private_folder(suite.tenant, "runs")
                self._opened.keep_in(store.layout.opened_files(suite.tenant, suite.name), named)
            cache = session.enter_context(closing(store.cache(suite.tenant))) if options.cache else None
            try:
                runs = session.run(places, cache, stopped=unreachable)
            except KeyboardInterrupt:
                if not options.store:
                    raise
                raise KeyboardInterrupt(
                    f"Interrupted run {places[0].experiment or places[0].id}. "
                    "Every answered call is kept. To finish, repeat the command with --resume."
                ) from None
        return Made(runs, options.store and session.is_recorded, session.has_asked, baselines)
