"""Where the user's code runs: in a sealed child process if there is a perimeter, and otherwise in this one."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from digline.calls.perimeter import Child, Tell, Watch
from digline.core import InputError
from digline.core.values import PerimeterRecord, blind_spot, merged, noting, plain, uncounted
from digline.options import RunOptions
from digline.run.planning import Progress
from digline.store import Store, validated
from digline.workspace.running.checking import Checked
from digline.workspace.running.declared import declared_in
from digline.workspace.running.request import Note, Request
from digline.workspace.running.runner import Contents, Made, NeedsSeal, Runner
from digline.workspace.running.suite_source import SuiteSource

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

    def collect(self, file: Path) -> Contents:
        """The names in a suite's file. It stays loaded for `run`."""
        return self._call("collect", file, Contents, _as_request(file))

    def check(self, file: Path) -> Checked:
        """Look over a suite or a pack. It is a problem if loading it crosses its perimeter."""
        checked = self._call("check", file, Checked, _as_request(file))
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

    def run(self, request: Request) -> Made:
        """Make the request's runs, with all that their processes did until the last one was gone."""
        made = self._call("run", request, Made, request)
        is_left_open = self._child is not None and made.is_stored
        late, runs = self._end(), []
        for run in made.runs:
            # What happened after the runs may have carried any one's payload. It is counted once, in the last.
            seen = late if late is None or run is made.runs[-1] else uncounted(late)
            if is_left_open:
                runs.append(self._store.finish_sealed(run, seen))
            else:
                runs.append(replace(run, perimeter=merged(run.perimeter, seen)))
        return replace(made, runs=runs)

    def _call(self, method: str, argument: object, kind: type[T], request: Request) -> T:
        if self._child is None and not self._may_have_a_perimeter(request):
            try:
                result: T = getattr(self._here, method)(argument)
                return result
            except NeedsSeal as found:
                self._unsealed_import = noting(found.watch.peek(), blind_spot("loaded_unsealed"))
        self._child = self._child or Child(partial(_InChild, self._store.root), self._hear)
        return validated(kind, self._child.call("call", method, argument))

    def _may_have_a_perimeter(self, request: Request) -> bool:
        source = request.source
        if not source.can_travel:
            return False
        is_given = request.hosts is not None or (source.file is not None and declared_in(source.file) is not None)
        return is_given or bool(source.likely_perimeters(request.options, self._store))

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


def _as_request(file: Path) -> Request:
    return Request(SuiteSource(file), RunOptions())


class _InChild:
    """A `Runner` in the child process, whose results and progress go to the caller as JSON."""

    def __init__(self, root: Path, watch: Watch, tell: Tell) -> None:
        self._tell = tell
        self._runner = Runner(Store(root, is_sealed=True), partial(tell, "note"), self._progress, watch)

    def call(self, method: str, argument: object) -> Any:
        result = getattr(self._runner, method)(argument)
        if isinstance(result, Made):  # The caller reads stored results for itself.
            runs = [replace(run, results=() if result.is_stored else tuple(run.results)) for run in result.runs]
            result = replace(result, runs=runs)
        return plain(result)

    @contextmanager
    def _progress(self, title: str, total: int) -> Iterator[Callable[[], None]]:
        self._tell("began", title, total)
        try:
            yield partial(self._tell, "advanced")
        finally:
            self._tell("ended")
