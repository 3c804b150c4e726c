"""A suite with no Python."""
