"""The provider-neutral half of a plugin: the model, the four roles that hold one, and prices."""

from digline.targets._http.target import HttpTarget
from digline.targets._model.model import Model, ModelOptions
from digline.targets._model.pricing import ModelPrice, Pricing, free
from digline.targets._model.wire import Completion, Question, Request
from digline.targets._net.failures import ModelError
from digline.targets._net.secrets import NO_KEY
from digline.targets._roles.decision_target import DecisionTarget
from digline.targets._roles.judges import ClaimCountJudge, JudgeBase, ScoreJudge
from digline.targets._roles.provider_target import ProviderTarget
from digline.targets._roles.registry import Provider
from digline.targets._roles.simulated_user import SimulatedUser
from digline.targets._roles.specs import judge_from_spec, target_from_spec

__all__ = [
    "NO_KEY",
    "ClaimCountJudge",
    "Completion",
    "DecisionTarget",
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
    "judge_from_spec",
    "target_from_spec",
]
