"""The user's own code, as opposed to a library's: its source, and the modules that it imports as it runs."""

import dis
import inspect
import sys
from collections.abc import Iterator
from functools import cache
from importlib.machinery import PathFinder
from pathlib import Path
from types import CodeType
from typing import Any


class Source:
    """A module that a function imports only when it runs."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def parts(self) -> Iterator[Any]:
        yield self.path.read_bytes()
        if code := self.code():
            yield from imported(code)

    def code(self) -> CodeType | None:
        try:
            return compile(self.path.read_bytes(), self.path, "exec", dont_inherit=True)
        except SyntaxError:
            return None


@cache
def _source_at(path: Path) -> Source:
    """One object for each file, so that modules which import each other are walked once."""
    return Source(path)


def imported(code: CodeType) -> Iterator[Source]:
    places = [str(Path(code.co_filename).parent), *sys.path]
    for module in imports_in(code):
        yield from map(_source_at, _own_files(module, places))


def imports_in(code: CodeType) -> Iterator[str]:
    """The top-level name of each module that `code` imports."""
    steps = (step for inner in _codes(code) for step in dis.get_instructions(inner))
    return (step.argval.partition(".")[0] for step in steps if step.opname == "IMPORT_NAME")


def names_in(code: CodeType) -> Iterator[str]:
    """The globals and attributes that `code` names."""
    return (name for inner in _codes(code) for name in inner.co_names)


def _own_files(module: str, places: list[str]) -> list[Path]:
    """The files of a module or package, if it is the user's. No name is `from . import`, and so the first place."""
    spec = PathFinder.find_spec(module, places) if module else None
    folders = (spec and spec.submodule_search_locations) if module else places[:1]
    if folders:
        return [file for folder in folders if is_own(folder) for file in sorted(Path(folder).rglob("*.py"))]
    origin = spec and spec.origin
    return [Path(origin)] if origin and origin.endswith(".py") and is_own(origin) else []


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def source_of(code: CodeType) -> Any:
    """Source is the same on every Python version. A lambda's is its whole line, so its bytecode stands in."""
    if code.co_name != "<lambda>":
        try:
            return inspect.getsource(code)
        except OSError:
            pass
    return (
        code.co_code,
        code.co_names,
        [source_of(item) if isinstance(item, CodeType) else item for item in code.co_consts],
    )


@cache
def is_own(file: str | None) -> bool:
    if file is None or file.startswith("<frozen"):
        return False
    path = Path(file)
    libraries = (Path(inspect.__file__).parent, Path(__file__).parents[2])
    return not ({"site-packages", "dist-packages"} & set(path.parts) or any(map(path.is_relative_to, libraries)))
