"""Thresholds: when to trust an answer, and when to pass the question on."""

from digline.analysis.trust.thresholds import TargetThreshold, thresholds_of
