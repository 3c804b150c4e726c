"""digline's four roles for Amazon Bedrock's Converse API."""

from digline_bedrock._roles import BedrockClaimJudge, BedrockDecisionTarget, BedrockJudge, BedrockTarget

__all__ = ["BedrockClaimJudge", "BedrockDecisionTarget", "BedrockJudge", "BedrockTarget"]
