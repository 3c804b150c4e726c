"""The counts, differences and names that the sections about several targets share."""

from collections.abc import Mapping, Sequence
from typing import Any

from digline.analysis import Audit, Diff
from digline.report.document import Table, Target, Words
from digline.report.words.language import numeral, tr, tr_n, with_marks

Names = Mapping[str, str]
"""What to call each target, by its full name."""


def best_first(diff: Diff, targets: Sequence[Target]) -> list[Target]:
    """A report's targets in the order of the ranking."""
    return sorted(targets, key=lambda target: diff.ranking.index(target.name))


def is_about_questions(diff: Diff) -> bool:
    """Whether what ranks the targets is their accuracy. Cases are then called questions, and those that pass right."""
    return isinstance(diff, Audit) and len(diff.marks.by_assertion) == 1


def table_of(rows: Sequence[Mapping[str, Words]], **options: Any) -> Table:
    """A table of rows that give their cells by heading. A column that says nothing in any row is left out."""
    nothing = ("–", "0", tr("unknown"))
    headings = [heading for heading in rows[0] if any(row[heading] not in nothing for row in rows)]
    return Table(headings, [[row[heading] for heading in headings] for row in rows], **options)


def counted(number: int, are_questions: bool = True) -> str:
    """Such as `3 questions` or `1 case`."""
    return tr_n("{n} question", "{n} questions", number) if are_questions else tr_n("{n} case", "{n} cases", number)


def part_of(part: float, whole: int) -> str:
    """Such as `17 of 40`. With samples the part need not be whole."""
    shown = numeral(part, ",.0f") if part == int(part) else numeral(part, ",.1f")
    return tr("{part} of {whole}", part=shown, whole=numeral(whole))


def decimal(value: float | None) -> str:
    """A score or a loss."""
    return "–" if value is None else numeral(value, ".3f")


def points(share: float) -> str:
    """A difference of shares in hundredths, with decimals where it is small."""
    share = round(share, 9) + 0.0  # Adding 0.0 makes -0.0 plain.
    if 0 < abs(share) < 0.001:
        return with_marks(f"{share * 100:.3f}".rstrip("0").rstrip("."))
    return numeral(share * 100, ".1f") if 0 < abs(share) < 0.02 else numeral(share * 100, ".0f")


def signed_points(share: float) -> str:
    """`points`, with a plus sign before a gain."""
    return f"+{points(share)}" if share > 1e-9 else points(share)


def joined(names: Sequence[str]) -> str:
    """Such as `a, b and c`."""
    if len(names) < 2:
        return "".join(names)
    return tr("{most} and {last}", most=", ".join(names[:-1]), last=names[-1])
