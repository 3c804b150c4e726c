"""Asking and grading a run's cases."""

from digline.run.driving.driver import as_stored
