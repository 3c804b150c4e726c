"""Packs of questions: their scenarios, their layout as a sheet, and predictions that were made for them elsewhere."""

from digline.datasets.packs.cautions import fixed_position, missing_key, unshown_text
