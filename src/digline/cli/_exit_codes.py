"""What the command exits with."""

FINE, FAILED, UNJUDGED, REFUSED, INTERRUPTED = 0, 1, 2, 64, 130

BY_STATUS = {"pass": FINE, "fail": FAILED, "error": UNJUDGED}
"""For each answer of `digline.report.status_of`."""
