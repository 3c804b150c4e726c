"""A suite as pytest items. The selected cases are run together when the first of them is reached."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import pytest

from digline.analysis import Comparison
from digline.analysis.gate import Shift
from digline.core import CaseResult, InputError, Run, Verdict
from digline.core.values import as_text
from digline.options import RUN_OPTIONS
from digline.report.formats import account_lines
from digline.report.words import brief, comparison_headline, inert, run_headline, shifted
from digline.run.planning import log_note, no_progress
from digline.store import Store
from digline.workspace import Runs
from digline.workspace.running import SealedRunner, options_of
from digline.workspace.sources import SuiteSource


class Suites:
    def __init__(self, config: pytest.Config, names: Sequence[str]) -> None:
        self._paths = [(config.invocation_params.dir / name).resolve() for name in names]
        self._files: list[SuiteFile] = []
        self._breaches: list[str] = []
        given = config.args if config.args_source == pytest.Config.ArgsSource.ARGS else []
        config.args = [*given, *map(str, self._paths)]

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makemodule(self, module_path: Path, parent: pytest.Collector) -> "SuiteFile | None":
        return self._collector(module_path, parent)

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> "SuiteFile | None":
        return None if file_path.suffix == ".py" else self._collector(file_path, parent)

    def _collector(self, path: Path, parent: pytest.Collector) -> "SuiteFile | None":
        if path.resolve() not in self._paths:
            return None
        self._files.append(SuiteFile.from_parent(parent, path=path))
        return self._files[-1]

    def _subjects(self) -> list[Run | Comparison]:
        """Each run that was made, or its comparison with the baseline."""
        outcomes = [vars(file).get("outcome") for file in self._files]
        return [subject for runs in outcomes if isinstance(runs, Runs) for subject in runs.comparisons or runs]

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        """What is wrong with a run as a whole, such as a breach of its perimeter, belongs to no item."""
        for file in self._files:
            try:
                file.runner.refuse_a_breach(file.path)  # By a file that was loaded, and none of whose cases was run.
            except InputError as error:
                self._breaches.append(inert(str(error)))
        if session.exitstatus != pytest.ExitCode.OK:
            return
        if self._breaches or any(map(_is_unsound, self._subjects())):
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
        elif any(subject.status == "ungraded" for subject in self._subjects()):
            session.exitstatus = pytest.ExitCode.NO_TESTS_COLLECTED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        for breach in self._breaches:
            terminalreporter.write_line(breach, red=True)
        for subject in self._subjects():
            run = subject if isinstance(subject, Run) else subject.run
            headline = run_headline(subject) if isinstance(subject, Run) else comparison_headline(subject)
            name = f"{run.suite} on {run.spec}" if run.spec else run.suite
            terminalreporter.write_line(inert(f"digline {name}: {headline}"), red=_is_unsound(subject))
            for line in account_lines(run):
                terminalreporter.write_line(line)


def _is_unsound(subject: Run | Comparison) -> bool:
    if isinstance(subject, Comparison):
        return subject.status != "not worse"
    return bool(subject.stopped or subject.too_many_errors or subject.breached)


class SuiteFile(pytest.File):
    @cached_property
    def runner(self) -> SealedRunner:
        runner = SealedRunner(Store(self.config.invocation_params.dir), log_note, no_progress)
        self.config.add_cleanup(runner.close)
        return runner

    def collect(self) -> Iterator[pytest.Item]:
        try:
            contents = self.runner.collect(self.path)
        except (InputError, ChildProcessError) as error:
            raise self.CollectError(inert(str(error))) from None
        if contents.skipped is not None:
            pytest.skip(contents.skipped, allow_module_level=True)
        for target in contents.targets:
            on = "" if target is None else f"[{brief(target)}]"
            for case in contents.cases:
                yield CaseItem.from_parent(self, name=brief(case) + on, key=case, target=target, file=self)
            for name in contents.run_assertions:
                yield RunItem.from_parent(
                    self, name=f"whole run: {brief(name)}{on}", key=name, target=target, file=self
                )

    @cached_property
    def outcome(self) -> Runs | InputError | ChildProcessError:
        """A run-level assertion is about the whole suite, so it holds only when every case is selected."""
        items = [item for item in self.session.items if isinstance(item, _Item) and item.file is self]
        self.selected = {(item.target, item.key) for item in items if isinstance(item, RunItem)}
        source = SuiteSource(self.path, list({item.target for item in items if item.target is not None}))
        cases = list({item.key for item in items if isinstance(item, CaseItem)})
        options = {"case": cases, "concurrency": self.config.getoption("digline_concurrency"), "store": False}
        options["compare"] = self.config.getoption("digline_compare")
        try:
            runs = self.runner.run(source, options_of("run", options, RUN_OPTIONS))
        except (InputError, ChildProcessError) as error:
            return error
        self.regressions: dict[tuple[str | None, str | None], list[Shift]] = {}
        for comparison in runs.comparisons:
            for shift in comparison.regressions:
                self.regressions.setdefault((comparison.run.spec, shift.case_id), []).append(shift)
        self.results = {(run.spec, result.case_id): result for run in runs for result in run.results}
        return runs


class _Item(pytest.Item):
    """What could not be judged is raised in set-up, which pytest reports as an error, not a failure."""

    def __init__(self, *, key: str, target: str | None, file: SuiteFile, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.key, self.target, self.file = key, target, file

    def _verdicts(self, run: Run) -> Sequence[Verdict]:
        raise NotImplementedError

    def _regressions(self) -> Sequence[Shift]:
        raise NotImplementedError

    def _is_excused(self, verdict: Verdict) -> bool:
        return False

    def _answer(self) -> Iterator[str]:
        yield from ()

    def _fail(self, verdicts: Sequence[Verdict]) -> None:
        lines = [shifted(shift) for shift in self._regressions()]
        lines += [
            f"{verdict.name}{'' if verdict.score is None else f' scored {verdict.score:.2f}'}: {verdict.reason}"
            + "".join(f"\n  unsupported: {claim}" for claim in verdict.metadata.get("unsupported", ()))
            for verdict in verdicts
            if verdict.status in ("fail", "error")
        ]
        pytest.fail(inert("\n".join([*lines, *self._answer()])), pytrace=False)

    def _has_failed(self) -> bool:
        if self.config.getoption("digline_compare"):
            return bool(self._regressions())
        return any(verdict.status == "fail" and not self._is_excused(verdict) for verdict in self._verdicts(self._run))

    def setup(self) -> None:
        runs = self.file.outcome
        if isinstance(runs, Exception):
            pytest.exit(inert(str(runs)), pytest.ExitCode.USAGE_ERROR)
        self._run = next(run for run in runs if run.spec == self.target)
        verdicts = self._verdicts(self._run)
        if any(verdict.status == "error" for verdict in verdicts) and not self._has_failed():
            self._fail(verdicts)
        if all(verdict.status == "ungraded" for verdict in verdicts):
            pytest.skip(brief(verdicts[0].reason) if verdicts else "It is graded only when every case is selected.")

    def runtest(self) -> None:
        if self._run.breached:
            pytest.fail(inert(str(run_headline(self._run))), pytrace=False)
        if self._has_failed():
            self._fail(self._verdicts(self._run))
        if failed := [verdict for verdict in self._verdicts(self._run) if verdict.status == "fail"]:
            why = "Not a regression" if self.config.getoption("digline_compare") else "Counted by a run-level assertion"
            pytest.xfail(f"{why}: {brief(failed[0].reason)}")

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name


class CaseItem(_Item):
    @property
    def _result(self) -> CaseResult:
        return self.file.results[self.target, self.key]

    def _verdicts(self, run: Run) -> Sequence[Verdict]:
        return self._result.verdicts

    def _regressions(self) -> Sequence[Shift]:
        return self.file.regressions.get((self.target, self.key), ())

    def _is_excused(self, verdict: Verdict) -> bool:
        """Only by a run-level assertion that is among the selected items, or nothing would answer for it."""
        counting = [rule.name for rule in self._run.run_assertions if rule.over == verdict.name]
        is_counted = any((self.target, name) in self.file.selected for name in counting)
        return is_counted and not self._run.gates(self._result, verdict)

    def _answer(self) -> Iterator[str]:
        for response in filter(None, self._result.responses):
            yield f"answer: {brief(as_text(response.output), 1000)}"


class RunItem(_Item):
    def _verdicts(self, run: Run) -> Sequence[Verdict]:
        return [verdict for verdict in run.verdicts if verdict.name == self.key]

    def _regressions(self) -> Sequence[Shift]:
        return [shift for shift in self.file.regressions.get((self.target, None), ()) if shift.assertion == self.key]
