"""The four roles."""

from typing import Any

from digline.targets import ClaimCountJudge, DecisionTarget, Model, Provider, ProviderTarget, ScoreJudge
from digline_bedrock._model import ConverseModel


def _in(region: str | None, options: dict[str, Any]) -> dict[str, Any]:
    return options if region is None else {**options, "region": region}


class BedrockTarget(ProviderTarget):
    """Fills a prompt from each case and returns the model's text.

    Args:
        model: A model's id, an inference profile or an ARN.
        region: The AWS Region. By default the one in `base_url` or in the ARN, and else the one that AWS's
            environment variables or profile name.
        options: Those of `ProviderTarget`, such as `prompt` and `tools`, and of `ModelOptions`, such as `base_url`.
            An `api_key` is a Bedrock API key. Without one, botocore finds the credentials that sign each request.
    """

    model_class = ConverseModel

    def __init__(self, model: str | Model, *, region: str | None = None, **options: Any) -> None:
        super().__init__(model, **_in(region, options))


class BedrockJudge(ScoreJudge):
    """Scores an output against a rubric. `BedrockTarget` explains `model` and `region`, and `JudgeBase` the rest."""

    model_class = ConverseModel

    def __init__(self, model: str | Model, *, region: str | None = None, **options: Any) -> None:
        super().__init__(model, **_in(region, options))


class BedrockClaimJudge(ClaimCountJudge):
    """Counts the claims that a context supports, and names the others. It takes what `BedrockJudge` takes."""

    model_class = ConverseModel

    def __init__(self, model: str | Model, *, region: str | None = None, **options: Any) -> None:
        super().__init__(model, **_in(region, options))


class BedrockDecisionTarget(DecisionTarget):
    """Answers a closed question through a schema, else in text. The answer has no probabilities.

    `BedrockTarget` explains `model` and `region`, and `DecisionTarget` the rest.
    """

    model_class = ConverseModel

    def __init__(self, model: str | Model, *, region: str | None = None, **options: Any) -> None:
        super().__init__(model, **_in(region, options))


PROVIDER = Provider(target=BedrockTarget, judge=BedrockJudge, decision_target=BedrockDecisionTarget)
