"""digline's four roles for Anthropic's Messages API and servers that follow it."""

from digline_anthropic._roles import AnthropicClaimJudge, AnthropicDecisionTarget, AnthropicJudge, AnthropicTarget

__all__ = ["AnthropicClaimJudge", "AnthropicDecisionTarget", "AnthropicJudge", "AnthropicTarget"]
