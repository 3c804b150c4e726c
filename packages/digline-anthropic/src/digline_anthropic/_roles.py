"""The four roles."""

from digline.targets import ClaimCountJudge, DecisionTarget, Provider, ProviderTarget, ScoreJudge
from digline_anthropic._messages import MessagesModel


class AnthropicTarget(ProviderTarget):
    """Fills a prompt from each case and returns the model's text."""

    model_class = MessagesModel


class AnthropicJudge(ScoreJudge):
    """Scores an output against a rubric."""

    model_class = MessagesModel


class AnthropicClaimJudge(ClaimCountJudge):
    """Counts the claims that a context supports, and names the others."""

    model_class = MessagesModel


class AnthropicDecisionTarget(DecisionTarget):
    """Answers a closed question through a schema, else in text. The answer has no probabilities."""

    model_class = MessagesModel


PROVIDER = Provider(target=AnthropicTarget, judge=AnthropicJudge, decision_target=AnthropicDecisionTarget)
