"""digline's four roles for OpenAI and any compatible endpoint: Azure, vLLM, Ollama, llama.cpp, OpenRouter."""

from digline_openai._roles import OpenAIClaimJudge, OpenAIDecisionTarget, OpenAIJudge, OpenAITarget

__all__ = ["OpenAIClaimJudge", "OpenAIDecisionTarget", "OpenAIJudge", "OpenAITarget"]
