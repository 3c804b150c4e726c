"""The frozen values that everything else passes around: cases, responses, verdicts and runs."""

from digline.core.values.built_in import is_built_in
from digline.core.values.calibration import (
    WORST_LOG_LOSS,
    Bin,
    calibration_error,
    forecast,
    probability_of_choice,
    reliability,
)
from digline.core.values.case import GRADES, NO_REPLY, SEVERITIES, Severity, document_texts, grade_of, is_logged
from digline.core.values.copies import blind, private_copy, question_digest
from digline.core.values.decision import DECISION_TYPES, DecisionType, giveaway_key, keys_are_positions, selection_text
from digline.core.values.errors import (
    NotRun,
    did_you_mean,
    excerpt,
    explain,
    failure_reason,
    first_few,
    newer_format,
    not_run,
)
from digline.core.values.fields import field_names, field_of
from digline.core.values.json_data import as_bytes, as_text, compact, digest, is_missing, paragraphs, plain
from digline.core.values.judges import JudgePrompt
from digline.core.values.messages import (
    Message,
    call_entry,
    call_of,
    call_text,
    calls_as_messages,
    calls_beyond,
    checked_messages,
    labelled_text,
    last_turn_start,
    pictures_in,
    read_arguments,
    result_message,
    surrounded,
    text_in,
    tool_calls_in,
    tool_uses_in,
    transcript_text,
)
from digline.core.values.response import as_response, response_of, total, total_usage, without_reasoning
from digline.core.values.runs.bill import Bill, Spend
from digline.core.values.runs.blind_spot import SENTENCES, BlindSpot, blind_spot
from digline.core.values.runs.further import FurtherAnswer
from digline.core.values.runs.label import Label, Mark
from digline.core.values.runs.perimeter import PerimeterRecord, Reached, Refusal, each_once, merged, noting, uncounted
from digline.core.values.runs.redact import common_fields, redacted_results
from digline.core.values.runs.result import CaseResult, LazyResults
from digline.core.values.runs.rows import telling_sample
from digline.core.values.runs.rule import OWN_SOURCE, WITHHELD, Actor, Rule, comparable
from digline.core.values.runs.stored import (
    STOPPED,
    UNFINISHED,
    AssertionFigures,
    History,
    Pruned,
    Reason,
    StoredRun,
    assertion_figures,
)
from digline.core.values.validation import amount, count, is_number, is_whole, meets, not_blank, unit
from digline.core.values.verdict import STATUSES, Status, field_verdicts, fold, passing_samples, worst
