"""Intervals and tests: comparing runs, scoring audits, and checking a judge against people."""

from digline.analysis._agreement import Agreement, agreement
from digline.analysis._audit import Audit, audit
from digline.analysis._compare import Comparison, compare
from digline.analysis._diff import Diff, diff
from digline.analysis._safe_threshold import safe_threshold
from digline.analysis._thresholds import Thresholds, thresholds

__all__ = [
    "Agreement",
    "Audit",
    "Comparison",
    "Diff",
    "Thresholds",
    "agreement",
    "audit",
    "compare",
    "diff",
    "safe_threshold",
    "thresholds",
]
