"""What every page of the viewer has around its content."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from urllib.parse import urlencode

from digline.core import Run
from digline.core.values import StoredRun
from digline.report.render.html.nodes import Child, el, markup
from digline.report.render.html.page import STYLES, page
from digline.report.words.language import current, tr


@dataclass(frozen=True)
class Address:
    """Gives the address of one of the server's routes, with its `token`. A parameter that is `None` is left out."""

    token: str

    def __call__(self, route: str, /, **query: str | int | Sequence[str] | None) -> str:
        given = {name: value for name, value in query.items() if value is not None}
        return f"/{route}?{urlencode({'token': self.token, **given}, doseq=True)}"


def reference(run: Run | StoredRun) -> str:
    """What an address calls a run."""
    return f"{run.tenant}/{run.id}"


def framed(title: str, address: Address, content: Iterable[Child], *tabs: Child, **data: str | None) -> str:
    """A whole page.

    Args:
        title: The window's title.
        address: Makes its links.
        content: What it holds.
        tabs: Links for the bar at its top.
        data: Addresses for its script. The page at `refresh` replaces this one again and again, and that at `whole`
            once. `cases` gives the list of cases.
    """
    bar = el("nav.bar", el("a.home", "digline", href=address("")), *tabs)
    notice = el("footer.muted", current().notice)
    main = el("main", *content, notice, **{f"data_{name}": value for name, value in data.items()})
    stopped = tr("The viewer has stopped. Start it again, and open its new address.")
    body = markup(el("div id=page", bar, el("p.caution id=lost role=alert hidden=", stopped), main))
    return "".join(page(title, (*STYLES, "viewer.css", "words.js", "viewer.js"), [body], may_connect=True))


def message_page(problems: Iterable[str], address: Address) -> str:
    """Why something cannot be shown."""
    lines = (el("p", problem) for problem in problems)
    back = el("p", el("a", tr("Go to all runs"), href=address("")))
    return framed("digline", address, [el("div.answer.error", el("h1", tr("This cannot be shown")), *lines, back)])
