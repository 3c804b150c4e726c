"""Where the user's code runs: in a sealed child process if there is a perimeter, and otherwise in this one."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from digline.calls.perimeter import Watch
from digline.core import InputError, Run
from digline.core.values import PerimeterRecord, blind_spot, merged, noting, plain, uncounted
from digline.options import Options
from digline.run.planning import Progress
from digline.store import Store, validated
from digline.workspace._runs import Runs, compared
from digline.workspace.running.checking import Checked, check_pack
from digline.workspace.running.request import Request
from digline.workspace.running.runner import Contents, Made, NeedsSeal, Runner
from digline.workspace.sources.least_accuracy import gated_errors_as_wrong
from digline.workspace.sources.source import Note, Source
from digline.workspace.sources.suite import SUITE_ENDINGS, SuiteFile, SuiteSource

if TYPE_CHECKING:
    from digline.calls.perimeter.seal import Child, Tell

T = TypeVar("T")


class SealedRunner(ExitStack):
    """Does what a `Runner` does, under the seal where that is called for. Use it as a `with` block, for one file.

    Args:
        store: Where runs are kept.
        note: Is told what the user may like to know as it happens.
        progress: Shows how far each run has got.
    """

    def __init__(self, store: Store, note: Note, progress: Progress) -> None:
        super().__init__()
        self._store, self._note, self._progress = store, note, progress
        self._here = Runner(store, note, progress)
        self._child: Child | None = None
        self._unsealed_import: PerimeterRecord | None = None
        self._display = self.enter_context(ExitStack())
        self._advance: Callable[[], None] = lambda: None
        self.callback(self._end)

    def open(self, file: Path) -> SuiteFile:
        """Load a suite's file in this process, which can only be watched."""
        return self._here.open(self._to_load(file))

    def collect(self, file: Path) -> Contents:
        """The names in a suite's file. It stays loaded for `run`."""
        return self._call("collect", self._to_load(file), Contents)

    def check(self, file: Path) -> Checked:
        """Look over a suite or a pack. It is a problem if loading it crosses its perimeter."""
        if file.suffix.lower() not in SUITE_ENDINGS:
            return check_pack(file)
        checked = self._call("check", self._to_load(file), Checked)
        self.refuse_a_breach(file)
        return checked

    def refuse_a_breach(self, file: Path) -> None:
        """End the process that loaded a file that is not to be run. Raises `InputError` if it crossed its perimeter."""
        record = self._end()
        if record is not None and record.breached:
            crossed = ", ".join([*record.outside, *record.blocked])
            raise InputError(
                f"{file}: loading it {'reached' if record.outside else 'tried to reach'} {crossed}, outside its "
                "perimeter. Turn that off, or add the host to the perimeter if it may see the data."
            )

    def run(self, source: Source, options: Options, spent: float = 0.0) -> Runs:
        """Make the source's runs, and compare them if the options ask. `spent` of `--max-cost` is gone already."""
        store = self._store
        made = self._call("run", Request.of(source, options, store, spent), Made)
        runs = self._finished(made)
        baselines = made.baselines or [
            store.baseline(run.tenant, run.suite, run.spec) for run in runs if options.compare
        ]
        comparisons = compared(runs, baselines, options.false_alarm_rate, options.unpaired)
        is_replay = options.resume and not made.has_asked and runs[0].rejudged_from is None
        if is_replay and comparisons and all(comparison.status == "not worse" for comparison in comparisons):
            raise InputError(
                f"Run {runs[0].experiment or runs[0].id} had nothing left to ask, so it cannot pass as today's. "
                "Leave out --resume to ask again, or name it in `digline compare` for the answers that are stored."
            )
        for comparison in comparisons:
            store.note_gate(comparison.run, comparison.status)
        for run in runs if made.is_stored else ():
            store.clear_refusal(run)
        errors = "wrong" if any(map(gated_errors_as_wrong, runs)) else options.errors
        earlier = list(map(store.with_answers, baselines)) if runs[0].audit else baselines
        return Runs(runs, comparisons, baselines=earlier, by=options.by, errors=errors)

    def _finished(self, made: Made) -> list[Run]:
        """The runs, with all that their processes did until the last one was gone."""
        is_left_open = self._child is not None and made.is_stored
        late, runs = self._end(), []
        for run in made.runs:
            # What happened after the runs may have carried any one's payload. It is counted once, in the last.
            seen = late if late is None or run is made.runs[-1] else uncounted(late)
            if is_left_open:
                runs.append(self._store.finish_sealed(run, seen))
            else:
                runs.append(replace(run, perimeter=merged(run.perimeter, seen)))
        return runs

    def _to_load(self, file: Path) -> Request:
        return Request.of(SuiteSource(file), Options(), self._store)

    def _call(self, method: str, request: Request, kind: type[T]) -> T:
        if self._child is None and not (request.may_have_a_perimeter and request.can_travel):
            try:
                result: T = getattr(self._here, method)(request)
                return result
            except NeedsSeal as found:
                self._unsealed_import = noting(found.watch.peek(), blind_spot("loaded_unsealed"))
        from digline.calls.perimeter.seal import Child  # A run with no perimeter never needs it.

        self._child = self._child or Child(partial(_InChild, self._store.root), self._hear)
        return validated(kind, self._child.call("call", method, request))

    def _hear(self, kind: str, *values: Any) -> None:
        if kind == "note":
            self._note(*values)
        elif kind == "began":
            self._advance = self._display.enter_context(self._progress(*values))
        elif kind == "advanced":
            self._advance()
        elif kind == "ended":
            self._display.close()

    def _end(self) -> PerimeterRecord | None:
        child, first = self._child, self._unsealed_import
        self._child = self._unsealed_import = None
        return merged(first, child.close() if child else None)


class _InChild:
    """A `Runner` in the child process, whose results and progress go to the caller as JSON."""

    def __init__(self, root: Path, watch: Watch, tell: "Tell") -> None:
        self._tell = tell
        self._runner = Runner(Store(root, is_sealed=True), partial(tell, "note"), self._progress, watch)

    def call(self, method: str, request: Request) -> Any:
        result = getattr(self._runner, method)(request)
        if isinstance(result, Made):  # The caller reads stored results and baselines for itself.
            runs = [replace(run, results=() if result.is_stored else tuple(run.results)) for run in result.runs]
            result = replace(result, runs=runs, baselines=())
        return plain(result)

    @contextmanager
    def _progress(self, title: str, total: int) -> Iterator[Callable[[], None]]:
        self._tell("began", title, total)
        try:
            yield partial(self._tell, "advanced")
        finally:
            self._tell("ended")
