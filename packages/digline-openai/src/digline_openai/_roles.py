"""The four roles."""

from typing import Any

from digline.targets import ClaimCountJudge, DecisionTarget, Model, Provider, ProviderTarget, ScoreJudge
from digline_openai._decisions import DecisionsModel
from digline_openai._model import ChatModel


class OpenAITarget(ProviderTarget):
    """Fills a prompt from each case and returns the chat model's text."""

    model_class = ChatModel


class OpenAIJudge(ScoreJudge):
    """Scores an output against a rubric."""

    model_class = ChatModel


class OpenAIClaimJudge(ClaimCountJudge):
    """Counts the claims that a context supports, and names the others."""

    model_class = ChatModel


class OpenAIDecisionTarget(DecisionTarget):
    """Answers a closed question from one token's logprobs, else in text. `native=True` uses the Decisions API.

    `DecisionTarget` explains its other arguments.
    """

    model_class = ChatModel

    def __init__(self, model: str | Model, *, native: bool = False, **options: Any) -> None:
        if native:
            self.model_class = DecisionsModel  # type: ignore[misc, assignment]
        super().__init__(model, **options)


PROVIDER = Provider(target=OpenAITarget, judge=OpenAIJudge, decision_target=OpenAIDecisionTarget)
