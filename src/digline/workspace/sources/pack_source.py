"""A pack and the targets that an audit names, as something to run."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from digline.core import InputError, Suite
from digline.core.values import did_you_mean
from digline.datasets import load_predictions
from digline.datasets.packs import fixed_position, missing_key, unshown_text
from digline.options import Options, as_list
from digline.run import recorded
from digline.store import Store
from digline.targets import DecisionTarget, target_from_spec
from digline.targets.roles import Spec
from digline.workspace.sources.pack import Pack, skipping
from digline.workspace.sources.python_files import run_python_file
from digline.workspace.sources.source import Note, Source, Subject
from digline.workspace.sources.suite import is_target, named

PYTHON, RECORDED = "python:", "recorded:"


@dataclass(frozen=True)
class PackSource(Source):
    """A pack, answered by each of `target`, as `Workspace.audit` describes."""

    file: Path
    target: Any
    tenant: str

    @property
    def can_travel(self) -> bool:
        return all(isinstance(target, str) for target in _by_name(self.target).values())

    def subjects(self, options: Options, store: Store, note: Note) -> list[Subject]:
        _refuse_a_file("--system", options.system)
        _refuse_a_file("--template", options.template)
        pack = Pack(self.file, self.tenant, options)
        pack.models.check(filter(_names_a_model, [*_by_name(self.target).values(), options.judge, options.user]))
        cases = pack.cases()
        doubts = [*unshown_text(cases), *fixed_position(cases)]
        subjects = []
        for name, given in _by_name(self.target).items():
            suite, target = _answered_by(given, pack.suite(cases), pack, store.root)
            subjects.append(Subject(name, suite, target, related=pack.related(), warnings=doubts, is_audit=True))
        for caution in (*doubts, *missing_key(cases)):
            note(f"Note: {caution}")
        return subjects


def _refuse_a_file(option: str, text: str | None) -> None:
    """Refuse a file's name in place of a text, since the models would be sent the name as their prompt."""
    if text and os.path.isfile(text):
        raise InputError(f'{option} takes the text itself, and {text} is a file. Write {option} "$(cat {text})".')


def _answered_by(target: Any, suite: Suite, pack: Pack, folder: Path) -> tuple[Suite, Any]:
    """The suite as this target is asked it, and the target. `target` is a spec, or a target itself."""
    if _names_a_model(target):
        system, template = pack.options.system, pack.options.template
        target = target_from_spec(target, system=system, template=template, **pack.models.options(target))
    elif isinstance(target, str) and target.startswith(PYTHON):
        target = _function(target.removeprefix(PYTHON), folder)
    elif isinstance(target, str):
        file, columns = _with_columns(target.removeprefix(RECORDED))
        return replace(suite, cases=load_predictions(_file(file, folder), suite.cases, columns=columns)), recorded
    if isinstance(target, DecisionTarget):
        why = f"{target._actor().name.partition(':')[0]}'s decision models answer only closed questions."
        suite = replace(suite, cases=[case if case.decision else skipping(case, why) for case in suite.cases])
    return suite, target


def _with_columns(text: str) -> tuple[str, dict[str, str]]:
    """A file, and the columns that are named after it, as in `FILE#answer=pred,id=question_id`."""
    found = re.fullmatch(r"(.+)#(\w+=[^,#]+(?:,\w+=[^,#]+)*)", text)
    return (found[1], dict(pair.split("=", 1) for pair in found[2].split(","))) if found else (text, {})


def _file(text: str, folder: Path) -> Path:
    path = Path(text).expanduser()
    return path if folder == Path.cwd() else folder / path


def _function(text: str, folder: Path) -> Any:
    file, _, name = text.rpartition(":")
    if not file.lower().endswith(".py") or not name.isidentifier():
        raise InputError(f"Name a function as python:FILE:NAME, such as python:model.py:answer; got {text!r}.")
    if not _file(file, folder).is_file():
        raise InputError(f"{file} does not exist in {folder}.")
    defined = vars(run_python_file(_file(file, folder)))
    if not is_target(defined.get(name)):
        known = [key for key, value in defined.items() if is_target(value) and not key.startswith("_")]
        raise InputError(f"{file} has no function or target named {name!r}." + did_you_mean(name, known))
    return defined[name]


def _by_name(target: Any) -> dict[str | None, Any]:
    if isinstance(target, Mapping):
        named({name: recorded if isinstance(item, str) else item for name, item in target.items()})
        return dict(target)
    specs = [] if is_target(target) else as_list(target)
    if not specs or not all(isinstance(spec, str) for spec in specs):
        raise InputError('An audit\'s targets are specs, such as "ollama:clef", or a mapping from names to targets.')
    targets: dict[str | None, Any] = {}
    for text in specs:
        name, spec = _name_and_spec(text.strip())
        if name in targets:
            raise InputError(f"--target {name} is given twice.")
        targets[name] = spec
    return targets


def _name_and_spec(text: str) -> tuple[str, str]:
    """From `NAME=SPEC`, or a spec alone. A name has no colon, since a spec's URL or file may have an `=` of its own."""
    name, equals, spec = map(str.strip, text.partition("="))
    if not equals or ":" in name:
        return (str(Spec.parse(text)) if _names_a_model(text) else text), text
    if not name or not name.isprintable() or not spec:
        raise InputError("--target NAME=SPEC needs a name of one line and a spec, such as Clef=ollama:clef.")
    return name, spec


def _names_a_model(item: object) -> bool:
    return isinstance(item, str) and not item.startswith((PYTHON, RECORDED))
