"""Runs and baselines on disk, under `.digline/<tenant>/`. Not public: `digline.workspace` is the way in."""

from digline.core.values import StoredRun
from digline.store._files import validated, write_atomically
from digline.store._results import Follower
from digline.store._run_files import run_chunks
from digline.store._store import Store

__all__ = ["Follower", "Store", "StoredRun", "run_chunks", "validated", "write_atomically"]
