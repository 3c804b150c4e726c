"""The provider-neutral half of a plugin: the model, the four roles that hold one, and prices."""

from digline.targets._decision_target import DecisionTarget
from digline.targets._failures import ModelError
from digline.targets._judges import ClaimCountJudge, JudgeBase, ScoreJudge
from digline.targets._model import Model, ModelOptions
from digline.targets._pricing import ModelPrice, Pricing, free
from digline.targets._provider_target import ProviderTarget
from digline.targets._registry import Provider
from digline.targets._secrets import NO_KEY
from digline.targets._wire import Completion, Question, Request

__all__ = [
    "NO_KEY",
    "ClaimCountJudge",
    "Completion",
    "DecisionTarget",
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
    "free",
]
