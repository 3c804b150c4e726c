"""A file as text, and the limits on what is read."""

from collections.abc import Iterator
from pathlib import Path

from digline.core import InputError

MAX_MIB = 512
MAX_BYTES = MAX_MIB * 2**20
MAX_RECORDS = 1_000_000
MAX_DEPTH = 32
MAX_ALIASED_VALUES = 2_000_000

TOO_DEEP = f"is nested more than {MAX_DEPTH} levels deep. Flatten it."

_OTHER_WORKBOOKS = frozenset({".xlsb", ".xls", ".ods", ".numbers"})
_SAVE_AS_UTF8 = "Save the file as UTF-8 (in Excel, as 'CSV UTF-8')."


def check_file(path: Path, *, is_streamed: bool = False) -> None:
    """Refuses what is missing, too large to hold in memory, or not the data that its name promises."""
    try:
        if not path.exists():
            where = "" if path.is_absolute() else f", which starts from the working directory, {Path.cwd()}"
            raise InputError(f"{path}: there is no such file. Check the path{where}.")
        if not path.is_file():
            what = "a folder, not a file" if path.is_dir() else "not a regular file"
            raise InputError(f"{path}: is {what}. Name the file to read.")
        size = path.stat().st_size
        is_pointer = size < 200 and path.read_bytes().startswith(b"version https://git-lfs")
    except OSError as error:
        raise _unreadable(path, error) from None
    if path.suffix.lower() in _OTHER_WORKBOOKS:
        raise InputError(f"{path}: is a kind of workbook that is not read. Save it as .xlsx, or as 'CSV UTF-8'.")
    if is_pointer:
        raise InputError(
            f"{path}: is a Git LFS pointer, not the data. Run `git lfs pull`, or download the file itself."
        )
    if size > MAX_BYTES and not is_streamed:
        raise InputError(f"{path}: is larger than {MAX_MIB} MiB. Split it into several files.")


def check_unpacked(path: Path, size: int) -> None:
    """Refuses a compressed file that holds too many bytes."""
    if size > MAX_BYTES:
        raise InputError(f"{path}: is larger than {MAX_MIB} MiB when unpacked. Split it into several files.")


def read_text(path: Path, errors: str = "strict") -> str:
    """The text of a UTF-8 file, with every line end as `\\n`."""
    try:
        text = path.read_text(encoding="utf-8-sig", errors=errors)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: is not UTF-8 text. {_SAVE_AS_UTF8}") from None
    except OSError as error:
        raise _unreadable(path, error) from None
    if (at := text.find("\0")) >= 0:
        raise InputError(f"{path}, line {line_of(text, at)}: holds a NUL character. Remove it. {_SAVE_AS_UTF8}")
    if not text or text.isspace():
        raise InputError(f"{path}: is empty. Check that it was saved, or add its content.")
    if text[:200].lstrip().startswith("```"):
        raise InputError(f"{path}: starts with a Markdown code fence. Delete the ``` lines at both ends.")
    return text


def read_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Each line that is not blank, with its number, one at a time. It refuses what `read_text` does."""
    is_first = True
    try:
        with path.open(encoding="utf-8-sig") as file:
            for number, line in enumerate(file, 1):
                if "\0" in line or (is_first and line.lstrip().startswith("```")):
                    read_text(path)  # Which says what is wrong, and where.
                if not line.isspace():
                    is_first = False
                    yield number, line.removesuffix("\n")
    except (UnicodeDecodeError, OSError):
        read_text(path)
        raise
    if is_first:
        read_text(path)


def line_of(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def _unreadable(path: Path, error: OSError) -> InputError:
    return InputError(f"{path}: cannot be read ({error.strerror}). Check the path and its permissions.")
