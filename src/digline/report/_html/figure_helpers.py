"""What the templates of the figures may call, by name."""

from digline.report import _audit_table, _audit_words, _contrast_words, _headlines
from digline.report._html.confusion import option_sets

FIGURE_HELPERS: dict[str, object] = {
    "headlines": _headlines,
    "audit_words": _audit_words,
    "contrast_words": _contrast_words,
    "tables": _audit_table,
    "option_sets": option_sets,
}
