"""Gathering from the store what a report or an export is made of."""

from digline.workspace.reporting.reports import report_on
