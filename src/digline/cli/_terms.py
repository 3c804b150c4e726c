"""The options that `run`, `audit` and `rejudge` share."""

from typing import NamedTuple


class Terms(NamedTuple):
    concurrency: int
    resume: bool
    cache: bool
    max_cost: float | None
    perimeter: list[str] | None
    compare: bool = False
    false_alarm_rate: float = 0.05
    scheduler: str | None = None
    json: bool = False

    @property
    def hosts(self) -> list[str] | None:
        """`--perimeter a,b` is `--perimeter a --perimeter b`."""
        if not self.perimeter:
            return None
        return [host for hosts in self.perimeter for host in hosts.split(",") if host.strip()]
