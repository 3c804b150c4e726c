"""The four roles."""

from typing import Any, ClassVar

from digline.targets import ClaimCountJudge, DecisionTarget, Model, ModelOptions, Provider, ProviderTarget, ScoreJudge
from digline_openai._model import Api, ChatModel


class _OnOpenAI:
    """Gives a role its model, and the argument `api`."""

    model_class: ClassVar[type[Model] | None] = ChatModel

    def __init__(self, model: str | Model, *, api: Api = "chat", **options: Any) -> None:
        given = options if api == "chat" else {**options, "api": api}
        super().__init__(model, **given)  # type: ignore[call-arg]


class OpenAITarget(_OnOpenAI, ProviderTarget):
    """Fills a prompt from each case and returns the chat model's text.

    Args:
        model: The model's name. On Azure, the deployment's.
        api: `"chat"` for chat completions, which every compatible server has, or `"responses"` for the Responses API,
            which some of OpenAI's models need in order to reason and use tools at once.
        options: Those of `ProviderTarget`, such as `prompt` and `tools`, and of `ModelOptions`, such as `base_url`.
    """


class OpenAIJudge(_OnOpenAI, ScoreJudge):
    """Scores an output against a rubric. `OpenAITarget` explains `model` and `api`, and `JudgeBase` the rest."""


class OpenAIClaimJudge(_OnOpenAI, ClaimCountJudge):
    """Counts the claims that a context supports, and names the others. It takes what `OpenAIJudge` takes."""


class OpenAIDecisionTarget(_OnOpenAI, DecisionTarget):
    """Answers a closed question from one token's logprobs, else in text.

    `native=True` uses the Decisions API. `OpenAITarget` explains `model` and `api`, and `DecisionTarget` the rest.
    """

    def __init__(self, model: str | Model, *, native: bool = False, api: Api = "chat", **options: Any) -> None:
        if native and api != "chat":
            raise ValueError(f"native=True uses the Decisions API, so leave api={api!r} out.")
        if native and isinstance(model, str):
            from digline_openai._decisions import DecisionsModel

            for_the_model = {name: options.pop(name) for name in ModelOptions.__annotations__ if name in options}
            model = DecisionsModel(model, **for_the_model)
        super().__init__(model, api=api, **options)


PROVIDER = Provider(target=OpenAITarget, judge=OpenAIJudge, decision_target=OpenAIDecisionTarget)
