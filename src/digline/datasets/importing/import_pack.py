"""`import_pack`: a pack from a benchmark as it is published."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

from digline.core import Case, InputError
from digline.core.present import input_text
from digline.datasets.cases.decisions import question_type


@dataclass(frozen=True)
class ImportedPack:
    """What `import_pack` made.

    Attributes:
        cases: The questions, as `load_pack` reads them from the pack.
        layout: The name of the layout that was asked for or recognised, if any.
        notes: What to know before an audit, such as how many questions have no label.
    """

    cases: Sequence[Case] = field(repr=False)
    layout: str | None
    notes: Sequence[str]

    @property
    def preview(self) -> str:
        """The first question, as a chat model will see it."""
        return input_text(self.cases[0])


def import_pack(
    source: str | PathLike[str],
    out: str | PathLike[str] | None = None,
    *,
    layout: str | None = None,
    map: Mapping[str, str] | None = None,
    each: str | None = None,
    grade: str | None = None,
    question: str | None = None,
    options: str | Sequence[str] | None = None,
    type: str | None = None,
    index_base: int | None = None,
    label_is: str | None = None,
    columns: str | Sequence[str] | None = None,
    sheet: str | None = None,
    where: str | Sequence[str] = (),
    limit: int | None = None,
    skip_bad_rows: bool = False,
    force: bool = False,
) -> ImportedPack:
    """Makes a pack from a benchmark. The arguments are the options of `digline import`.

    Args:
        source: A JSON, JSON Lines, YAML, CSV, TSV, Excel or Parquet file.
        out: The `.jsonl` or `.json` file to write. Without it, nothing is written.
        layout: `mmlu`, `arc`, `hellaswag`, `boolq`, `pubmedqa`, `gsm8k`, `squad`, `multirc` or `truthfulqa`.
            It is recognised where the fields leave no doubt.
        map: A column or JMESPath for any of `name`, `question`, `document`, `options`, `accepted`, `expected`,
            `category`, `language`, `state.NAME` and `metadata.NAME`. `[a,b]` lists columns.
        each: A nested list, such as `paragraphs.qas`, each of whose items is a question.
        grade: `number`, `token_f1` or `equals`: how an open answer is compared with `expected`.
        question: One question for every row.
        options: The options of every row, in order, or `"distinct"` for the labels that occur.
        type: `choice`, `yes_no`, `levels` or `multi`. By default `choice`, or `yes_no` for boolean labels.
        index_base: 0 or 1: a label is a position that counts from this. It is never guessed.
        label_is: `key` or `text`, for labels that could be an option's key or its text. `mask` for a 0 or a
            1 for each option.
        columns: The names of the columns, for a sheet that has no header.
        sheet: The sheet to read, in a workbook that has several.
        where: Conditions that a row must meet: `FIELD=VALUE`, `FIELD!=VALUE` or a JMESPath.
        limit: Take only the first rows that meet them, this many.
        skip_bad_rows: Leave out the rows that cannot be used and list them in `notes`, instead of stopping.
        force: Replace `out` if it holds something else.

    Raises:
        InputError: An option or a row cannot be used, or reading the labels would take a guess.
    """
    from digline.datasets.importing import conversion, layouts, settings
    from digline.datasets.importing.source import read_source

    if limit is not None and limit < 1:
        raise InputError(f"--limit must be at least 1, got {limit}.")
    own = layouts.Layout(
        paths=dict(map or {}),
        question=question,
        options=_listed(options),
        type=_type(type),
        index_base=index_base,
        label_is=label_is,
        each=each,
        grade=grade,
    )
    layout = layout.lower() if layout else None
    settings.check_own(own, layout)
    if out is not None:
        conversion.check_destination(Path(source), Path(out))
    rows = read_source(Path(source), own, _listed(columns), sheet)
    converted = conversion.convert(
        rows, own, layout, [where] if isinstance(where, str) else where, limit, skip_bad_rows
    )
    if out is not None:
        conversion.write_pack(converted.scenarios, Path(out), force)
    return ImportedPack(converted.cases, converted.layout, converted.notes)


def _listed(given: str | Sequence[str] | None) -> tuple[str, ...] | None:
    if isinstance(given, str):
        given = given.split("|" if "|" in given else ",")
    return None if given is None else tuple(str(item).strip() for item in given)


def _type(word: str | None) -> str | None:
    try:
        return None if word is None else question_type(word)
    except ValueError as error:
        raise InputError(f"--type {error}") from None
