"""The four roles. Each takes a model's name on the Hugging Face hub, or its folder."""

from digline.targets import ClaimCountJudge, DecisionTarget, Provider, ProviderTarget, ScoreJudge
from digline_local._model import LocalModel


class LocalTarget(ProviderTarget):
    """Fills a prompt from each case and returns the embedded model's text."""

    model_class = LocalModel


class LocalJudge(ScoreJudge):
    """Scores an output with the model's probability that it meets the rubric."""

    model_class = LocalModel


class LocalClaimJudge(ClaimCountJudge):
    """Asks of each sentence whether the context supports it, and names those that it does not."""

    model_class = LocalModel


class LocalDecisionTarget(DecisionTarget):
    """Answers a closed question from the likelihood of each option."""

    model_class = LocalModel


PROVIDER = Provider(target=LocalTarget, judge=LocalJudge, decision_target=LocalDecisionTarget)
