"""Loading a suite file."""

import sys
import traceback
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

from digline.core import InputError, Suite, Target
from digline.core._values.errors import explain
from digline.core._values.plain import digest

_folders: set[Path] = set()


def load_suite(path: Path) -> tuple[Suite, Target]:
    """Run a Python file that defines `suite` and `target`. It may import the modules beside it."""
    if path.is_dir() or not path.exists():
        found = "is a folder" if path.is_dir() else f"does not exist in {Path.cwd()}"
        raise InputError(f"{path} {found}. Name a Python file that defines `suite` and `target`.")
    if path.suffix.lower() != ".py":
        raise InputError(f"{path} is not a Python suite. For a pack of questions, use: digline audit {path} --target …")
    file = path.resolve()
    _look_beside(file)
    module = ModuleType(f"_digline_suite_{digest(str(file))}")
    module.__file__ = str(file)
    sys.modules[module.__name__] = module
    try:
        exec(compile(file.read_bytes(), file, "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:
        place = _place(error, file)
        problems = error.problems if isinstance(error, InputError) else [_said(error)]
        raise InputError(*(f"{place}: {problem}" for problem in problems)) from error
    suite, target = getattr(module, "suite", None), getattr(module, "target", None)
    missing = []
    if not isinstance(suite, Suite):
        missing.append(f"{path} must define `suite = Suite(...)`" + _but(suite))
    if not callable(target) or isinstance(target, type):
        missing.append(f"{path} must define `target`, a plugin's target or a function of a case" + _but(target))
    if missing:
        raise InputError(*missing)
    return module.suite, module.target


def _but(found: object) -> str:
    return "." if found is None else f", but it is a {'class' if isinstance(found, type) else type(found).__name__}."


def _imported_from(folders: set[Path]) -> Iterator[tuple[str, Path]]:
    """The top-level name and the file of each module that was imported from beside a suite in `folders`."""
    prefixes = tuple(map(str, folders))
    for name, module in list(sys.modules.items()):
        file = str(vars(module).get("__file__")) if isinstance(module, ModuleType) else ""
        if not file.startswith(prefixes):
            continue
        origin = Path(file)
        depth = name.count(".") + (origin.name == "__init__.py")
        if folders & set(origin.parents[depth : depth + 1]):
            yield name.partition(".")[0], origin


def files_of(suite: Path) -> set[Path]:
    """A loaded suite's file and the modules that it imported from beside itself, relative to its folder."""
    file = suite.resolve()
    found = (origin for top, origin in _imported_from({file.parent}) if not top.startswith(("_digline", "__m")))
    return {path.relative_to(file.parent) for path in (file, *found)}


def forget_modules_beside(file: Path) -> None:
    """Have the modules that an earlier suite imported from beside itself, and that `file` has too, imported anew."""
    folder = file.resolve().parent
    stale = {top for top, _ in _imported_from(_folders) if (folder / top).exists() or (folder / f"{top}.py").exists()}
    for name in [name for name in sys.modules if name.partition(".")[0] in stale]:
        del sys.modules[name]


def _look_beside(file: Path) -> None:
    folder = file.parent
    if _folders - {folder}:  # Two suites in one process may each have an `app.py`, and each must get its own.
        forget_modules_beside(file)
    _folders.add(folder)
    sys.path[:] = [str(folder), *(entry for entry in sys.path if entry != str(folder))]


def _said(error: BaseException) -> str:
    if isinstance(error, SyntaxError):
        return f"SyntaxError: {error.msg}"
    return "The file exits while it is being loaded." if isinstance(error, SystemExit) else explain(error)


def _place(error: BaseException, file: Path) -> str:
    """The last line of the user's own code that was reached. Its text is left out, as it may hold a key."""
    frames = [(Path(frame.filename), frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    if isinstance(error, SyntaxError) and error.filename:
        frames.append((Path(error.filename), error.lineno))
    library = Path(__file__).parents[1]
    own = [
        (path, line)
        for path, line in frames
        if path.is_relative_to(file.parent)
        and not path.is_relative_to(library)
        and not any(
            part == "site-packages" or part.startswith("digline_") for part in path.relative_to(file.parent).parts[:-1]
        )
    ]
    path, line = own[-1] if own else (file, None)
    name = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
    return f"{name}, line {line}" if line else str(name)
