"""The pictures that a file of cases names. They are local files in its folder, and nothing is fetched."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from digline.datasets._formats.values import shown


def picture_paths(names: Iterable[str], folder: Path, report: Callable[[str], None]) -> list[str]:
    """Each picture's absolute path, or its `data:` URL. One that cannot be used is reported and left out."""
    paths = []
    for name in names:
        try:
            paths.append(name if name.startswith("data:") else _path(name.strip(), folder))
        except ValueError as error:
            report(f"names {shown(name)}, {error}")
    return paths


def _path(name: str, folder: Path) -> str:
    """A pack may come from a stranger, and must not be able to send a model any picture on the machine."""
    if "://" in name and not name.startswith("file://"):
        raise ValueError("a URL, and digline fetches none. Save the picture beside this file, and give its path.")
    if "\0" in name:
        raise ValueError("which is not a path. Correct it.")
    folder = Path(os.path.realpath(folder))
    path = Path(os.path.realpath(folder / name.removeprefix("file://")))
    if not path.is_relative_to(folder):
        raise ValueError("which leads outside this file's folder. Copy the picture into that folder, or one below it.")
    if not os.path.isfile(path):
        raise ValueError(f"and there is no such file in {folder}. Check the path.")
    return str(path)
