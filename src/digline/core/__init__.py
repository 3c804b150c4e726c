"""Values, protocols and assertions. Pure: no I/O, clock, environment, randomness, threads or SDK."""

from digline.core._checks.answers import Abstains, Correctness, Relevance
from digline.core._checks.assertion import Assertion
from digline.core._checks.budgets import CostBudget, LatencyBudget
from digline.core._checks.choice import ChoiceMatch
from digline.core._checks.claims import Faithfulness
from digline.core._checks.judged import Judged
from digline.core._checks.pii import PiiAbsent
from digline.core._checks.retrieval import ContextPrecision, ContextRecall, RecallAtK, ReciprocalRank
from digline.core._checks.rubrics import Checklist, LlmRubric
from digline.core._checks.run_assertions import F1, Accuracy, BrierScore, CalibrationError, Precision, Recall
from digline.core._checks.suite import Suite
from digline.core._checks.text import Contains, Equals, IsJson, JsonSchema, Length, Levenshtein, NotContains, Regex
from digline.core._checks.tools import ToolCalledWith, ToolNotCalled, ToolPrecedes, ToolsCalled
from digline.core._checks.wrappers import Check, EveryTurn, Repeated
from digline.core._values.case import Case, Target
from digline.core._values.decision import Answer, Decision
from digline.core._values.errors import InputError
from digline.core._values.judges import (
    JUDGE_OUTPUT_LABEL,
    AsyncJudge,
    ClaimJudge,
    ClaimReply,
    Judge,
    JudgeReply,
    judge_prompt,
)
from digline.core._values.messages import ToolCall
from digline.core._values.redact import redact
from digline.core._values.response import Response
from digline.core._values.result import CaseResult
from digline.core._values.run import Disclosure, Run
from digline.core._values.verdict import Verdict

__all__ = [
    "F1",
    "JUDGE_OUTPUT_LABEL",
    "Abstains",
    "Accuracy",
    "Answer",
    "Assertion",
    "AsyncJudge",
    "BrierScore",
    "CalibrationError",
    "Case",
    "CaseResult",
    "Check",
    "Checklist",
    "ChoiceMatch",
    "ClaimJudge",
    "ClaimReply",
    "Contains",
    "ContextPrecision",
    "ContextRecall",
    "Correctness",
    "CostBudget",
    "Decision",
    "Disclosure",
    "Equals",
    "EveryTurn",
    "Faithfulness",
    "InputError",
    "IsJson",
    "JsonSchema",
    "Judge",
    "JudgeReply",
    "Judged",
    "LatencyBudget",
    "Length",
    "Levenshtein",
    "LlmRubric",
    "NotContains",
    "PiiAbsent",
    "Precision",
    "Recall",
    "RecallAtK",
    "ReciprocalRank",
    "Regex",
    "Relevance",
    "Repeated",
    "Response",
    "Run",
    "Suite",
    "Target",
    "ToolCall",
    "ToolCalledWith",
    "ToolNotCalled",
    "ToolPrecedes",
    "ToolsCalled",
    "Verdict",
    "judge_prompt",
    "redact",
]
