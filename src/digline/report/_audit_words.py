"""The sentences about several targets side by side. All of it is plain text, still to be escaped."""

from digline.analysis import Audit
from digline.analysis._audit import SIGNIFICANT, Contrast
from digline.analysis._scorecard import Calibration
from digline.report._words import percent, plural, with_interval


def contrast(item: Contrast) -> str:
    if item.difference is None:
        return f"{item.first} and {item.second} have no graded question in common."
    points, low, high = (_points(x) for x in (item.difference.value, item.difference.low, item.difference.high))
    if item.decided:
        return f"{item.first} is better than {item.second} by {points} points, {low} to {high}."
    close = f"{item.first} and {item.second} are too close to call with {plural(item.questions, 'question')}"
    if item.difference.low <= 0:
        return f"{close} (a difference of {points} points, {low} to {high})."
    # The interval is approximate and is for this pair alone, so it can exclude 0 where the test does not decide.
    several = ", allowing for the number of pairs" if item.p < SIGNIFICANT else ""
    return f"{close} (a difference of {points} points; p = {item.p_corrected:.2g}{several})."


def _points(share: float) -> str:
    return f"{share * 100:.1f}" if 0 < abs(share) < 0.02 else f"{share * 100:.0f}"


def audit_headline(audit: Audit) -> str:
    """Which model is better, and how sure that is."""
    cards = [card for card in audit.scorecards if card.accuracy]
    if not cards:
        return "Nothing was graded."
    best = max(cards, key=lambda card: card.accuracy.value if card.accuracy else 0)
    scored = f"{best.right:,} of {best.graded:,} right, {with_interval(best.accuracy)}"
    if len(cards) == 1:
        return f"{best.target} got {scored}."
    own = [item for item in audit.contrasts if best.target in (item.first, item.second) and item.difference]
    if len(cards) == 2 and own:
        return contrast(own[0])
    if beaten := next((item for item in own if item.decided and item.second == best.target), None):
        return f"{best.target} has the highest accuracy, but on the questions that both answered, {contrast(beaten)}"
    close = [item for item in own if not item.decided]
    if own and not close:
        return f"{best.target} is better than each of the others, with {scored}."
    rivals = " and ".join(item.second if item.first == best.target else item.first for item in close) or "the others"
    return f"{best.target} leads with {scored}, but it is too close to call against {rivals}."


def coverage(calibration: Calibration) -> str:
    """At 0.9, or at the highest tenth below it that any answer reaches."""
    point = max(
        (item for item in calibration.coverage if item.threshold <= 0.9 and round(item.threshold * 100) % 10 == 0),
        key=lambda item: item.threshold,
    )
    return (
        f"at {point.threshold:g} or more it answers {percent(point.coverage)} and is right on {percent(point.accuracy)}"
    )
