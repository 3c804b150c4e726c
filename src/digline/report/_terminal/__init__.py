"""Runs, comparisons and audits in a terminal."""
