"""Assertions, and the suite that holds them."""

from digline.core.checks.answer_keys.choice import CLOSED, ClosedQuestions
from digline.core.checks.answer_keys.open_answers import alternatives, numbers_of
from digline.core.checks.chosen import choice_of, selection_of
from digline.core.checks.criterion import Criterion, default_name
from digline.core.checks.evidence import context_of, input_of, question_of, turns_of
from digline.core.checks.judging.judged import Judging
from digline.core.checks.judging.rubrics import OPEN, ExpectedBehavior, scenario_rubric
from digline.core.checks.run_assertions import RunAssertion
from digline.core.checks.steps import Ask, Compute, Grading
from digline.core.checks.text import searchable
from digline.core.checks.unfinished import taken_as_whole, why_failed, why_unfinished
