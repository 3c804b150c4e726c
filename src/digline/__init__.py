"""Test LLM applications and decision models without their data leaving the place where it was made."""

__all__: list[str] = []
