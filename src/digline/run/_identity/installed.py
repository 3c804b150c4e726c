"""Packages under site-packages. The user's application may be one, so each is known by its files."""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from hashlib import sha256
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

_FOLDERS = ("site-packages", "dist-packages")
_PYTEST = ("pytest", "_pytest", "pluggy")
"""Every `assert` in a test file leads to these, and from them to the whole session."""
_IMPORT = re.compile(rb"^[ \t]*(?:from[ \t]+(\w+)[\w.]*[ \t]+import|import[ \t]+([\w., \t]+))", re.MULTILINE)
_READ_AT_MOST = 4 * 2**20
"""A longer file, such as a native library or a model's weights, is known by its start and its size."""


class Package:
    """A top-level package's folder, or a top-level module's file."""

    __slots__ = ("__path",)

    def __init__(self, path: Path) -> None:
        self.__path = path

    def parts(self) -> Iterator[Any]:
        """A digest of its files and, for an application, the packages that it imports."""
        files = list(_files(str(self.__path)))
        start = len(str(self.__path.parent))
        listing = sorted(f"{file[start:].replace(os.sep, '/')} {_digest(file)}" for file in files)
        yield sha256(ascii(listing).encode()).hexdigest()
        if not _is_from_an_index(self.__path):
            yield from packages_named(name for file in files if file.endswith(".py") for name in _imports(file))


@cache
def package_at(file: str | None) -> Package | None:
    """The installed package that holds `file`. digline and pytest only run the user's code, so they are none."""
    steps = Path(file or "").parts
    depth = max((depth for depth, step in enumerate(steps[:-1]) if step in _FOLDERS), default=None)
    if depth is None or steps[depth + 1].partition("_")[0] == "digline" or steps[depth + 1] in _PYTEST:
        return None
    return _package(Path(*steps[: depth + 2]))


@cache
def _package(path: Path) -> Package:
    """One object for each package, so that it is walked once."""
    return Package(path)


def packages_named(modules: Iterable[str]) -> list[Package]:
    """The installed packages among these top-level names. None of them is imported."""
    specs = (PathFinder.find_spec(name) for name in sorted(set(modules) - sys.stdlib_module_names - {""}))
    places = (spec.origin or next(iter(spec.submodule_search_locations or ()), None) for spec in specs if spec)
    return [package for package in map(package_at, places) if package]


def _files(path: str) -> Iterator[str]:
    if os.path.isfile(path):
        yield path
    for folder, folders, names in os.walk(path):
        folders[:] = [name for name in folders if name != "__pycache__"]
        yield from (os.path.join(folder, name) for name in names if not name.endswith(".log"))


def _digest(file: str) -> str:
    try:
        if not os.path.isfile(file):
            return "not a file"
        status = os.stat(file)
        return _read(file, status.st_size, status.st_ctime_ns, status.st_mtime_ns)
    except OSError:
        return "unreadable"


@lru_cache(maxsize=2**16)
def _read(file: str, size: int, *changed_at: int) -> str:
    with open(file, "rb") as stream:
        return f"{size} {sha256(stream.read(min(size, _READ_AT_MOST))).hexdigest()}"


def _imports(file: str) -> Iterator[str]:
    for source, listed in _IMPORT.findall(Path(file).read_bytes()):
        yield from re.findall(r"(?:^|,)\s*(\w+)", (source or listed).decode())


@cache
def _is_from_an_index(path: Path) -> bool:
    """A library comes from an index, and following its imports would read most of what is installed. An application
    is usually copied there, or installed from a folder, a wheel or a repository."""
    listed = re.compile(rf"^{re.escape(path.name.removesuffix('.py'))}(?:/|\.py,|$)".encode(), re.MULTILINE)
    lists = [*path.parent.glob("*.dist-info/RECORD"), *path.parent.glob("*.egg-info/top_level.txt")]
    lists.sort(key=lambda file: path.stem.lower() not in file.parent.name.lower())
    found = next((file for file in lists if listed.search(file.read_bytes())), None)
    return found is not None and not found.with_name("direct_url.json").exists()
