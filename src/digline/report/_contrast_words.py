"""The sentences about one target against another. All of it is plain text, still to be escaped."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from digline.analysis._contrasts import Contrast
from digline.report._words import plural, without_urls

GRID_LEGEND = (
    "The row's lead over the column, in points. * marks one that is more than chance, corrected for the pairs."
)


def contrast(item: Contrast, noun: str = "question") -> str:
    """Which of two is better and by how much, or why that cannot be said. `noun` is what a case is called."""
    if item.difference is None:
        return f"{item.first} and {item.second} have no graded {noun} in common."
    gap = item.difference
    size, low, high = (_amount(item, value) for value in (gap.value, gap.low, gap.high))
    size += " points" if item.measure == "pass_rate" else " in score"
    if item.decided:
        return f"{item.first} is better than {item.second} by {size}, {low} to {high}.{_errors(item, noun)}"
    if gap.value < -1e-9:
        return (
            f"{item.first} and {item.second} cannot be told apart fairly: {item.second} is ahead on the "
            f"{plural(item.questions, noun)} graded for both, and behind once its {plural(item.errors[1], 'error')} "
            "earn nothing."
        )
    # The interval is approximate and is for this pair alone, so it can exclude 0 where the test does not decide.
    doubt = f", {low} to {high}" if gap.low <= 0 else f"; {p_value(item)}"
    said = f"{item.first} and {item.second} are too close to call with {plural(item.questions, noun)}"
    said += f" (a difference of {size}{doubt}).{_errors(item, noun)}"
    if item.questions_needed:
        said += f" A difference of this size would take about {plural(item.questions_needed, noun)} to settle."
    return said


def p_value(item: Contrast) -> str:
    """The p-value that decides, named as corrected wherever the correction changed it."""
    if item.p_corrected > item.p:
        return f"corrected p = {item.p_corrected:.2g}, allowing for the number of pairs"
    return f"p = {item.p_corrected:.2g}"


def _errors(item: Contrast, noun: str) -> str:
    counts = [
        f"{plural(number, noun)} where {name} had an error"
        for name, number in zip((item.first, item.second), item.errors, strict=True)
        if number
    ]
    return f" That leaves out {' and '.join(counts)}." if counts else ""


def _amount(item: Contrast, value: float) -> str:
    if item.measure == "pass_rate":
        return points(value)
    return f"{value:.3f}" if 0 < abs(value) < 0.02 else f"{value + 0.0:.2f}"


def points(share: float) -> str:
    return f"{share * 100:.1f}" if 0 < abs(share) < 0.02 else f"{share * 100 + 0.0:.0f}"


def contrast_json(item: Contrast, noun: str = "question") -> dict[str, Any]:
    return asdict(item) | {"decided": item.decided, "summary": contrast(item, noun)}


def short_names(targets: Sequence[str]) -> Sequence[str]:
    """Models without their provider, owner and address, as far as that leaves each a name of its own."""
    plain = without_urls(targets)
    if any("@http" in target for target in plain):
        return plain
    models = [target.partition(":")[2] or target for target in plain]
    for names in ([model.rpartition("/")[2] or model for model in models], models):
        if len(set(names)) == len(names):
            return names
    return plain


def pair_grid(targets: Sequence[str], contrasts: Sequence[Contrast]) -> Iterator[list[str]]:
    """Each target's lead over each of the others on one assertion, as `GRID_LEGEND` explains."""
    cells = {}
    for item in contrasts:
        if item.difference is not None:
            star = "*" if item.decided else ""
            for pair, sign in (((item.first, item.second), 1), ((item.second, item.first), -1)):
                lead = sign * item.difference.value
                cells[pair] = f"{'+' if lead > 0 else ''}{points(lead)}{star}"
    for row in targets:
        yield [cells.get((row, column), "·" if row == column else "–") for column in targets]


def listed(names: Sequence[str]) -> str:
    """Such as `a, b and c`."""
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else "".join(names)
