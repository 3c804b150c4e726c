"""digline's four roles on a T5 model that runs in this process, with no key and no server."""

from digline_local._roles import LocalClaimJudge, LocalDecisionTarget, LocalJudge, LocalTarget

__all__ = ["LocalClaimJudge", "LocalDecisionTarget", "LocalJudge", "LocalTarget"]
