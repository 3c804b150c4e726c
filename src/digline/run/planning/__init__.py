"""What a run will ask, described and checked before anything is paid for."""

from digline.run.planning.job import Gate, InMemory, Job, Limits, Opener, Place, Progress, log_note, new_id, no_progress
from digline.run.planning.plan import Plan, by_cases
