"""digline's four roles for System One decision models: TypeSafe, OpenRouter, Ollama, llama.cpp, vLLM, SGLang."""

from digline_systemone._roles import SystemOneClaimJudge, SystemOneDecisionTarget, SystemOneJudge, SystemOneTarget

__all__ = ["SystemOneClaimJudge", "SystemOneDecisionTarget", "SystemOneJudge", "SystemOneTarget"]
