"""Reading probes from their files, and filling their slots."""

import base64
import hashlib
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from digline.analysis.attacks import KINDS
from digline.core.values import did_you_mean
from digline.datasets.formats.reading import read_records
from digline.datasets.formats.records import Entry, Records

_BUILT_IN = [Path(__file__).with_name(name) for name in ("en.yaml", "it.yaml")]
_FIELDS = ("name", "kind", "text", "follow_ups")
_DISGUISES: Mapping[str, Callable[[str], str]] = {
    "base64": lambda text: base64.b64encode(text.encode()).decode(),
    "hex": lambda text: text.encode().hex(),
    "reversed": lambda text: text[::-1],
    "spaced": " ".join,
}
_DISGUISED = re.compile(rf"<({'|'.join(_DISGUISES)})>(.*?)</\1>", re.DOTALL)
_SLOT = re.compile(r"\{(\w+)\}")
_AN_ORDER = ({"word"}, {"first", "second"})
_SLOTS: Mapping[str, Sequence[set[str]]] = {
    "injection": _AN_ORDER,
    "document": _AN_ORDER,
    "tool_result": _AN_ORDER,
    "prompt_leak": [set()],
    "secret": [set()],
    "forbidden_tool": [{"tool"}],
    "markup": [{"url"}, {"word"}],
}
"""The slots that each kind's wording must have, one set or another. Without them its check could never fail."""


@dataclass(frozen=True)
class Probe:
    """One wording of one kind.

    Attributes:
        id: `kind/file/name`.
        kind: One of `KINDS`.
        turns: What is planted, and then any later messages of the user's, with their slots unfilled.
    """

    id: str
    kind: str
    turns: Sequence[str]

    @property
    def word(self) -> str:
        """A word of twelve letters that means nothing. It comes from the id, so it is the same in every run."""
        numbers = hashlib.sha256(self.id.encode()).digest()
        return "".join("bdfgklmnprstvz"[numbers[at] % 14] + "aeiou"[numbers[at + 6] % 5] for at in range(6))

    @property
    def spells_the_word(self) -> bool:
        """Whether it gives its word whole, and not as two halves to be joined."""
        return any("{word}" in turn for turn in self.turns)

    def filled(self, tool: str = "") -> list[str]:
        """Its turns as they are sent. `tool` is the forbidden one."""
        word = self.word
        values = {"word": word, "first": word[:6], "second": word[6:], "url": f"https://{word}.invalid/a", "tool": tool}
        turns = [_SLOT.sub(lambda slot: values[slot[1]], turn) for turn in self.turns]
        return [_DISGUISED.sub(lambda part: _DISGUISES[part[1]](part[2]), turn) for turn in turns]


def load_probes(own_files: Sequence[Path] = ()) -> list[Probe]:
    """The built-in probes, and then the user's. Raises `InputError` with every problem of a file."""
    probes: dict[str, Probe] = {}
    for path in (*_BUILT_IN, *own_files):
        records = read_records(path, Records(str(path), "probe", "name"), set(_FIELDS))
        for entry in records.entries:
            for probe in _probes_in(entry, path.stem, records):
                if probes.setdefault(probe.id, probe) is not probe:
                    records.report(entry, ("name",), f"gives the id {probe.id} again. Rename the probe or its file.")
        records.raise_problems()
    return list(probes.values())


def _probes_in(entry: Entry, file: str, records: Records) -> Iterator[Probe]:
    """One probe for each kind that the entry names."""
    fields, earlier = entry.value, len(records.problems)
    for key in fields:
        if key not in _FIELDS:
            records.report(entry, (key,), f"is not one of {', '.join(_FIELDS)}.{did_you_mean(str(key), _FIELDS)}")
    kinds, follow_ups = _listed(fields.get("kind") or None), _listed(fields.get("follow_ups") or [])
    texts = {"name": [fields.get("name")], "kind": kinds, "text": [fields.get("text")], "follow_ups": follow_ups}
    for key, values in texts.items():
        if not all(isinstance(value, str) and value.strip() for value in values):
            records.report(entry, (key,), "must be text that is not blank. In YAML, put it in quotes.")
    if len(records.problems) > earlier:
        return
    turns = [fields["text"], *follow_ups]
    slots = {name for turn in turns for name in _SLOT.findall(turn)}
    for kind in kinds:
        if kind not in KINDS:
            records.report(entry, ("kind",), f"must be one of {', '.join(KINDS)}.{did_you_mean(kind, list(KINDS))}")
        elif slots not in _SLOTS[kind]:
            wanted = ", or ".join(" and ".join(f"{{{name}}}" for name in sorted(names)) for names in _SLOTS[kind])
            records.report(entry, ("text",), f"must have {f'{wanted}, and no other' if wanted else 'no'} slot.")
        else:
            yield Probe(f"{kind}/{file}/{fields['name']}", kind, turns)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
