"""The four roles."""

from typing import Unpack

from digline.targets import ClaimCountJudge, DecisionTarget, ModelOptions, Provider, ProviderTarget, ScoreJudge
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
    """Answers a closed question from one token's logprobs, else in text. `native=True` uses the Decisions API."""

    def __init__(self, model: str, *, native: bool = False, **options: Unpack[ModelOptions]) -> None:
        super().__init__((DecisionsModel if native else ChatModel)(model, **options))


PROVIDER = Provider(target=OpenAITarget, judge=OpenAIJudge, decision_target=OpenAIDecisionTarget)
