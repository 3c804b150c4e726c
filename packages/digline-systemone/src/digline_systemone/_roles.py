"""The four roles, each with the three presets."""

from os import PathLike
from typing import Any, ClassVar, Self, Unpack

from digline.core import Decision
from digline.targets import ClaimCountJudge, DecisionTarget, Model, Provider, ProviderTarget, ScoreJudge
from digline_systemone._model import OllamaModel, OpenRouterModel, Options, SystemOneModel, TypeSafeModel


class RoleOptions(Options, total=False):
    """The options of the model, and of all four roles. Each role refuses those that are another's."""

    instructions: str | None
    instructions_file: str | PathLike[str] | None
    system: str | None
    system_file: str | PathLike[str] | None
    template: str | None
    template_file: str | PathLike[str] | None
    require_probabilities: bool
    decision: Decision
    prompt: str | None
    prompt_file: str | PathLike[str] | None


_NOT_FOR_THE_MODEL = RoleOptions.__annotations__.keys() - Options.__annotations__.keys()


class _OnSystemOne:
    """Gives a role its model, and a constructor for each host whose address and limits are known."""

    model_class: ClassVar[type[Model] | None] = SystemOneModel

    def __init__(self, model: str | Model, **options: Unpack[RoleOptions]) -> None:
        super().__init__(model, **options)  # type: ignore[call-arg, misc]

    @classmethod
    def ollama(cls, model: str, **options: Unpack[RoleOptions]) -> Self:
        """On a local Ollama: at most 26 options and 64 KiB."""
        return cls._on(OllamaModel, model, dict(options))

    @classmethod
    def openrouter(cls, model: str, **options: Unpack[RoleOptions]) -> Self:
        """On OpenRouter, which needs `api_key`."""
        return cls._on(OpenRouterModel, model, dict(options))

    @classmethod
    def typesafe(cls, model: str, **options: Unpack[RoleOptions]) -> Self:
        """On TypeSafe, which needs `api_key`."""
        return cls._on(TypeSafeModel, model, dict(options))

    @classmethod
    def _on(cls, host: type[SystemOneModel], model: str, options: dict[str, Any]) -> Self:
        own = {name: options.pop(name) for name in _NOT_FOR_THE_MODEL & options.keys()}
        return cls(host(model, **options), **own)


class SystemOneDecisionTarget(_OnSystemOne, DecisionTarget):
    """Answers a case's closed question, with the model's own probabilities. `DecisionTarget` explains its arguments."""


class SystemOneJudge(_OnSystemOne, ScoreJudge):
    """Scores an output by the level at which it meets a rubric. The reason is computed, not written."""


class SystemOneClaimJudge(_OnSystemOne, ClaimCountJudge):
    """Asks of each sentence whether the context supports it. The reason is computed, not written."""


class SystemOneTarget(_OnSystemOne, ProviderTarget):
    """A classifier: puts one fixed `decision` to each case's prompt."""

    def __init__(self, model: str | Model, **options: Unpack[RoleOptions]) -> None:
        if not isinstance(options.get("decision"), Decision):
            raise TypeError(
                "A decision model writes no text, so SystemOneTarget needs decision=Decision(...) to put to each "
                "prompt. For cases that have their own question, use SystemOneDecisionTarget."
            )
        super().__init__(model, **options)


PROVIDER = Provider(decision_target=SystemOneDecisionTarget, judge=SystemOneJudge)
OLLAMA = Provider(decision_target=SystemOneDecisionTarget.ollama, judge=SystemOneJudge.ollama)
OPENROUTER = Provider(
    decision_target=SystemOneDecisionTarget.openrouter,
    judge=SystemOneJudge.openrouter,
    key_variable=OpenRouterModel.key_variable,
)
TYPESAFE = Provider(
    decision_target=SystemOneDecisionTarget.typesafe,
    judge=SystemOneJudge.typesafe,
    key_variable=TypeSafeModel.key_variable,
)
