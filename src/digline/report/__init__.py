"""Runs, comparisons, audits and the rest as terminal text, JSON, HTML, Markdown and JUnit XML."""

from digline.analysis.gate import status_of
from digline.report.formats import to_html, to_json, to_junit, to_markdown, to_terminal
from digline.report.words import inert as printable

__all__ = ["printable", "status_of", "to_html", "to_json", "to_junit", "to_markdown", "to_terminal"]
