"""Watching, and blocking, every connection that the process makes during a run."""

from digline.calls._watch.events import Purpose
from digline.calls._watch.record import merged
from digline.calls._watch.watch import Watch, own_need

__all__ = ["Purpose", "Watch", "merged", "own_need"]
