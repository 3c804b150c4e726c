"""One provider's writer, judge and claim judge, on the same host with the same options."""

from importlib import import_module
from typing import Any

from bot import PROMPT


def roles(prefix: str, model: str, **options: Any) -> tuple[Any, Any, Any]:
    plugin = import_module(f"digline_{prefix.lower()}")
    target, judge, claim_judge = (getattr(plugin, prefix + role) for role in ("Target", "Judge", "ClaimJudge"))
    return target(model, prompt=PROMPT, **options), judge(model, **options), claim_judge(model, **options)
