"""The provider-neutral half of a plugin: the model, the four roles that hold one, and prices."""

from typing import TYPE_CHECKING

from digline.targets.agents.tools import idempotent
from digline.targets.model.completion import Completion, Question, Request
from digline.targets.model.model import Model, ModelOptions
from digline.targets.model.pricing import ModelPrice, Pricing, free
from digline.targets.net.failures import ModelError
from digline.targets.net.hiding import NO_KEY
from digline.targets.net.keys import FoundKey
from digline.targets.roles.decision_target import DecisionTarget
from digline.targets.roles.judges import ClaimCountJudge, JudgeBase, ScoreJudge
from digline.targets.roles.provider_target import ProviderTarget
from digline.targets.roles.registry import Provider
from digline.targets.roles.simulated_user import SimulatedUser
from digline.targets.roles.specs import judge_from_spec, target_from_spec

if TYPE_CHECKING:
    from digline.targets.http.target import HttpTarget
else:

    def __getattr__(name: str) -> type:
        """`HttpTarget` is imported on first use, since a suite that asks only models needs none of it."""
        if name != "HttpTarget":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from digline.targets.http.target import HttpTarget

        return HttpTarget


__all__ = [
    "NO_KEY",
    "ClaimCountJudge",
    "Completion",
    "DecisionTarget",
    "FoundKey",
    "HttpTarget",
    "JudgeBase",
    "Model",
    "ModelError",
    "ModelOptions",
    "ModelPrice",
    "Pricing",
    "Provider",
    "ProviderTarget",
    "Question",
    "Request",
    "ScoreJudge",
    "SimulatedUser",
    "free",
    "idempotent",
    "judge_from_spec",
    "target_from_spec",
]
