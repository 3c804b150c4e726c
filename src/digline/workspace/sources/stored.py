"""Stored answers and what to grade them by, as something to run."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from digline.calls import with_pictures
from digline.core import Case, CaseResult, InputError, Run, Suite
from digline.core.values import comparable, first_few, question_digest
from digline.options import PACK_OPTIONS, Options
from digline.run.planning import Plan
from digline.store import Store, StoredRun
from digline.workspace.sources.least_accuracy import gated_errors_as_wrong
from digline.workspace.sources.pack import Pack, skipping, with_goals
from digline.workspace.sources.source import Note, Source, Subject
from digline.workspace.sources.suite import SUITE_ENDINGS, SuiteFile, load_suite, part_of


class Answers(Mapping[str, CaseResult]):
    """A run's results by case id, read as they are needed."""

    def __init__(self, run: Run) -> None:
        self._places = {result.case_id: index for index, result in enumerate(run.outline)}
        self._read = lru_cache(maxsize=64)(run.results.__getitem__)

    def __getitem__(self, case_id: str) -> CaseResult:
        result: CaseResult = self._read(self._places[case_id])
        return result

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)


@dataclass(frozen=True)
class StoredSource(Source):
    """Answers that are graded again.

    Attributes:
        file: The file of the suite or pack to grade by.
        loaded: The suite to grade by, if there is no file.
        runs: The runs whose answers they are. If there are none, the latest runs of that suite or pack.
        tenant: Whose runs to look among, if that is not the suite's own.
    """

    loaded: Suite | None
    runs: Sequence[StoredRun | Run]
    tenant: str | None

    @property
    def can_travel(self) -> bool:
        return self.loaded is None and all(isinstance(run, StoredRun) for run in self.runs)

    def on_worker(self, file: Path, name: str | None) -> "StoredSource":
        return replace(self, file=file, runs=[run for run in self.runs if run.spec == name])

    def goes_on_from(self, options: Options, store: Store) -> Sequence[StoredRun | Run]:
        return self.runs or (store.runs(self.tenant, str(self.file))[-1:] if self.file else [])

    def subjects(self, options: Options, store: Store, note: Note) -> list[Subject]:
        if self.file is not None and self.file.suffix.lower() not in SUITE_ENDINGS:
            earlier = self._earlier(self.file.stem, self.tenant, options, store)
            subjects = _by_pack(earlier, Pack(self.file, "default", options), store.root)
        elif options.given(PACK_OPTIONS):
            raise InputError(
                "--judge, --price, --max-tokens and --key-variable are for a pack. A suite names its own judges."
            )
        else:
            today = SuiteFile(Path(), self.loaded, {}) if self.loaded else load_suite(self.file or Path(), False)
            earlier = self._earlier(today.suite.name, self.tenant or today.suite.tenant, options, store)
            subjects = [_subject(today.suite, run, store.root) for run in earlier]
            if any(_target_has_changed(today, run) for run in earlier):
                note("The target has changed since these answers were given. They are still the earlier target's.")
        note(f"Judging the answers of run {earlier[0].experiment or earlier[0].id} by {self.file or 'the suite'}.")
        return subjects

    def _earlier(self, suite: str, tenant: str | None, options: Options, store: Store) -> list[Run]:
        return [store.load(run) for run in self.runs or latest_answers(suite, tenant, options, store)]


def latest_answers(suite: str | None, tenant: str | None, options: Options, store: Store) -> list[StoredRun]:
    """The runs whose answers to grade: the latest, or those that it was grading if a rejudging is resumed or left
    some of them out."""
    known, found = {run.id: run for run in store.runs(tenant)}, []
    for run in store.find(None, tenant, suite):
        if options.resume:
            found.append(known.get(run.rejudged_from or "", run))
            continue
        while run.partial and run.rejudged_from in known:
            run = known[run.rejudged_from]
        found.append(run)
    return found


def _by_pack(runs: Sequence[Run], pack: Pack, folder: Path) -> list[Subject]:
    """An audit's runs, each with the least accuracy and the skipped scenarios that it had."""
    pack.models.check([pack.options.judge])
    cases, subjects = pack.cases(), []
    has_open = any(case.decision is None and not case.suspended for case in cases)
    for run in runs:
        least = next((rule.threshold for rule in run.run_assertions), None)
        options = replace(pack.options, samples=run.samples, min_accuracy=least)
        if gated_errors_as_wrong(run):
            options = replace(options, errors="wrong")
        today = Pack(pack.path, run.tenant, options).suite(with_goals(cases) if run.user else cases)
        if has_open and len(today.assertions) < len(run.assertions):
            raise InputError(f"Run {run.id} had a judge for its open scenarios. Name one with --judge SPEC.")
        skipped = {result.case_id: result.verdicts[0].reason for result in run.results if result.skipped}
        kept = [
            skipping(case, skipped[case.id]) if case.id in skipped and case.decision is None else case
            for case in today.cases
        ]
        subjects.append(_subject(replace(today, name=run.suite, cases=kept), run, folder))
    return subjects


def _subject(today: Suite, run: Run, folder: Path) -> Subject:
    if today.tenant != run.tenant:
        raise InputError(f"Run {run.id} belongs to the tenant {run.tenant!r}, and the suite to {today.tenant!r}.")
    if run.purpose:
        raise InputError(f"Run {run.id} is a side run ({run.purpose}), with no answers of its own. Name another.")
    if run.redacted:
        raise InputError(f"Run {run.id} is redacted, so it has no answers to judge. Name the stored run.")
    answers = Answers(run)
    suite = replace(today, samples=run.samples, environment=run.environment)
    suite = part_of(suite, set(answers) if run.partial else None, keep_run_assertions=run.audit)
    if changed := [case.id for case in suite.cases if _has_changed(case, answers.get(case.id), folder)]:
        raise InputError(
            f"The question of {len(changed):,} {'case' if len(changed) == 1 else 'cases'} has changed since run "
            f"{run.id}, so the stored answer is not an answer to it: {first_few(changed)}. "
            "Undo the change, or ask again with --resume on the original command."
        )
    clusters = {result.case_id: result.cluster for result in run.outline if run.audit}
    return Subject(run.spec, suite, None, run, answers, lambda case: clusters.get(case.id), is_audit=run.audit)


def _target_has_changed(today: SuiteFile, run: Run) -> bool:
    target = today.targets.get(run.spec)
    if target is None:
        return False
    actor = Plan(today.suite, target, is_kept=False).actor
    if not comparable(actor.prompt + actor.version, run.target.prompt + run.target.version):
        return False
    return not actor.matches(run.target)


def _has_changed(case: Case, stored: CaseResult | None, folder: Path) -> bool:
    if stored is None or stored.case is None or case.suspended or stored.skipped:
        return False
    return question_digest(stored.case) != question_digest(with_pictures(case, folder))
