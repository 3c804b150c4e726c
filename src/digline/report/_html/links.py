"""Links from anywhere on the page to its list of cases."""

from urllib.parse import urlencode

from digline.report._words import inert

UNREADABLE = " "
"""The value of `chosen` for an answer that named no option. No option's key can be blank."""


def cases_link(**filters: str | int | None) -> str:
    """The address's fragment that shows the cases that match every filter. A filter that is `None` is left out.

    Args:
        filters: `status`, `change`, `check`, `severity`, `group`, `accepted` and `chosen` take one of their values.
            `target` is a target's place among the runs, from 0, and limits the others to that target. `pair`, such
            as `"0-2"`, keeps the cases on which two targets disagree, and `"any"` those on which any two do.
            `shuffled="changed"` keeps the answers that changed with the options' order. `q` is a search,
            `sort="drop"` puts the largest drops first, and `case` opens one case.
    """
    given = {name: inert(str(value)) for name, value in filters.items() if value is not None}
    return "#" + (urlencode(given) or "cases")


def series(index: int) -> str:
    """The class that gives the target at this place among the runs its colour."""
    return f"s{index % 12}"
