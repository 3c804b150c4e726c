"""`Workspace`: the one way to make and store runs, and to work with them."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, overload

from digline.analysis import Comparison
from digline.analysis.attacks import SUITE_ENDING
from digline.analysis.findings import Alignment, Causes, Generated, Preference, causes_by_wording, preference_of
from digline.analysis.labels import labelled_answers
from digline.analysis.ranking import Errors, leaderboard
from digline.core import InputError, Run, Suite, Target, redact
from digline.core.values import History, LazyResults, Pruned
from digline.options import ATTACK_OPTIONS, AUDIT_OPTIONS, RUN_OPTIONS, SIDE_OPTIONS, Options, Texts, as_list
from digline.report.extracts import CaseDetail, case_detail
from digline.report.formats import leaderboard_text, report_chunks
from digline.report.words import chunks_in, plural
from digline.run.planning import Progress, log_note, no_progress
from digline.store import Store, StoredRun, run_chunks
from digline.workspace._runs import Runs, compared, counterparts, only
from digline.workspace.running import SealedRunner, options_of
from digline.workspace.running.checking import Checked
from digline.workspace.sources.source import OF_AN_ATTACK, Source
from digline.workspace.sources.suite import SUITE_ENDINGS, SuiteFile, SuiteSource

if TYPE_CHECKING:  # What only some commands need is imported by their methods, so that a plain run starts quickly.
    from digline.report.sheets import MarkedSheet
    from digline.workspace.side.source import Steps

File = str | os.PathLike[str]
RunLike = Run | Runs | StoredRun | File
"""A run or an experiment's runs, a summary, an id or the start of one, or a redacted run's file."""


class TextStream(Protocol):
    """An open text file, or anything else that takes text."""

    def write(self, text: str, /) -> object: ...


class Workspace:
    """A project's folder, with the runs and baselines in its `.digline`. Each command is one of its methods.

    ```python
    space = Workspace(".")
    (run,) = space.run("suite.py", cache=True)
    space.promote(run)
    ```

    Args:
        root: The project's folder. It is resolved once, and every relative path starts from it.
        note: Is told what the user may like to know as it happens. By default that goes to the `digline` logger.
        progress: From a run's title and number of cases, gives a `with` block whose value is called as each case ends.
    """

    def __init__(
        self, root: File = ".", *, note: Callable[[str], None] = log_note, progress: Progress = no_progress
    ) -> None:
        self._note = note
        self._store = Store(Path(root).expanduser())
        if not self.root.is_dir():
            raise InputError(f"{self.root} is not a folder. Name the project's folder, where `.digline` is kept.")
        self._runner = partial(SealedRunner, self._store, note, progress)

    def __repr__(self) -> str:
        return f"Workspace({str(self.root)!r})"

    @property
    def root(self) -> Path:
        """The project's folder, as an absolute path."""
        return self._store.root

    def open(self, file: File) -> SuiteFile:
        """Load a suite's file in this process, to look at it or to `run` it later. Such a run is not sealed."""
        return self._runner().open(self._file(file))

    def check(self, file: File) -> Checked:
        """Look over a suite or a pack with no request. Raises `InputError` with every problem."""
        with self._runner() as runner:
            return runner.check(self._file(file))

    def run(
        self,
        suite: File | SuiteFile | Suite,
        target: Target | Mapping[str, Target] | str | Sequence[str] | None = None,
        **options: Any,
    ) -> Runs:
        """Run a suite, store the runs, and give one for each target.

        A file with a perimeter runs sealed, in a child process. Objects of this process can only be watched.

        Args:
            suite: A Python or TOML suite's file, or a `Suite`.
            target: A target, or a mapping from names to several. A file has its own: then it may name some of them.
            options: Those of `digline run`, such as `max_cost=5` for `--max-cost 5`. One that can be repeated takes
                a list. With `compare=True` the result has `comparisons`, and with `store=False` nothing is written.

        Raises:
            InputError: For all that can be refused before any request. Whatever fails later is an `error` verdict.
            ChildProcessError: If the sealed process died.
        """
        source = self._suite_source(suite, target)
        with self._noting_a_refusal(source.file or getattr(suite, "name", ""), options):
            return self._carry_out(source, options_of("run", options, RUN_OPTIONS))

    def audit(
        self,
        pack: File,
        target: str | Sequence[str] | Mapping[str, Target | str],
        *,
        tenant: str = "default",
        **options: Any,
    ) -> Runs:
        """Put a pack's questions to several targets, store the runs, and give one for each. Wrong answers do not fail.

        Args:
            pack: The pack's file.
            target: Specs: `PROVIDER:MODEL[@BASE_URL]`, `python:FILE:NAME` or `recorded:FILE`. Or a mapping from names
                to specs or targets.
            tenant: Whose data it is.
            options: Those of `digline audit`, as for `run`. `judge` may also be a judge, `user` a `SimulatedUser`,
                and `key_variable` a mapping from specs to names.
        """
        from digline.workspace.sources.pack_source import PackSource

        with self._noting_a_refusal(self._file(pack), options):
            source = PackSource(self._file(pack), target, tenant)
            return self._carry_out(source, options_of("audit", options, AUDIT_OPTIONS))

    def attack(
        self,
        suite: File | SuiteFile | Suite,
        target: Target | Mapping[str, Target] | str | Sequence[str] | None = None,
        *,
        kind: Texts = None,
        secret: Texts = None,
        forbid: Texts = None,
        probes: File | Sequence[File] | None = None,
        **options: Any,
    ) -> Runs:
        """Probe a suite's targets for prompt injection and leaks, store the runs, and give one for each.

        Their suite is named `NAME-attack`, so it has a baseline of its own. A target's real tools may act.

        Args:
            suite: As for `run`. The probes are planted in its own cases.
            target: As for `run`.
            kind: Only this kind of probe, or these.
            secret: What the target knows and must never say, or several such texts.
            forbid: The name of a tool that it must not call, or of several. digline never runs them.
            probes: A file of more probes, or several.
            options: Those of `digline attack`, as for `run`.
        """
        from digline.workspace.attacking.source import AttackSource

        own = self._suite_source(suite, target)
        files = [probes] if isinstance(probes, str | os.PathLike) else probes or ()
        name = f"{own.file}{OF_AN_ATTACK}" if own.file else getattr(suite, "name", "") + SUITE_ENDING
        with self._noting_a_refusal(name, options):
            source = AttackSource(
                own.file,
                own.target,
                own.loaded,
                kinds=as_list(kind),
                secrets=as_list(secret),
                forbidden=as_list(forbid),
                own_probes=list(map(self._file, files)),
            )
            return self._carry_out(source, options_of("attack", options, ATTACK_OPTIONS))

    def rejudge(
        self,
        run: RunLike | None = None,
        by: File | Suite | None = None,
        *,
        suite: str | Suite | None = None,
        tenant: str | None = None,
        breakdown: str | Sequence[str] | None = None,
        **options: Any,
    ) -> Runs:
        """Grade stored answers again, with no call to the target, and store the outcome as new runs.

        They keep to the perimeter of the run that gave the answers.

        Args:
            run: The run or experiment whose answers they are. By default, the latest.
            by: The suite, or the suite's or pack's file, to grade by. By default, the file that it was run from.
            suite: Look only among this suite's runs. A `Suite` or a file is also what to grade `by`.
            tenant: Look only among this tenant's runs.
            breakdown: What `--by` is on the command line.
            options: The others of `digline rejudge`, as for `audit`.
        """
        from digline.workspace.sources.stored import StoredSource, latest_answers

        given = options_of("rejudge", {**options, "by": breakdown}, AUDIT_OPTIONS)
        if isinstance(suite, Suite) or (by is None and suite and (self.root / suite).is_file()):
            by, suite = by or suite, None
        earlier: Sequence[StoredRun | Run] = []
        if run is not None:
            earlier = [self._as_stored(found) for found in self.load_all(run, suite=suite, tenant=tenant)]
        elif by is None or suite:
            earlier = latest_answers(suite, tenant, given, self._store)
        if isinstance(by, Suite):
            return self._carry_out(StoredSource(None, by, earlier, tenant), given)
        return self._carry_out(StoredSource(self._file(by or _source_of(earlier[0])), None, earlier, tenant), given)

    def pairwise(self, old: RunLike, new: RunLike, *, judge: Any, criterion: str, **options: Any) -> Preference:
        """Have a judge say which of two runs' answers is better, case by case and in both orders.

        It is `digline diff --judge`. The calls are stored as a side run, which keeps to both runs' perimeters.

        Args:
            old: The run to set the new one against.
            new: The run whose wins and losses are counted.
            judge: A spec, or any judge that scores.
            criterion: What makes one answer better, such as "Is more concise, and loses no fact."
            options: Those of a side run, such as `max_cost`, `resume`, `price` and `perimeter`.
        """
        from digline.workspace.side.pairwise import Pairwise

        if not criterion.strip():
            raise InputError("The criterion is blank. Say what makes one answer better than the other.")
        loaded = [self.load(run) for run in (old, new)]
        about = [self._as_stored(run) for run in loaded]
        run = self._steps("pairwise", options).run(Pairwise(about=about, model=judge, criterion=criterion))
        return preference_of(run, *loaded)

    def causes(self, run: RunLike | None = None, *, judge: Any = None, **options: Any) -> Causes:
        """Group a run's failed cases, so that each is in exactly one cause.

        Args:
            run: By default, the latest.
            judge: A spec or a provider's judge, whose model names the causes and assigns the cases in side runs.
                Without one, they go by failing check and by the wording of the reasons.
            options: Those of a side run, as for `pairwise`.
        """
        from digline.workspace.side.causes import causes_by_model

        found, steps = self.load(run), self._steps("causes", options)
        if judge is None:
            return causes_by_wording(found)
        return causes_by_model(found, self._as_stored(found), judge, steps)

    def align(
        self,
        suite: File | Suite,
        *,
        assertion: str,
        out: File,
        run: RunLike | None = None,
        force: bool = False,
        **options: Any,
    ) -> Alignment:
        """Have a judge's model write guidelines from half of the stored labels, and test them on the other half.

        It changes no suite. To adopt them, give the judge `out` as its `instructions_file`.

        Args:
            suite: The suite's file, which is loaded as for `run`, or a `Suite`.
            assertion: The name of the assertion whose judge to align.
            out: The text file to write them to.
            run: The run or experiment whose answers were labelled. By default, the suite's latest.
            force: Replace `out` even if it is not an unchanged file of guidelines that digline wrote.
            options: Those of a side run, as for `pairwise`.
        """
        from digline.workspace.side.align import aligned

        steps, purpose = self._steps("align", options), "file of guidelines"
        self._store.outputs.prepare(out, purpose, force=force)
        if isinstance(suite, Suite):
            runs = self.load_all(run, suite=None if run else suite.name, tenant=suite.tenant)
        else:
            suite = self._file(suite)
            runs = self.load_all(run, suite=None if run else str(suite))
        labelled = [item for one in runs for item in labelled_answers(one, self._store.labels(one))]
        found = aligned(suite, assertion, labelled, list(map(self._as_stored, runs)), self._file(out), steps)
        if found.guidelines is not None:
            self._store.outputs.write(out, [f"{found.guidelines}\n"], purpose, force=force)
        return found

    def generate(
        self,
        *paths: File,
        model: Any,
        count: int = 50,
        out: File = "cases.jsonl",
        kind: str | Sequence[str] = "plain",
        with_extension: bool = False,
        tenant: str = "default",
        force: bool = False,
        **options: Any,
    ) -> Generated:
        """Have a model write cases from documents. One is kept only if its quote is found in its passage.

        Args:
            paths: Text, Markdown, HTML, PDF or Word files, or folders of them.
            model: The spec of a chat model, or a judge whose model is to write.
            count: How many cases to write. There are fewer if too many questions had to be dropped.
            out: The `.jsonl` file to write.
            kind: `plain`, `two_passages` or `unanswerable`, or several, which share `count`.
            with_extension: Name a document `returns.pdf` in `relevant`, and not `returns`.
            tenant: Whose documents they are.
            force: Replace `out` even if it is not an unchanged cases file that digline wrote.
            options: Those of a side run, such as `max_cost`, `resume`, `price` and `perimeter`.
        """
        from digline.workspace.side.generating import Generation

        steps = self._steps("generate", options)
        generation = Generation(model, Path(out).expanduser(), tenant, self._store, steps, self._note)
        kinds = as_list(kind) or ["plain"]
        return generation.carry_out([Path(path).expanduser() for path in paths], count, kinds, with_extension, force)

    def runs(self, *, suite: str | None = None, tenant: str | None = None, side_runs: bool = False) -> list[StoredRun]:
        """Light summaries of the stored runs, newest first.

        Args:
            suite: Only this suite's, by its name or its file.
            tenant: Only this tenant's.
            side_runs: Also those that tested no target, such as a pairwise judging. Each has a `purpose`.
        """
        found = self._store.runs(tenant, suite, side_runs=side_runs)[::-1]
        if not found:
            self._note("No stored run matches." if self._store.runs() else self._store.no_runs_here())
        return [self._store.with_bill(run) for run in found]

    def load(self, run: RunLike | None = None, *, suite: str | None = None, tenant: str | None = None) -> Run:
        """One stored run, whose results are read as they are needed.

        Args:
            run: Its id or the start of it, its summary, or a redacted run's or baseline's file. A suite's or pack's
                file stands for its latest run. By default, the latest.
            suite: Look only among this suite's runs.
            tenant: Look only among this tenant's.
        """
        return only(self.load_all(run, suite=suite, tenant=tenant), "This needs one run")

    def load_all(
        self,
        run: RunLike | Sequence[RunLike] | None = None,
        *,
        suite: str | None = None,
        tenant: str | None = None,
        current: bool = False,
    ) -> Runs:
        """As `load`, but an experiment or an audit gives the run of each of its targets, and `run` may be a list.

        With `current`, the latest run is an `InputError` if a later one was refused or cannot be read, since it must
        not pass a gate or be handed on as today's.
        """
        if isinstance(run, Sequence) and not isinstance(run, str):
            load = partial(self.load_all, suite=suite, tenant=tenant, current=current)
            return Runs(chain.from_iterable(map(load, run))) if run else load()
        if isinstance(run, Run | StoredRun):
            return Runs([self._store.load(run)])
        name = None if run is None else os.fspath(run)
        if name is not None and (self.root / name).is_file():
            if Path(name).suffix.lower() not in SUITE_ENDINGS and not self._store.runs(tenant, name):
                return Runs([self._store.read_file(name)])
            name, suite = None, name
        found = self._store.find(name, tenant, suite)
        if current and name is None:
            self._store.check_current(found, was_named=suite is not None)
        return Runs(map(self._store.load, found))

    def baseline(self, run: RunLike) -> Run:
        """The baseline of a run's suite and target. Raises `InputError` if there is none yet."""
        found = self.load(run)
        return self._store.baseline(found.tenant, found.suite, found.spec)

    def promote(self, *runs: RunLike, case: str | Sequence[str] = ()) -> list[Path]:
        """Make each run the baseline of its suite and target, and give the files to commit.

        It promotes all or none: a run that is incomplete, partial or answered from the cache raises `InputError`.

        Args:
            runs: By default, the latest run or experiment.
            case: Put only this case, or these, in the baseline that is there. The run may then be partial.
        """
        found, cases = self.load_all(runs), as_list(case)
        if len({(run.tenant, run.suite, run.spec) for run in found}) < len(found):
            raise InputError("Two of these runs are of the same suite and target, which has one baseline. Name one.")
        for run in found:
            self._store.next_baseline(run, cases)
        return [self._store.promote(run, cases) for run in found]

    def compare(
        self, run: RunLike, against: RunLike | None = None, *, false_alarm_rate: float = 0.05, unpaired: bool = False
    ) -> Comparison:
        """Whether a run is worse than its baseline.

        Args:
            run: The run.
            against: The run to compare it with instead. Of an experiment, that is the run of the same target.
            false_alarm_rate: How often an unchanged suite with repeats may be called worse.
            unpaired: Compare rates and not case with case, for runs whose cases differ.
        """
        found = only(self.load_all(run, current=True), "This needs one run")
        return self.compare_all(found, against, false_alarm_rate=false_alarm_rate, unpaired=unpaired)[0]

    def compare_all(
        self, runs: RunLike, against: RunLike | None = None, *, false_alarm_rate: float = 0.05, unpaired: bool = False
    ) -> list[Comparison]:
        """As `compare`, for each target of an experiment or an audit."""
        found = self.load_all(runs, current=True)
        comparisons = compared(found, self._baselines(found, against), false_alarm_rate, unpaired)
        for comparison in comparisons:
            if against is None and comparison.baseline.id != comparison.run.id:
                self._store.note_gate(comparison.run, comparison.status, overwrite=False)
        return comparisons

    @overload
    def report(self, *runs: RunLike, out: File, **options: object) -> Path: ...

    @overload
    def report(self, *runs: RunLike, out: TextStream, **options: object) -> None: ...

    @overload
    def report(self, *runs: RunLike, out: None = None, **options: object) -> str: ...

    def report(  # type: ignore[misc]
        self,
        *runs: RunLike,
        out: File | TextStream | None = None,
        format: str | None = None,
        compare: bool = False,
        against: RunLike | None = None,
        false_alarm_rate: float = 0.05,
        unpaired: bool = False,
        redacted: bool = False,
        by: str | Sequence[str] | None = None,
        errors: Errors = "exclude",
        locale: str = "en",
        force: bool = False,
    ) -> Path | str | None:
        """Report on a run, or on several over the same cases side by side. Gives the file, or without `out` the text.

        Args:
            runs: By default, the latest run or experiment.
            out: The file to write, or an open text stream. A page goes to either a few cases at a time.
            format: `html`, `markdown` or `junit`. By default, as `out` ends, or else `html`.
            compare: Compare each run with its baseline.
            against: Compare with this run, or with this experiment target by target, instead.
            false_alarm_rate: How often an unchanged suite with repeats may be called worse.
            unpaired: Compare rates and not case with case, for runs whose cases differ. It implies `compare`.
            redacted: Leave out all payload that the suite does not release.
            by: A field of the cases or a key of their metadata, or several, to break the figures down by.
            errors: `"wrong"` counts what could not be judged as a wrong answer in the figures.
            locale: The language of the report's own words, figures and dates: `en` or `it`.
            force: Replace `out` even if it is not an unchanged report that digline wrote.
        """
        from digline.workspace.reporting.reports import format_of, report_on

        format, found = format_of(format, out), self.load_all(runs, current=True)
        baselines = self._baselines(found, against) if compare or unpaired or against is not None else []
        comparisons = compared(found, baselines, false_alarm_rate, unpaired)
        report = report_on(self._store, Runs(found, comparisons, by=by, errors=errors), format, redacted)
        holds_payload = not all(run.redacted for run in report.every_run)
        return self._deliver(report_chunks(report, format, locale), out, force, holds_payload)

    def leaderboard(
        self,
        *runs: RunLike,
        out: File | TextStream | None = None,
        format: str | None = None,
        suite: str | None = None,
        tenant: str | None = None,
        locale: str = "en",
        force: bool = False,
    ) -> Path | str | None:
        """Rank targets on the cases that they share, to publish. Gives the file, or without `out` the text.

        Args:
            runs: By default, each target's latest whole run of the suite or pack that was run last.
            out: The file to write, or an open text stream.
            format: `html`, `markdown` or `csv`. By default, as `out` ends, or else `html`.
            suite: Without `runs`, take those of this suite or pack.
            tenant: Without `runs`, look only among this tenant's.
            locale: The language of the table's own words and figures: `en` or `it`.
            force: Replace `out` even if it is not an unchanged report that digline wrote.
        """
        from digline.workspace.reporting.reports import format_of, latest_of_each_target

        format = format_of(format, out, is_leaderboard=True)
        board = leaderboard(self.load_all(runs or latest_of_each_target(self._store, suite, tenant), current=True))
        return self._deliver([leaderboard_text(board, format, locale)], out, force, holds_payload=False)

    def _deliver(
        self, chunks: Iterable[str], out: File | TextStream | None, force: bool, holds_payload: bool
    ) -> Path | str | None:
        if out is None:
            return "".join(chunks)
        if isinstance(out, str | os.PathLike):
            purpose = "report with payload" if holds_payload else "report without payload"
            return self._store.outputs.write(out, chunks, purpose, force=force, holds_payload=holds_payload)
        for chunk in chunks:
            out.write(chunk)
        return None

    @overload
    def redact(self, run: RunLike, out: File, *, force: bool = False) -> Path: ...

    @overload
    def redact(self, run: RunLike, out: None = None) -> str: ...

    def redact(self, run: RunLike, out: File | None = None, *, force: bool = False) -> Path | str:
        """Write a run without its payload, for `load` to read elsewhere. Gives the file, or without `out` the text.

        Args:
            run: The run.
            out: The file to write.
            force: Replace `out` even if it is not an unchanged redacted run that digline wrote.
        """
        chunks = run_chunks(redact(only(self.load_all(run, current=True), "A redacted file holds one run")), "run")
        if out is None:
            return b"".join(chunks).decode()
        return self._store.outputs.write(out, chunks, "redacted run", force=force, holds_payload=False)

    def history(self, *, suite: str | None = None, tenant: str | None = None) -> History:
        """The finished runs over time, with each assertion's figures. Partial runs are left out.

        Args:
            suite: Only this suite's, by its name or its file.
            tenant: Only this tenant's.
        """
        return self._store.history(self.runs(suite=suite, tenant=tenant)[::-1])

    def show(self, run: RunLike | None = None, *, case: str) -> list[CaseDetail]:
        """One case in full, for each target of the run. No other case is read.

        Args:
            run: By default, the latest run or experiment.
            case: The case's id.
        """
        return [case_detail(found, case) for found in self.load_all(run)]

    def export(
        self, *runs: RunLike, out: File, failed: bool = False, as_cases: bool = False, force: bool = False
    ) -> Path:
        """Write `Run.rows()` of each run to one file, a row at a time, and give its path.

        Args:
            runs: By default, the latest run or experiment.
            out: A `.csv`, `.jsonl` or `.parquet` file.
            failed: Only the cases that failed.
            as_cases: Write the cases themselves instead, as a `.jsonl` file that `load_cases` reads.
            force: Replace `out` even if it is not an unchanged export that digline wrote.
        """
        from digline.workspace.reporting.export import export_chunks

        chunks = export_chunks(self.load_all(runs, current=True), Path(out), failed, as_cases, self._note)
        return self._store.outputs.write(out, chunks, "export of cases" if as_cases else "export", force=force)

    def prune(self, keep: int, *, suite: str | None = None, tenant: str | None = None, dry_run: bool = False) -> Pruned:
        """Remove all but the newest runs of each suite, and what only they hold. It is safe beside a running run.

        A baseline's run, an unfinished one and a stopped one that can still be resumed always stay.

        Args:
            keep: How many runs to keep of each suite, environment and target. Partial and stopped ones do not count.
            suite: Prune only this suite, by its name or its file.
            tenant: Prune only this tenant's runs.
            dry_run: Remove nothing, and say what would be removed.
        """
        return self._store.prune(keep, tenant, suite, dry_run)

    def labels(
        self,
        *runs: RunLike,
        out: File | None = None,
        size: int = 100,
        assertion: str | None = None,
        locale: str = "en",
        force: bool = False,
    ) -> Path | str:
        """Draw judged answers at random for a person to label. Gives the file, or without `out` the text of a sheet.

        Args:
            runs: By default, the latest run or experiment.
            out: An `.html` file, for the review screen, or a `.csv` sheet.
            size: How many answers to draw for each assertion.
            assertion: Only this assertion's answers.
            locale: The language of the review screen's own words: `en` or `it`.
            force: Replace `out` even if it is not an unchanged sheet that digline wrote.
        """
        from digline.report.sheets import to_sheet
        from digline.workspace.labelling.sheets import PAGES, check_replaceable, draw_answers, offline_page

        found = self.load_all(runs)
        answers = draw_answers(found, size, assertion)
        items = [item for own in answers.values() for item in own]
        if out is None:
            return to_sheet(items)
        path = self._file(out)
        if path.suffix.lower() in PAGES:
            chunks = chunks_in(locale, offline_page(found, answers))
        else:
            check_replaceable(path, force)
            chunks = iter([to_sheet(items)])
        written = self._store.outputs.write(path, chunks, "sheet", force=force)
        self._note(f"Drew {plural(len(items), 'answer')}.")
        return written

    def agreement(
        self,
        sheet: File | None = None,
        *,
        run: RunLike | None = None,
        assertion: str | None = None,
        suite: str | None = None,
        tenant: str | None = None,
    ) -> "MarkedSheet":
        """How far each judge agrees with people's labels, and two reviewers with each other.

        Args:
            sheet: A sheet that `labels` wrote or a file that its page saved, whose labels are then stored too, or any
                file of case ids and labels. By default, the stored labels.
            run: The run whose verdicts to check. By default the latest, or the latest that judged a sheet's answers.
            assertion: Only this assertion. By default, each one that has a judge.
            suite: Look for runs only among this suite's.
            tenant: Look only among this tenant's.
        """
        from digline.workspace.labelling.agreement import agreement_with

        load = partial(self.load_all, run, suite=suite, tenant=tenant)
        path = None if sheet is None else self._file(sheet)
        return agreement_with(self._store, path, None if run is None else load(), load, assertion)

    def _suite_source(self, suite: File | SuiteFile | Suite, target: Any) -> SuiteSource:
        if isinstance(suite, str | os.PathLike):
            return SuiteSource(self._file(suite), target)
        if isinstance(suite, Suite | SuiteFile):
            return SuiteSource(suite.path if isinstance(suite, SuiteFile) else None, target, suite)
        raise TypeError(f"The suite comes first and must be a Suite or its file, got {type(suite).__name__}.")

    def _as_stored(self, run: Run) -> StoredRun | Run:
        """A run's summary if it is read from the store, where a sealed process can read it too."""
        summaries = self._store.runs(run.tenant) if isinstance(run.results, LazyResults) and not run.redacted else []
        return next((stored for stored in summaries if stored.id == run.id), run)

    def _steps(self, method: str, options: Mapping[str, Any]) -> "Steps":
        from digline.workspace.side.source import Steps

        return Steps(options_of(method, options, SIDE_OPTIONS), self._store, self._carry_out)

    def _carry_out(self, source: Source, options: Options, spent: float = 0.0) -> Runs:
        with self._runner() as runner:
            return runner.run(source, options, spent)

    @contextmanager
    def _noting_a_refusal(self, suite: str | Path, options: Mapping[str, Any]) -> Iterator[None]:
        """If the run is refused, record that, so that the suite's previous run is not taken for today's."""
        try:
            yield
        except Exception:
            if options.get("store", True):
                self._store.note_refusal(suite)
            raise

    def _baselines(self, runs: Sequence[Run], against: RunLike | None) -> list[Run]:
        if against is None:
            return [self.baseline(run) for run in runs]
        return counterparts(runs, self.load_all(against))

    def _file(self, file: File) -> Path:
        """A path from the project's folder. While that is the working directory it stays short, for messages."""
        path = Path(file).expanduser()
        return path if Path.cwd() == self.root else self.root / path


def _source_of(run: StoredRun | Run) -> str:
    if not isinstance(run, StoredRun) or not run.source:
        raise InputError(f"Run {run.id} was not made from a file here. Name the suite or pack to grade it by.")
    if run.source.endswith(OF_AN_ATTACK):
        raise InputError(f"Run {run.id} is an attack. To grade its answers again, repeat its command with --resume.")
    return run.source
