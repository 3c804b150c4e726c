"""Running suites and packs, and all that is done with their stored runs. The command line is a client of this."""

from digline.store import StoredRun
from digline.workspace._runs import Runs
from digline.workspace._workspace import Workspace
from digline.workspace.running.checking import Checked
from digline.workspace.sources.suite import SuiteFile

__all__ = ["Checked", "Runs", "StoredRun", "SuiteFile", "Workspace"]
