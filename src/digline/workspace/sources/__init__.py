"""What can be run: a suite, a pack with its targets, or stored answers. Each is a `Source`."""

from digline.workspace.sources.suite import SuiteSource
