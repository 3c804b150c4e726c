"""What the command exits with."""

FINE, FAILED, UNJUDGED, REFUSED, INTERRUPTED = 0, 1, 2, 64, 130
