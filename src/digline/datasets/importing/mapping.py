"""A layout applied to a file's rows, which gives the closed questions of a pack."""

from collections.abc import Set
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any
from unicodedata import normalize

from digline.core import InputError
from digline.core.values import as_text, digest, giveaway_key, keys_are_positions
from digline.datasets.formats.records import Entry
from digline.datasets.formats.values import ClassLabel
from digline.datasets.importing import answer_keys
from digline.datasets.importing.layouts import DISTINCT
from digline.datasets.importing.options import Options, distinct, keyed, lettered, options_of
from digline.datasets.importing.scenarios import Scenarios
from digline.datasets.importing.source import has_fields


@dataclass(slots=True)
class Question:
    """A row, with its options and labels read. `labels` is `None` if it has none."""

    row: Entry
    options: Options
    labels: list[Any] | None


class Mapper:
    """Settles what holds for a whole file, and then turns each row into a scenario. A bad row is reported.

    What a question is must not depend on which other rows are imported, so all of them are looked at.

    Attributes:
        shuffles: Whether `scenarios` shuffled the options.
    """

    def __init__(self, made: Scenarios) -> None:
        self.layout, self._paths, self._source, self._made = made.layout, made.paths, made.source, made
        self._type = self.layout.type or "choice"
        try:
            self._shared = None if "options" in self._paths else self._shared_options()
        except InputError:
            raise
        except ValueError as error:
            raise InputError(f"{self._source.file}: the list of options {error}") from None
        self._refuse_masks()
        self.questions = [question for row in self._source.entries if (question := self._question(row))]
        if self.layout.label_is == "mask" and self.layout.type is None:
            has_one_each = all(item.labels is None or len(item.labels) == 1 for item in self.questions)
            self._type = "choice" if has_one_each else "multi"
        self.shuffles = False

    def labelled(self) -> list[answer_keys.Labelled]:
        return [answer_keys.Labelled(label, item.options) for item in self.questions for label in item.labels or ()]

    def scenarios(self, chosen: Set[int]) -> list[Entry]:
        """Those of the `chosen` rows."""
        read: answer_keys.Reader = answer_keys.read_boolean
        if self._type != "yes_no":
            read = answer_keys.choose_reader(self.labelled(), self.layout.index_base, self.layout.label_is)
        self.shuffles = self._position_gives_it_away(read)
        return [self._scenario(question, read) for question in self.questions if question.row.position in chosen]

    def _shared_options(self) -> Options:
        """The options of a file whose rows have none of their own."""
        given = self.layout.options
        if self._type == "yes_no":
            return keyed(("yes", "no"))
        if given and given != DISTINCT:
            return keyed(given)
        is_multi = self._type == "multi"
        found = [
            label
            for row in self._source.entries
            for label in self._made.field(row, "accepted", lambda value: answer_keys.labels_in(value, is_multi)) or ()
        ]
        if self.layout.type is None and not given and answer_keys.are_booleans(found):
            self._type = "yes_no"
            return keyed(("yes", "no"))
        if given or (found and isinstance(found[0], ClassLabel)):
            return distinct(found, are_ordered=self._type == "levels")
        raise InputError(
            f"Nothing gives the options. {has_fields(self._source.fields)} "
            "Add --map options=PATH, --map 'options=[a,b,c]' for several columns, "
            "or --options distinct to use the labels that occur. For open answers, add --map expected=PATH and "
            "--grade. For a well-known benchmark, name its --layout."
        )

    def _refuse_masks(self) -> None:
        """Read as positions, `[0, 1, 1, 0]` would accept the first two options. One row may look so by chance."""
        if "accepted" not in self._paths or self.layout.label_is in ("mask", "text"):
            return
        masks, others = [], 0
        for row in self._source.entries:
            label = self._paths["accepted"](row.value)
            with suppress(ValueError):
                if answer_keys.is_like_a_mask(label, self._shared or self._options(self._paths["options"](row.value))):
                    masks.append(label)
                elif label not in (None, "", []):
                    others += 1
        if len(masks) > others:
            raise InputError(
                f"{self._source.file}: labels such as {as_text(masks[0])[:60]} mark each option as right or wrong. "
                "Add --label-is mask, and leave --index-base out."
            )

    def _question(self, row: Entry) -> Question | None:
        problems = len(self._source.problems)
        options = self._shared or self._made.field(row, "options", self._options)
        found = self._made.field(row, "accepted", lambda value: self._labels(value, options))
        return Question(row, options, found) if len(self._source.problems) == problems else None

    def _options(self, value: Any) -> Options:
        """Columns that are headed by letters keep them, in whatever order they are listed."""
        headings = self._paths["options"].columns
        is_lettered = len(headings) > 1 and all(len(heading) == 1 and heading.isalpha() for heading in headings)
        return lettered(value, [heading.upper() for heading in headings]) if is_lettered else options_of(value)

    def _labels(self, value: Any, options: Options | None) -> list[Any] | None:
        if self.layout.label_is == "mask":
            marked = answer_keys.marked_keys(value, options) if options else None
            if marked == [] and self.layout.type not in (None, "multi"):
                raise ValueError("marks no option as right. Correct it, or use --type multi.")
            return marked
        found = answer_keys.labels_in(value, self._type == "multi", options)
        if len(found) > 1 and self.layout.type is None:
            raise ValueError(
                "lists several labels. Add --type multi if all must be chosen, or --type choice if any will do."
            )
        chooses_nothing = self._type == "multi" and value in ([], "[]")
        return found if found or chooses_nothing else None

    def _scenario(self, question: Question, read: answer_keys.Reader) -> Entry:
        row = question.row
        decision: dict[str, Any] = {} if self._type == "choice" else {"type": self._type}
        decision["instructions"] = self._made.question(row)
        decision["criteria"] = question.options.criteria()
        if state := self._made.group(row, "state."):
            decision["state"] = state
        scenario = self._made.scenario(row, decision)
        accepted = self._source.read(row, ("accepted",), partial(_accepted, read=read), question)
        if accepted is not None:
            decision["accepted"] = accepted
        if self.shuffles and decision["instructions"] and keys_are_positions(decision["criteria"]):
            _shuffle_options(decision, list(question.options.texts))
        metadata = {"metadata": scenario.pop("metadata")} if "metadata" in scenario else {}
        return row._replace(value={**scenario, "decision": decision, **metadata})

    def _position_gives_it_away(self, read: answer_keys.Reader) -> bool:
        """Whether the right option has a fixed place: by the layout, by having its own column, or by the labels."""
        if self._type not in ("choice", "multi") or not {"options", "accepted"} <= self._paths.keys():
            return False
        options, answer = self._paths["options"].fields, self._paths["accepted"]
        is_fixed = not answer.fields or (len(options) > 1 and not set(options).isdisjoint(answer.columns))
        keyed = []
        for question in self.questions:
            with suppress(ValueError):
                keyed.append((question.options.criteria(), _accepted(question, read)))
        return self.layout.shuffles or is_fixed or giveaway_key(keyed) is not None


def _accepted(question: Question, read: answer_keys.Reader) -> list[str] | None:
    """`None` for a row that has no label, or is marked as having none."""
    if question.labels is None:
        return None
    accepted = list(dict.fromkeys(key for label in question.labels for key in read(label, question.options)))
    return accepted if accepted or not question.labels else None


def _shuffle_options(decision: dict[str, Any], keys: list[str]) -> None:
    """Deals the options' texts to the first of `keys`. The question is the seed, so every import gives one order."""
    texts = decision["criteria"]
    plain = {key: normalize("NFKC", text) for key, text in texts.items()}
    seed = digest([normalize("NFKC", decision["instructions"]), sorted(plain.values())])
    order = sorted(texts, key=lambda key: digest([seed, plain[key]]))
    was = dict(zip(keys, order, strict=False))
    decision["criteria"] = {key: texts[old] for key, old in was.items()}
    if "accepted" in decision:
        decision["accepted"] = [key for key, old in was.items() if old in decision["accepted"]]
