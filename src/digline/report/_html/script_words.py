"""The words that the page's script shows. It fills their `{slots}` itself."""

from digline.report._language import tr


def script_words() -> dict[str, str]:
    return {
        "all": tr("All"),
        "showing": tr("Showing {shown} of {total}.", shown="{shown}", total="{total}"),
        "showingMatches": tr(
            "Showing {shown} of {matching} that match, out of {total}.",
            shown="{shown}",
            matching="{matching}",
            total="{total}",
        ),
        "nothing": tr("Nothing matches."),
        "unseen": tr("Not shown: {n} with a failure, an error or a regression.", n="{n}"),
        "filtered": tr("Filtered by {filters}.", filters="{filters}"),
        "filter": tr("{title}: {value}", title="{title}", value="{value}"),
        "search": tr("Search"),
        "sorted": tr("The largest drops come first."),
        "linkedFirst": tr("The linked case, {id}, is shown first.", id="{id}"),
        "noSuchCase": tr("This report has no case {id}.", id="{id}"),
        "link": tr("Link to this case"),
        "picture": tr("A picture in this case"),
        "printedAbove": tr("Printed in full above, in {id}.", id="{id}"),
    }
