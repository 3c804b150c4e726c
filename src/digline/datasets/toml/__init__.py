"""A suite with no Python."""

from digline.datasets.toml.suite import load_toml_suite
