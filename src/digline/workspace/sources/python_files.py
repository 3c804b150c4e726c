"""Running a Python file of the user's, which may import the modules beside it."""

import atexit
import shutil
import sys
import tempfile
import traceback
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib import invalidate_caches
from importlib.util import cache_from_source
from pathlib import Path
from types import ModuleType

from digline.core import InputError
from digline.core.values import digest, explain

_folders: set[Path] = set()
_suites: set[str] = set()
"""The names under which suites' own files were loaded."""
_loaded: dict[Path, int] = {}
"""The files that were imported from beside a suite, each with the time of its last change as it was imported."""


def run_python_file(path: Path) -> ModuleType:
    """Whatever goes wrong is an `InputError` that names the user's own line."""
    file = path.resolve()
    _look_beside(file)
    module = ModuleType(f"_digline_suite_{digest(str(file))}")
    module.__file__ = str(file)
    sys.modules[module.__name__] = module
    _suites.add(module.__name__)
    _make_importable(module.__name__, file)
    try:
        exec(compile(file.read_bytes(), file, "exec", dont_inherit=True), vars(module))
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # Such as `sys.exit` and `pytest.importorskip`, which would exit with 1.
        place = _place(error, file)
        problems = error.problems if isinstance(error, InputError) else [_said(error)]
        raise InputError(*(f"{place}: {problem}" for problem in problems)) from error
    finally:
        _loaded.update({origin: _changed_at(origin) for _, origin in _imported_from({file.parent})})
    return module


def _make_importable(name: str, file: Path) -> None:
    """A process that `multiprocessing` spawns gets this one's `sys.path`, and imports a function's module by name."""
    stub = f"__file__ = {str(file)!a}\nexec(compile(open(__file__, 'rb').read(), __file__, 'exec'))\n"
    with suppress(OSError):  # Without a temporary folder, only such a process fails.
        Path(_stub_folder(), f"{name}.py").write_text(stub)
        if _stub_folder() not in sys.path:
            sys.path.append(_stub_folder())


@cache
def _stub_folder() -> str:
    folder = tempfile.mkdtemp(prefix="digline-suites-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def _changed_at(file: Path) -> int:
    try:
        return file.stat().st_mtime_ns
    except OSError:
        return 0


def _imported_from(folders: set[Path]) -> Iterator[tuple[str, Path]]:
    """The top-level name and the file of each module that was imported from beside a suite in `folders`."""
    prefixes = tuple(map(str, folders))
    for name, module in list(sys.modules.items()):
        file = str(vars(module).get("__file__")) if isinstance(module, ModuleType) else ""
        if not file.startswith(prefixes) or name in _suites or name in ("__main__", "__mp_main__"):
            continue
        origin = Path(file)
        depth = name.count(".") + (origin.name == "__init__.py")
        if folders & set(origin.parents[depth : depth + 1]):
            yield name.partition(".")[0], origin


def files_of(suite: Path) -> set[Path]:
    """A loaded suite's file and the modules that it imported from beside itself, relative to its folder."""
    file = suite.resolve()
    found = (origin for _, origin in _imported_from({file.parent}))
    return {path.relative_to(file.parent) for path in (file, *found)}


def forget_modules_beside(file: Path) -> None:
    """Have the modules that an earlier suite imported from beside itself, and that `file` has too, imported anew."""
    folder = file.resolve().parent
    stale = {top for top, _ in _imported_from(_folders) if (folder / top).exists() or (folder / f"{top}.py").exists()}
    for name in [name for name in sys.modules if name.partition(".")[0] in stale]:
        del sys.modules[name]


def _look_beside(file: Path) -> None:
    folder = file.parent
    # Two suites in one process may each have an `app.py`, and a notebook outlives the edits to one.
    origins = [origin for _, origin in _imported_from(_folders & {folder})]
    edited = [origin for origin in origins if _loaded.get(origin) != _changed_at(origin)]
    for origin in edited:
        with suppress(OSError):  # Python takes a file of the same size, changed in the same second, for the same.
            Path(cache_from_source(str(origin))).unlink()
    if _folders - {folder} or edited:
        invalidate_caches()
        forget_modules_beside(file)
    _folders.add(folder)
    sys.path[:] = [str(folder), *(entry for entry in sys.path if entry != str(folder))]


def _said(error: BaseException) -> str:
    if isinstance(error, SyntaxError):
        return f"SyntaxError: {error.msg}"
    if isinstance(error, ModuleNotFoundError):
        from digline.targets.roles import install_hint

        return ". ".join(filter(None, [explain(error), install_hint(error.name or "")]))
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
        and "site-packages" not in path.relative_to(file.parent).parts
    ]
    path, line = own[-1] if own else (file, None)
    name = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
    return f"{name}, line {line}" if line else str(name)
