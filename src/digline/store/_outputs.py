"""Files that commands write for the user. None replaces another kind of file, and git ignores those with payload."""

import re
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from hashlib import file_digest
from os import PathLike
from pathlib import Path

from digline.core import InputError
from digline.core.values import digest
from digline.store._files import write_atomically
from digline.store._layout import Layout

_FOLDER = ".written"


class Outputs:
    """Writes them, and keeps a receipt for each: what it was written for, and a fingerprint of its content."""

    def __init__(self, layout: Layout) -> None:
        self._layout, self._root = layout, layout.home.parent

    def prepare(
        self, out: str | PathLike[str], purpose: str, *, force: bool = False, holds_payload: bool = True
    ) -> None:
        """Raise `InputError` if `write` would, before its content is paid for. The arguments are the same."""
        path = self._root / out
        if not force and path.is_file() and path.stat().st_size and not self._has_receipt(path, purpose):
            raise InputError(
                f"{path} exists, and is not an unchanged {purpose} that digline wrote. "
                "Choose another --out, or add --force to replace it."
            )
        if holds_payload and (path.is_file() or not path.exists()):
            path.parent.mkdir(parents=True, exist_ok=True)
            _keep_out_of_git(path.parent.resolve() / path.name, self._root)

    def write(
        self,
        out: str | PathLike[str],
        chunks: Iterable[str | bytes],
        purpose: str,
        *,
        force: bool = False,
        holds_payload: bool = True,
    ) -> Path:
        """Write a file for the user, and give its path. Raises `InputError` if that would destroy another.

        Args:
            out: Where to write it.
            chunks: Its content. Text is written as UTF-8.
            purpose: Such as `report`. It replaces only a file that was written for the same, and is unchanged.
            force: Replace whatever is there.
            holds_payload: Keep other users and git from it.
        """
        self.prepare(out, purpose, force=force, holds_payload=holds_payload)
        path = self._root / out
        encoded = (chunk.encode(errors="replace") if isinstance(chunk, str) else chunk for chunk in chunks)
        write_atomically(path, encoded, private=holds_payload)
        with suppress(OSError):  # The file is there even without a receipt. Replacing it will then need --force.
            if path.is_file():
                self._layout.private_folder("", _FOLDER)
                write_atomically(self._receipt(path), [_described(path, purpose)])
        return path

    def _has_receipt(self, path: Path, purpose: str) -> bool:
        with suppress(OSError):
            return self._receipt(path).read_bytes() == _described(path, purpose)
        return False

    def _receipt(self, path: Path) -> Path:
        """A receipt is named by the file's path within the project, so that the project can be moved."""
        return self._layout.home / _FOLDER / digest(str(self._layout.relative(path)))


def _described(path: Path, purpose: str) -> bytes:
    with path.open("rb") as file:
        return f"{purpose} {file_digest(file, 'sha256').hexdigest()}\n".encode()


def _keep_out_of_git(file: Path, project: Path) -> None:
    """Make git ignore a file that is about to be written. Raises `InputError` if git tracks it already.

    In a repository it is listed in `info/exclude`, so that no tracked file changes. In a `project` folder that is not
    a repository yet, it is listed in the folder's `.gitignore`.
    """
    folder = file.parent
    if found := _git(folder, "rev-parse", "--git-path", "info/exclude", "--show-prefix"):
        if _git(folder, "--literal-pathspecs", "ls-files", "--", file.name):
            raise InputError(
                f"git tracks {file}, so the inputs and outputs written there would go into the next commit. "
                "Choose another --out, or untrack it with `git rm --cached`."
            )
        rules, prefix = found.split("\n")[:2]
        _ignore(folder / rules, prefix, file.name)
    elif file.is_relative_to(project):
        _ignore(project / ".gitignore", "".join(f"{part}/" for part in folder.relative_to(project).parts), file.name)


def _git(folder: Path, *arguments: str) -> str:
    """What git prints. Empty if it fails, or is not installed."""
    with suppress(OSError, subprocess.SubprocessError):
        command = ["git", *arguments]
        said = subprocess.run(
            command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, timeout=10, check=True
        )
        return said.stdout.decode(errors="surrogateescape")
    return ""


def _ignore(rules: Path, prefix: str, name: str) -> None:
    """List a file, and the draft of it that a killed process would leave, in a file of git's patterns."""
    prefix, name = (re.sub(r"[\\*?\[ ]", r"\\\g<0>", text).replace("\n", "?") for text in (prefix, name))
    lines = f"/{prefix}{name}\n/{prefix}.{name}.*.part\n".encode(errors="surrogateescape")
    if not rules.exists() or lines not in rules.read_bytes():
        rules.parent.mkdir(exist_ok=True)
        with rules.open("ab") as opened:
            opened.write(b"\n# Written by digline: it holds inputs and outputs.\n" + lines)
