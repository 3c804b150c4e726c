"""A suite and its targets as something to run, and the file that defines them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from digline.calls.perimeter import Watch
from digline.core import InputError, Suite, Target
from digline.core.values import did_you_mean
from digline.options import Options, as_list
from digline.store import Store
from digline.workspace.sources.python_files import run_python_file
from digline.workspace.sources.source import Note, Source, Subject

SUITE_ENDINGS = (".py", ".toml")

Targets = Mapping[str | None, Target]
"""By name. A suite's only target has none."""


@dataclass(frozen=True)
class SuiteFile:
    """A suite's file, loaded once to be run later. Get one from `Workspace.open`.

    Attributes:
        path: The file.
        suite: Its suite.
        targets: Its `targets` by name, or its one `target` under `None`.
    """

    path: Path
    suite: Suite
    targets: Targets
    _watch: Watch | None = field(default=None, repr=False, compare=False)


def load_suite(path: Path, needs_target: bool = True) -> SuiteFile:
    """Load a file that defines a suite, and one target or several."""
    if path.is_dir() or not path.exists():
        found = "is a folder" if path.is_dir() else f"does not exist in {Path.cwd()}"
        raise InputError(f"{path} {found}. Name a Python file that defines `suite` and `target`, or a TOML suite.")
    if path.suffix.lower() == ".toml":
        from digline.datasets.toml import load_toml_suite

        described, found_target = load_toml_suite(path, needs_target)
        return SuiteFile(path, described, {} if found_target is None else named(found_target, f"{path}: "))
    if path.suffix.lower() != ".py":
        raise InputError(
            f"{path} is not a Python suite or a TOML one. For a pack of questions, use: digline audit {path} --target …"
        )
    defined = vars(run_python_file(path))
    suite, target, targets = (defined.get(name) for name in ("suite", "target", "targets"))
    problems = []
    if not isinstance(suite, Suite):
        problems.append(f"{path} must define `suite = Suite(...)`" + _but(suite))
    is_experiment = isinstance(targets, Mapping) and not is_target(target)
    if needs_target and not is_experiment and not is_target(target):
        problems.append(
            f"{path} must define `target`, a plugin's target or a function of a case, "
            'or `targets = {"name": target, ...}`' + _but(targets if target is None else target)
        )
    if problems:
        raise InputError(*problems)
    if is_experiment or is_target(target):
        return SuiteFile(path, defined["suite"], named(targets if is_experiment else target, f"{path}: "))
    return SuiteFile(path, defined["suite"], {})


def is_target(value: object) -> bool:
    return callable(value) and not isinstance(value, type)


def named(target: Any, where: str = "") -> Targets:
    """One target or a mapping of several, checked."""
    if not isinstance(target, Mapping):
        return {None: target}
    if not target:
        raise InputError(f"{where}`targets` is empty. Give it a name and a target.")
    for name, value in target.items():
        if not isinstance(name, str) or not name.strip() or not name.isprintable():
            raise InputError(f"{where}The name of a target must be one line of text, got {name!r}.")
        if not is_target(value):
            raise InputError(f"{where}The target {name!r} must be a plugin's target or a function{_but(value)}")
    return dict(target)


def _picked(file: SuiteFile, names: Sequence[str]) -> Targets:
    """The targets that `--target` names, or else all of them."""
    if not names:
        return file.targets
    known = [name for name in file.targets if name is not None]
    if not known:
        raise InputError(f"{file.path} has one target, with no name. Leave out --target, or define `targets`.")
    for name in names:
        if name not in known:
            raise InputError(
                f"{file.path} has no target {name!r}; it has {', '.join(known)}." + did_you_mean(name, known)
            )
    return {name: file.targets[name] for name in known if name in names}


def _but(found: object) -> str:
    return "." if found is None else f", but it is a {'class' if isinstance(found, type) else type(found).__name__}."


@dataclass(frozen=True)
class SuiteSource(Source):
    """A suite, answered by its targets.

    Attributes:
        target: A target, or several by name. For a file, it may instead be the names of some of its own, or `None`.
        loaded: The suite, if it is in memory already.
    """

    target: Any = None
    loaded: Suite | SuiteFile | None = None

    @property
    def _is_given(self) -> bool:
        return is_target(self.target) or isinstance(self.target, Mapping)

    @property
    def can_travel(self) -> bool:
        return self.loaded is None and not self._is_given

    def on_worker(self, file: Path, name: str | None) -> Self:
        return replace(self, file=file, target=name)

    def subjects(self, options: Options, store: Store, note: Note) -> list[Subject]:
        found = self.loaded or load_suite(self.file or Path(), needs_target=not self._is_given)
        if isinstance(found, Suite):
            suite, targets = found, named(self.target)
        else:
            suite, targets = found.suite, named(self.target) if self._is_given else _picked(found, as_list(self.target))
        return [Subject(name, suite, target) for name, target in targets.items()]


def part_of(suite: Suite, ids: Collection[str] | None, *, keep_run_assertions: bool = False) -> Suite:
    """The suite with only these cases. It loses its run-level assertions, since a part's rate is not the suite's."""
    if ids is None:
        return suite
    return replace(
        suite,
        cases=[case for case in suite.cases if case.id in ids],
        run_assertions=suite.run_assertions if keep_run_assertions else (),
    )
