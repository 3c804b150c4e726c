"""`digline import` and `generate`, which make files of cases."""

import shlex
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from digline.cli._client import after_side_runs, workspace
from digline.cli._commands.options import Force, Json, taking
from digline.cli._exit_codes import FINE, UNJUDGED
from digline.cli._output import present, say, say_how_to_commit, show_json
from digline.options import SIDE_OPTIONS

_MAP_HELP = (
    "A column or JMESPath for name, question, document, options, accepted, expected, category, language, "
    "state.NAME or metadata.NAME. options=[a,b] lists columns. Repeat it for each field."
)
_LAYOUT_HELP = (
    "mmlu, arc, hellaswag, boolq, pubmedqa, gsm8k, squad, multirc or truthfulqa. It is recognised where it is certain."
)
_PREVIEW_CHARACTERS = 4000


def import_benchmark(
    file: Annotated[Path, Argument(metavar="FILE", help="JSON, JSON Lines, YAML, CSV, TSV, .xlsx or .parquet.")],
    out: Annotated[
        Path | None, Option(metavar="FILE", help="The pack to write, as .jsonl or .json. Without it, only look.")
    ] = None,
    layout: Annotated[str | None, Option(metavar="NAME", help=_LAYOUT_HELP)] = None,
    paths: Annotated[list[str] | None, Option("--map", metavar="FIELD=PATH", help=_MAP_HELP)] = None,
    each: Annotated[
        str | None, Option(metavar="PATH", help="A question for each item of a nested list, such as paragraphs.qas.")
    ] = None,
    grade: Annotated[
        str | None, Option(metavar="HOW", help="number, token_f1 or equals: how an answer is compared with expected.")
    ] = None,
    question: Annotated[str | None, Option(metavar="TEXT", help="One question for every row.")] = None,
    options: Annotated[
        str | None, Option(metavar="distinct|A,B,...", help="The labels that occur, or every row's options in order.")
    ] = None,
    kind: Annotated[str | None, Option("--type", metavar="TYPE", help="choice, yes_no, levels or multi.")] = None,
    index_base: Annotated[
        int | None, Option(metavar="0|1", help="A label is a position that counts from this. It is never guessed.")
    ] = None,
    label_is: Annotated[
        str | None,
        Option(metavar="key|text|mask", help="A label is an option's key, its text, or a 0 or 1 for each option."),
    ] = None,
    columns: Annotated[str | None, Option(metavar="A,B,...", help="The columns of a file with no header.")] = None,
    sheet: Annotated[str | None, Option(metavar="NAME", help="The sheet to read, of a workbook's several.")] = None,
    where: Annotated[
        list[str] | None,
        Option(metavar="CONDITION", help="Only rows that meet FIELD=VALUE, FIELD!=VALUE or a JMESPath."),
    ] = None,
    limit: Annotated[int | None, Option(metavar="N", help="Only the first N such rows.")] = None,
    skip_bad_rows: Annotated[
        bool, Option("--skip-bad-rows", help="Leave out and list the rows that cannot be used.")
    ] = False,
    force: Annotated[bool, Option("--force", help="Replace the pack if it holds something else.")] = False,
    json: Json = False,
) -> None:
    """Make a pack from a benchmark as it is published."""
    from digline.datasets import import_pack

    pack = import_pack(
        file,
        out,
        layout=layout,
        map=_by_field(paths or []),
        each=each,
        grade=grade,
        question=question,
        options=options,
        type=kind,
        index_base=index_base,
        label_is=label_is,
        columns=columns,
        sheet=sheet,
        where=where or (),
        limit=limit,
        skip_bad_rows=skip_bad_rows,
        force=force,
    )
    first, count = pack.cases[0], len(pack.cases)
    if json:
        found = {"cases": count, "layout": pack.layout, "preview": pack.preview, "notes": pack.notes}
        show_json({"status": "imported", "out": str(out) if out else None, **found})
        return
    say(f"The first question, {first.id}, as a model will see it:")
    say("")
    for line in _shortened(pack.preview).split("\n"):
        say(f"  {line}".rstrip())
    say("")
    if first.decision is not None and first.decision.accepted is not None:
        say(f"Accepted, which no model sees: {', '.join(first.decision.accepted) or 'no option'}")
    if first.expected is not None:
        say(f"Expected, which no model sees: {first.expected} (graded by {first.metadata['grade']})")
    for note in pack.notes:
        say(f"Note: {note}")
    questions = "1 question" if count == 1 else f"{count:,} questions"
    in_layout = f" in the {pack.layout} layout" if pack.layout else ""
    if out is None:
        say(f"Found {questions}{in_layout}. Nothing was written: add --out pack.jsonl.")
    else:
        say(f"Wrote {questions}{in_layout} to {out}. Next: digline audit {shlex.quote(str(out))} --target SPEC")


def _by_field(pairs: list[str]) -> dict[str, str]:
    from digline.core import InputError

    paths: dict[str, str] = {}
    for pair in pairs:
        field, _, path = (part.strip() for part in pair.partition("="))
        if not field or not path:
            raise InputError(f"--map is FIELD=PATH, such as accepted=label; got {pair!r}.")
        if field in paths:
            raise InputError(f"--map gives {field} twice. For several columns, write '{field}=[a,b]'.")
        paths[field] = path
    return paths


def _shortened(text: str) -> str:
    """Both ends of a long text, since the question comes after its documents."""
    if len(text) <= _PREVIEW_CHARACTERS:
        return text
    half = _PREVIEW_CHARACTERS // 2
    return f"{text[:half]}\n[{len(text) - 2 * half:,} characters are not printed here]\n{text[-half:]}"


CASES = Path("cases.jsonl")


@taking(SIDE_OPTIONS)
def generate(
    paths: Annotated[
        list[Path], Argument(metavar="PATH...", help="Text, Markdown, HTML, PDF or Word files, or folders of them.")
    ],
    model: Annotated[str, Option(metavar="SPEC", help="The chat model that writes, as PROVIDER:MODEL[@BASE_URL].")],
    count: Annotated[int, Option(metavar="N", help="How many cases to write.")] = 50,
    out: Annotated[Path, Option(metavar="FILE", help="The .jsonl file to write.")] = CASES,
    kind: Annotated[
        list[str] | None,
        Option(
            "--kind",
            metavar="KIND",
            help="plain (the default), two_passages or unanswerable. Repeatable: they share --count.",
        ),
    ] = None,
    with_extension: Annotated[
        bool, Option("--with-extension", help="Name a document returns.pdf in `relevant`, and not returns.")
    ] = False,
    tenant: Annotated[str, Option(metavar="NAME", help="Whose data this is.")] = "default",
    force: Force = False,
    json: Json = False,
    **options: Any,
) -> int:
    """Have a model write test cases from documents."""
    made = workspace().generate(
        *paths,
        model=model,
        count=count,
        out=out,
        kind=kind or "plain",
        with_extension=with_extension,
        tenant=tenant,
        force=force,
        **options,
    )
    present(made, json)
    say_how_to_commit(made.file and out.expanduser(), json)
    if made.file and not any(run.stopped or run.breached for run in made.runs):
        return FINE  # A reply that could not be used is one more dropped question.
    return after_side_runs(made.runs, json) or UNJUDGED
