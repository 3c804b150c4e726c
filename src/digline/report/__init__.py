"""Runs, comparisons and audits as text, JSON, HTML, Markdown and JUnit XML. Not public."""

__all__: list[str] = []
