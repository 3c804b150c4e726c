"""The sentences and figures that sections, JSON and JUnit share, in the report's language. All are plain text."""

from digline.report.words.headlines import comparison_headline, run_headline
from digline.report.words.language import chunks_in
from digline.report.words.phrases import brief, few, inert, plural
from digline.report.words.verdicts import shifted
