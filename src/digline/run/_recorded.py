"""The target that answers from a log."""

from digline.core import Case, InputError, Response


def recorded(case: Case) -> Response:
    """The target that gives back each case's logged reply, with no call and nothing on the bill.

    Args:
        case: One that has `recorded`, as those from `digline.datasets.load_conversations` do.
    """
    if case.recorded is None:
        raise InputError("The case has no recorded reply. Load it with load_conversations, or use a live target.")
    return case.recorded
