"""A suite as pytest items. The selected cases are run together when the first of them is reached."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pytest

from digline.core import InputError, Run, Verdict
from digline.core._values.plain import as_text
from digline.report._words import brief, hosts, inert, run_notes, spend
from digline.run import execute
from digline.run._load import load_suite


class Suites:
    def __init__(self, config: pytest.Config, names: Sequence[str]) -> None:
        self._paths = [(config.invocation_params.dir / name).resolve() for name in names]
        self._files: list[SuiteFile] = []
        given = config.args if config.args_source == pytest.Config.ArgsSource.ARGS else []
        config.args = [*given, *map(str, self._paths)]

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makemodule(self, module_path: Path, parent: pytest.Collector) -> "SuiteFile | None":
        if module_path.resolve() not in self._paths:
            return None
        self._files.append(SuiteFile.from_parent(parent, path=module_path))
        return self._files[-1]

    def _runs(self) -> list[Run]:
        return [file.outcome for file in self._files if isinstance(vars(file).get("outcome"), Run)]  # type: ignore[misc]

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if session.exitstatus == pytest.ExitCode.OK and any(run.status == "ungraded" for run in self._runs()):
            session.exitstatus = pytest.ExitCode.NO_TESTS_COLLECTED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        for run in self._runs():
            cost = f"target {spend(run.bill.target)}; judge {spend(run.bill.judge)}"
            empty = ["Nothing was graded."] * (run.status == "ungraded")
            for text in (f"digline {run.suite}: {cost}. Hosts: {hosts([run])}", *empty, *run_notes(run)):
                terminalreporter.write_line(inert(text))


class SuiteFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        try:
            self.suite, self.target = load_suite(self.path)
        except InputError as error:
            raise self.CollectError(inert(str(error))) from None
        for case in self.suite.cases:
            yield CaseItem.from_parent(self, name=brief(case.id), key=case.id, file=self)
        for assertion in self.suite.run_assertions:
            yield RunItem.from_parent(self, name=f"whole run: {brief(assertion.name)}", key=assertion.name, file=self)

    @cached_property
    def outcome(self) -> Run | InputError:
        """A run-level assertion is about the whole suite, so it holds only when every case is selected."""
        items = [item for item in self.session.items if isinstance(item, _Item) and item.file is self]
        ids = {item.key for item in items if isinstance(item, CaseItem)}
        names = {item.key for item in items if isinstance(item, RunItem) and len(ids) == len(self.suite.cases)}
        selected = replace(
            self.suite,
            cases=[case for case in self.suite.cases if case.id in ids],
            run_assertions=[assertion for assertion in self.suite.run_assertions if assertion.name in names],
        )
        try:
            run = execute(selected, self.target, concurrency=self.config.getoption("digline_concurrency"))
        except InputError as error:
            return error
        self.results = {result.case_id: result for result in run.results}
        return run


class _Item(pytest.Item):
    """What could not be judged is raised in set-up, which pytest reports as an error, not a failure."""

    def __init__(self, *, key: str, file: SuiteFile, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.key, self.file = key, file

    def _verdicts(self, run: Run) -> Sequence[Verdict]:
        raise NotImplementedError

    def _answer(self) -> Iterator[str]:
        yield from ()

    def _fail(self, verdicts: Sequence[Verdict]) -> None:
        lines = [
            f"{verdict.name}{'' if verdict.score is None else f' scored {verdict.score:.2f}'}: {verdict.reason}"
            + "".join(f"\n  unsupported: {claim}" for claim in verdict.metadata.get("unsupported", ()))
            for verdict in verdicts
            if verdict.status in ("fail", "error")
        ]
        pytest.fail(inert("\n".join([*lines, *self._answer()])), pytrace=False)

    def setup(self) -> None:
        run = self.file.outcome
        if isinstance(run, InputError):
            pytest.exit(inert(str(run)), pytest.ExitCode.USAGE_ERROR)
        self._run, verdicts = run, self._verdicts(run)
        if any(verdict.status == "error" for verdict in verdicts):
            self._fail(verdicts)
        if all(verdict.status == "ungraded" for verdict in verdicts):
            pytest.skip(brief(verdicts[0].reason) if verdicts else "It is graded only when every case is selected.")

    def runtest(self) -> None:
        failed = [verdict for verdict in self._verdicts(self._run) if verdict.status == "fail"]
        absorbed = {rule.over for rule in self._run.run_assertions}
        if failed and all(verdict.name in absorbed for verdict in failed):
            pytest.xfail(f"Counted by a run-level assertion: {brief(failed[0].reason)}")
        if failed:
            self._fail(failed)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name


class CaseItem(_Item):
    def _verdicts(self, run: Run) -> Sequence[Verdict]:
        return self.file.results[self.key].verdicts

    def _answer(self) -> Iterator[str]:
        for response in filter(None, self.file.results[self.key].responses):
            yield f"answer: {brief(as_text(response.output), 1000)}"


class RunItem(_Item):
    def _verdicts(self, run: Run) -> Sequence[Verdict]:
        return [verdict for verdict in run.verdicts if verdict.name == self.key]
