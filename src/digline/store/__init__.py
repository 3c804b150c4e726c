"""Runs and baselines on disk, under `.digline/<tenant>/`. Not public."""

__all__: list[str] = []
