"""From the user's options and a file's fields to the one layout that is applied."""

from collections.abc import Sequence
from dataclasses import replace

from digline.core import InputError
from digline.core.values import GRADES, did_you_mean
from digline.datasets.formats.names import column_name
from digline.datasets.importing.layouts import DISTINCT, FIELDS, LAYOUTS, Layout
from digline.datasets.importing.paths import FieldPath, unused_fields
from digline.datasets.importing.source import has_fields

SEVERAL_TYPES = (
    "A sheet with several types needs no import: head its columns name, document, question, type, options and "
    "accepted, and give it to `digline check`."
)

_GROUPS = ("state.", "metadata.")
_NEEDED = ("question", "document", "options", "expected")
_FOUND_BY_NAME = (*_NEEDED, "accepted")
_OF_CLOSED_QUESTIONS = {"options", "accepted"}
_SHOWN_TO_A_MODEL = ("question", "document", "state.")


def check_own(own: Layout, layout: str | None) -> None:
    """Refuses options that are unknown or contradict each other, before the file is read."""
    if layout is not None and layout not in LAYOUTS:
        raise InputError(
            f"There is no layout {layout!r}.{did_you_mean(layout, LAYOUTS)} Use one of: {', '.join(LAYOUTS)}."
        )
    if "type" in own.paths:
        raise InputError(f"--map has no field 'type': --type sets it for every row. {SEVERAL_TYPES}")
    for field in own.paths:
        if field not in FIELDS and not (field.startswith(_GROUPS) and field not in _GROUPS):
            raise InputError(
                f"--map has no field {field!r}.{did_you_mean(field, FIELDS)} "
                f"Use one of: {', '.join(FIELDS)}, state.NAME, metadata.NAME."
            )
    rules = {
        "--index-base must be 0 or 1.": own.index_base not in (None, 0, 1),
        "--label-is must be key, text or mask.": own.label_is not in (None, "key", "text", "mask"),
        f"--grade must be one of: {', '.join(GRADES)}.": own.grade not in (None, *GRADES),
        "An expected answer has no options and no labels. Give either --map expected= with --grade, or the options "
        "of a closed question.": is_open(own) and is_closed(own),
        "A mask needs its options in order. Map them, or list them with --options.": own.label_is == "mask"
        and (own.options == DISTINCT or own.type == "yes_no"),
        "--question is blank. Write the question.": own.question is not None and not own.question.strip(),
        "Give --index-base or --label-is, not both.": own.index_base is not None and own.label_is is not None,
        "Give --question or --map question=, not both.": own.question is not None and "question" in own.paths,
        "Give --options or --map options=, not both.": own.options is not None and "options" in own.paths,
        "With --options distinct a label is its own option, not a position. Leave --index-base out, or list the "
        "options in order, as in --options negative,positive.": own.options == DISTINCT and own.index_base is not None,
        "A yes_no question has no options of its own and no positions. Leave those out, or use --type choice.": (
            own.type == "yes_no" and bool(own.options or "options" in own.paths or own.index_base is not None)
        ),
    }
    if broken := [message for message, is_broken in rules.items() if is_broken]:
        raise InputError(*broken)


def is_open(layout: Layout) -> bool:
    return bool(layout.grade or "expected" in layout.paths)


def is_closed(layout: Layout) -> bool:
    how = (layout.options, layout.type, layout.index_base, layout.label_is)
    return any(item is not None for item in how) or not _OF_CLOSED_QUESTIONS.isdisjoint(layout.paths)


def maps_the_answers(own: Layout) -> bool:
    """Whether the user says what the options or the answers are, in which case no layout is assumed."""
    return bool(own.options or {"options", "accepted", "expected"} & own.paths.keys())


def combined(
    name: str | None, base: Layout, own: Layout, fields: Sequence[str], *, is_named: bool
) -> tuple[Layout, dict[str, FieldPath]]:
    """The layout with the user's options over it, and its paths. It `is_named` if the user asked for it.

    Its way of reading labels, but for a mask, is not carried over here, since that depends on what the labels are.
    """
    if name and (is_closed(own) if is_open(base) else is_open(own)):
        kind = "open answers, and no options" if is_open(base) else "closed questions, and no --grade"
        raise InputError(f"The layout {name} has {kind}. To read the file in another way, map its fields yourself.")
    if own.question and "question" in base.paths:
        raise InputError(f"In the layout {name} each row has its own question. Leave --question out.")
    paths = {field: FieldPath(text, fields, f"--map {field}={text}") for field, text in own.paths.items()}
    has_own_options = bool(own.options) or "options" in paths
    for field, text in base.paths.items():
        path = FieldPath(text, fields, f"The layout {name}", may_be_absent=True)
        if is_named and field in _NEEDED and field not in paths and not path.fields:
            advice = f"{has_fields(fields)} Add --map {field}=PATH."
            raise InputError(f"The layout {name} takes its {field} from {text}. {advice}")
        if path.fields and not (field == "options" and has_own_options):
            paths.setdefault(field, path)
    layout = replace(
        own,
        question=own.question or (None if "question" in paths else base.question),
        options=own.options if has_own_options else base.options,
        type=own.type or (None if has_own_options else base.type),
        category_in_name=base.category_in_name,
        grade=own.grade or base.grade,
        shuffles=base.shuffles,
        label_is="mask" if base.label_is == "mask" and own.index_base is None and not own.label_is else own.label_is,
    )
    if name is None:
        _add_columns_named_like_fields(paths, layout, fields)
    _check_complete(layout, paths, fields)
    return layout, paths


def _add_columns_named_like_fields(paths: dict[str, FieldPath], layout: Layout, fields: Sequence[str]) -> None:
    given = {
        "question": layout.question,
        "options": layout.options or layout.type == "yes_no" or is_open(layout),
        "accepted": is_open(layout),
        "expected": not is_open(layout),
    }
    for heading in unused_fields(fields, paths):
        field = column_name(heading)
        if field in _FOUND_BY_NAME and not given.get(field):
            paths.setdefault(field, FieldPath(heading, fields, heading))


def _check_complete(layout: Layout, paths: dict[str, FieldPath], fields: Sequence[str]) -> None:
    if "question" not in paths and not layout.question:
        raise InputError(
            f"Nothing gives the question. {has_fields(fields)} Map them, as in: --map question=PATH "
            "(or --question TEXT --map document=PATH) --map options=PATH (or --options distinct) --map accepted=PATH. "
            "For a well-known benchmark, name its --layout."
        )
    if layout.question and "options" not in paths and not any(field.startswith(_SHOWN_TO_A_MODEL) for field in paths):
        raise InputError(f"Every row would be the same question. Add --map document=PATH. {has_fields(fields)}")
    if "expected" in paths and not layout.grade:
        raise InputError(f"Say how the expected answers are graded: add --grade, with one of {', '.join(GRADES)}.")
    if layout.grade and "expected" not in paths:
        raise InputError(f"--grade has nothing to grade by. Add --map expected=PATH. {has_fields(fields)}")
    if (answer := paths.get("accepted") or paths.get("expected")) is None:
        return
    for field, path in paths.items():
        if field.startswith(_SHOWN_TO_A_MODEL) and set(answer.columns) & set(path.columns):
            raise InputError(
                f"The column {path.fields[-1]!r} is the answer, and would be shown as {field}. Map another."
            )
