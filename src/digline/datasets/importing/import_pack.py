"""`import_pack`: a pack from a benchmark as it is published."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path

from digline.core import Case, InputError
from digline.core.present import input_text
from digline.datasets.cases.decisions import question_type, type_name
from digline.datasets.formats.names import column_name
from digline.datasets.formats.records import Entry, Records, dotted, input_error
from digline.datasets.formats.values import shown, shown_all
from digline.datasets.importing import answer_keys, settings
from digline.datasets.importing.layouts import LAYOUTS, Layout
from digline.datasets.importing.mapping import Mapper
from digline.datasets.importing.options import text_of, whole_number
from digline.datasets.importing.paths import FieldPath, condition, unused_fields
from digline.datasets.importing.scenarios import Scenarios
from digline.datasets.importing.source import Source, read_source, unnest

_SHUFFLED = (
    "The right option's place gave it away, so the options are shuffled, the same way in every import. "
    "Their keys are no longer those of the file."
)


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
    if limit is not None and limit < 1:
        raise InputError(f"--limit must be at least 1, got {limit}.")
    own = Layout(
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
        _check_destination(Path(source), Path(out))
    rows = read_source(Path(source), own, _listed(columns), sheet)
    conditions = [where] if isinstance(where, str) else where
    pack, scenarios = _convert(rows, own, layout, conditions, limit, skip_bad_rows)
    if out is not None:
        _write_pack(scenarios, Path(out), force)
    return pack


def _listed(given: str | Sequence[str] | None) -> tuple[str, ...] | None:
    if isinstance(given, str):
        given = given.split("|" if "|" in given else ",")
    return None if given is None else tuple(str(item).strip() for item in given)


def _type(word: str | None) -> str | None:
    try:
        return None if word is None else question_type(word)
    except ValueError as error:
        raise InputError(f"--type {error}") from None


def _convert(
    source: Source, own: Layout, asked: str | None, where: Sequence[str], limit: int | None, skip_bad_rows: bool
) -> tuple[ImportedPack, list[Entry]]:
    """The pack, and the scenarios to write. Raises one `InputError` that lists every row that cannot be used.

    `own` has the user's mapping, and `asked` is the layout that they named. `import_pack` explains the rest.
    """
    from digline.datasets.packs.scenarios import pack_cases

    if own.each:
        unnest(source, own.each)
    name = asked or (None if settings.maps_the_answers(own) else source.layout)
    base = LAYOUTS[name].form_for(source.fields) if name else Layout()
    if base.each and not base.lacks(source.fields) and not own.each:
        unnest(source, base.each)
    fields = source.fields
    layout, paths = settings.combined(name, base, own, fields, is_named=asked is not None)
    unused = unused_fields(fields, paths)
    source.field_name = lambda location: _field_name(dotted(location), paths)
    conditions = [condition(text, fields) for text in where]
    wanted = [row.position for row in source.entries if all(holds(row.value) for holds in conditions)]
    if not wanted:
        raise InputError(f"{source.file}: no row meets --where {' and '.join(where)}. Check the value.")

    chosen = set(wanted[:limit])
    made, notes = Scenarios(layout, paths, source), []
    if layout.grade:
        scenarios = list(made.open_questions(chosen, layout.grade))
    else:
        if own.type is None:
            _check_no_row_names_a_type(source, chosen, unused)
        mapper = Mapper(made)
        if name is not None and not settings.maps_the_answers(own):
            mapper.layout = _with_the_layouts_labels(layout, base, mapper.labelled(), is_named=asked is not None)
        scenarios = mapper.scenarios(chosen)
        if mapper.shuffles:
            notes.append(_SHUFFLED)
    _drop_problems_elsewhere(source, chosen, limit)

    if source.problems:
        bad = {problem.position for problem in source.problems}
        scenarios = [entry for entry in scenarios if entry.position not in bad]
        error = input_error(source.file, source.problems)
        if not skip_bad_rows or not scenarios or source.is_cut_short:
            raise error
        notes += [f"Rows that were left out as bad: {len(bad):,}.", *error.problems]
    cases = pack_cases(Records(source.file, "question", "name", scenarios), Path())
    notes += _notes(cases, made, unused, name)
    return ImportedPack(cases, name, notes), scenarios


def _check_no_row_names_a_type(source: Source, chosen: set[int], unused: Sequence[str]) -> None:
    """Refuses a column of types, since a `levels` or `multi` question would be imported as a plain choice."""
    rows = [row for row in source.entries if row.position in chosen]
    for heading in unused:
        if column_name(heading) not in ("type", "question_type", "decision_type"):
            continue
        words = {type_name(cell) for row in rows if isinstance(cell := row.value.get(heading), str)}
        if words & {"levels", "multi"}:
            raise InputError(
                f"{source.file}: {shown(heading)} names types of question, and an import has one for every "
                f"row. Give it with --type, and choose the rows with --where. {settings.SEVERAL_TYPES}"
            )


def _field_name(field: str, paths: Mapping[str, FieldPath]) -> str:
    if field not in paths or [column_name(name) for name in paths[field].fields] == [field]:
        return field
    return f"{field} (from {shown_all(paths[field].fields)})"


def _with_the_layouts_labels(
    layout: Layout, base: Layout, rows: Sequence[answer_keys.Labelled], is_named: bool
) -> Layout:
    """A layout's own way of reading labels, unless the user gave another."""
    if layout.index_base is not None or layout.label_is is not None:
        return layout
    if base.index_base is None or not answer_keys.are_numbers(rows):
        return replace(layout, label_is=base.label_is)
    # Anyone's file may have everyday fields such as `choices` and `answer`, and count from 1.
    is_certain = is_named or base.allows is None or any(whole_number(text_of(row.label)) == 0 for row in rows)
    return replace(layout, index_base=base.index_base) if is_certain else layout


def _drop_problems_elsewhere(source: Source, chosen: set[int], limit: int | None) -> None:
    """Forgets the problems of rows that are not imported, except unreadable rows, which might have been chosen."""
    passed_over = {row.position for row in source.entries} - chosen
    end = max(chosen) if limit == len(chosen) else float("inf")
    source.problems = [
        problem
        for problem in dict.fromkeys(source.problems)
        if problem.position not in passed_over and problem.position <= end
    ]


def _notes(cases: Sequence[Case], made: Scenarios, unused: Sequence[str], layout: str | None) -> list[str]:
    notes = []
    ungraded = sum(case.decision is not None and case.decision.accepted is None for case in cases)
    if not {"accepted", "expected"} & made.paths.keys() and layout is None:
        notes.append("No question has an answer, so none will be graded. Name the answers with --map accepted=PATH.")
    elif ungraded:
        notes.append(f"Questions with no label, which will be asked but not graded: {ungraded:,} of {len(cases):,}.")
    if made.repeats:
        notes.append(f"Questions that repeat an earlier one, and are kept under a numbered name: {made.repeats:,}.")
    if unused:
        more = ", and more" if len(unused) > 12 else ""
        notes.append(f"Fields that are not in the pack: {shown_all(unused, 12)}{more}.")
    return notes


def _check_destination(source: Path, out: Path) -> None:
    if out.suffix.lower() not in (".jsonl", ".ndjson", ".json"):
        raise InputError(f"{out}: a pack is written as JSON Lines or JSON. End its name in .jsonl or .json.")
    if out.is_dir():
        raise InputError(f"{out}: is a folder. Name the file to write.")
    if out.exists() and source.exists() and out.samefile(source):
        raise InputError(f"{out}: is the file to import. Write the pack to another.")


def _write_pack(scenarios: Sequence[Entry], out: Path, force: bool) -> None:
    """A reader sees the old file or the whole new one. A file that differs is replaced only by `force`."""
    lines = [json.dumps(entry.value, ensure_ascii=False) for entry in scenarios]
    text = "[\n" + ",\n".join(lines) + "\n]\n" if out.suffix.lower() == ".json" else "\n".join(lines) + "\n"
    content = text.encode(errors="backslashreplace")  # Half a surrogate pair stays a JSON escape.
    partial = out.with_name(f".{out.name}.{os.getpid()}.part")
    try:
        if out.exists() and not force and out.read_bytes() != content:
            raise InputError(f"{out}: exists, with other content. Name another file, or add --force to replace it.")
        out.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.write_bytes(content)
            partial.replace(out)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{out}: cannot be written ({error.strerror}). Check the path and its permissions.") from None
