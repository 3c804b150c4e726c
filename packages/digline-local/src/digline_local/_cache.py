"""Where converted models are kept, and when one is made."""

import hashlib
import re
import shutil
import sys
from pathlib import Path

from digline.core import InputError
from digline_local._checkpoint import CONFIG, INDEX, TOKENIZER
from digline_local._convert import FORMAT, convert
from digline_local._hub import download

REVISION = "revision.txt"

_HUB_NAME = re.compile(r"\w[\w.-]*(?:/\w[\w.-]*)?", re.ASCII)


def converted(name: str) -> Path:
    """The folder of the converted model, which is whole if it exists. Once it does, the hub is never asked."""
    from filelock import FileLock
    from huggingface_hub import constants

    folder = _folder(name)
    if folder is None and not _HUB_NAME.fullmatch(name):
        raise InputError("There is no such folder. Check the path, or name a hub model such as google/flan-t5-base.")
    title = re.sub(r"[^\w.-]", "--", folder.name if folder else name)[:80]
    home = Path(constants.HF_ASSETS_CACHE, "digline", f"{title}-{_digest(str(folder or name))}")
    version = stamp(name)
    ready = home / f"converted-{version}"
    if ready.is_dir():
        return ready

    source = folder or download(name)
    home.mkdir(parents=True, exist_ok=True)
    with FileLock(home / "lock"):
        if ready.is_dir():
            return ready
        print(f"Converting {name} into {home}, once.", file=sys.stderr)
        # Only the lock's holder writes here, so a draft that is found was left by a process that died.
        draft = home / "draft"
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        try:
            convert(source, draft)
            if stamp(name) != version:
                raise InputError("Its folder changed during the conversion. Try again once it is complete.")
            (draft / REVISION).write_text("" if folder else source.name)
            for outdated in home.glob("converted-*"):
                shutil.rmtree(outdated, ignore_errors=True)
            draft.rename(ready)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
    return ready


def stamp(name: str) -> str:
    """Changes when the model's folder does. A hub model stays at the revision that was first converted."""
    folder = _folder(name)
    files = [] if folder is None else [folder / CONFIG, folder / TOKENIZER, folder / INDEX]
    files += [] if folder is None else sorted(folder.glob("*.safetensors"))
    # A copy can keep a file's size and modification time, but not its change time.
    seen = [(file.name, file.stat()) for file in files if file.is_file()]
    return _digest(repr([FORMAT, *((file, now.st_size, now.st_mtime_ns, now.st_ctime_ns) for file, now in seen)]))


def _folder(name: str) -> Path | None:
    try:
        path = Path(name).expanduser()
        return path.resolve() if path.is_dir() else None
    except (OSError, RuntimeError):
        return None


def _digest(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=6).hexdigest()
