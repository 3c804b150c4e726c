"""What is read from side runs: which answers a judge prefers, why cases failed, and what guidelines gain."""

from digline.analysis.findings.alignment import Alignment, is_held_out, measured
from digline.analysis.findings.causes import Causes, causes_as_assigned, causes_by_wording
from digline.analysis.findings.generated import Generated
from digline.analysis.findings.preference import Preference, outcome_of, preference_of

WRITING = "writing"
"""The name of the one check of a side run in which a model writes, and judges nothing."""
