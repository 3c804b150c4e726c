"""Values, protocols and assertions. Pure: no I/O, clock, environment, randomness, threads or SDK."""

from digline.core._assertion import Check, Repeated
from digline.core._budgets import CostBudget, LatencyBudget
from digline.core._case import Case, Decision
from digline.core._choice import ChoiceMatch
from digline.core._errors import InputError
from digline.core._judged import Faithfulness, LlmRubric
from digline.core._judges import (
    JUDGE_OUTPUT_LABEL,
    AsyncJudge,
    ClaimJudge,
    ClaimReply,
    Judge,
    JudgeReply,
    judge_prompt,
)
from digline.core._pii import PiiAbsent
from digline.core._redact import redact
from digline.core._response import Answer, Response, Target
from digline.core._run import CaseResult, Disclosure, Run
from digline.core._run_assertions import F1, Accuracy, BrierScore, CalibrationError, Precision, Recall
from digline.core._suite import Suite
from digline.core._text import Contains, Equals, IsJson, JsonSchema, Length, Levenshtein, NotContains, Regex
from digline.core._verdict import Verdict

__all__ = [
    "F1",
    "JUDGE_OUTPUT_LABEL",
    "Accuracy",
    "Answer",
    "AsyncJudge",
    "BrierScore",
    "CalibrationError",
    "Case",
    "CaseResult",
    "Check",
    "ChoiceMatch",
    "ClaimJudge",
    "ClaimReply",
    "Contains",
    "CostBudget",
    "Decision",
    "Disclosure",
    "Equals",
    "Faithfulness",
    "InputError",
    "IsJson",
    "JsonSchema",
    "Judge",
    "JudgeReply",
    "LatencyBudget",
    "Length",
    "Levenshtein",
    "LlmRubric",
    "NotContains",
    "PiiAbsent",
    "Precision",
    "Recall",
    "Regex",
    "Repeated",
    "Response",
    "Run",
    "Suite",
    "Target",
    "Verdict",
    "judge_prompt",
    "redact",
]
