"""Thresholds in the terminal: when to trust each target, temperature scaling, and cascades."""

from collections.abc import Iterator

from rich.console import RenderableType

from digline.analysis import Thresholds
from digline.report import _threshold_words as words
from digline.report._contrast_words import Names, short_names
from digline.report._language import tr
from digline.report._terminal.run import heading, line
from digline.report._terminal.tables import caveat_lines, filled, rest_in_json
from digline.report._words import brief

_MOST_CASCADES = 12


def thresholds_lines(found: Thresholds) -> Iterator[RenderableType]:
    names = short_names([item.target for item in found.targets])
    yield line((tr("{suite}: when to trust each target", suite=brief(found.runs[0].suite)), "bold"))
    for item in found.targets:
        yield line(f"  {words.advice(item, found, names[item.target])}")
    if any(item.threshold is not None for item in found.targets):
        yield line((f"  {words.guarantee(found)}", "dim"))
    if any(item.temperature for item in found.targets):
        yield from heading(tr("Temperature scaling"))
        yield filled(words.temperature_rows(found, names))
        yield line((words.temperature_legend(), "dim"))
    if len(found.targets) > 1:
        yield from heading(tr("Cascades"))
        yield from _cascades(found, names)
    yield from caveat_lines(found.caveats)


def _cascades(found: Thresholds, names: Names) -> Iterator[RenderableType]:
    cascades = words.useful_cascades(found)
    if not cascades:
        yield line("  ", tr("There is none: a cascade needs a threshold for the cheaper of two targets."))
        return
    yield filled(words.cascade_rows(cascades[:_MOST_CASCADES], names))
    yield from rest_in_json(len(cascades), _MOST_CASCADES)
    yield line((" ".join(words.cascade_legend(cascades)), "dim"))
