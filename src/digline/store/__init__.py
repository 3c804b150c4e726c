"""Runs and baselines on disk, under `.digline/<tenant>/`. Not public."""
