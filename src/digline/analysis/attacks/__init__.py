"""The kinds of attack, and how often each succeeded in a run."""

from digline.analysis.attacks.findings import KINDS, SUITE_ENDING, TWINS, Count, findings_of, is_attack
