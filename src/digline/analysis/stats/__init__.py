"""Confidence intervals and significance tests."""

from digline.analysis.stats.breakdown import NO_VALUE, Slice, fields_in, in_order, no_such_field
from digline.analysis.stats.caveats import Caveat
from digline.analysis.stats.intervals import Estimate
from digline.analysis.stats.sentences import Digits, Sentence
