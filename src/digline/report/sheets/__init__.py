"""Rows to export, a sheet for people to label, and what their labels say of a judge."""

from digline.report.sheets.agreement import Disagreement, Marked, MarkedSheet, TwoReviewers
from digline.report.sheets.export import exported
from digline.report.sheets.label_sheet import item_id, to_sheet
