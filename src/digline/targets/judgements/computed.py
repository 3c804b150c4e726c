"""A decision model as a judge. It writes no prose, so each reason states a distribution and says so."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from digline.core import JUDGE_OUTPUT_LABEL, ClaimReply, JudgeReply
from digline.core.reading import sentences
from digline.core.values import JudgePrompt, paragraphs
from digline.targets.model.caller import Caller
from digline.targets.model.completion import Completion, Question, Request
from digline.targets.net.failures import ModelError
from digline.targets.questions.answers import YES_NO, answer_to

LEVELS = ("not at all", "slightly", "partly", "mostly", "fully")
COMPUTED = "Computed from the model's probabilities, not written by it"


async def score_by_levels(caller: Caller, prompt: str, rules: str | None, images: Sequence[str]) -> JudgeReply:
    """The expected level, scaled to run from 0 to 1. `rules` are the judge's own instructions."""
    state: Any = str(prompt)
    instructions = "How well does the output meet the rubric?"
    if isinstance(prompt, JudgePrompt):
        parts = {"context": paragraphs(*prompt.context), "input": prompt.input}
        state = {} if prompt.output_alone else {name: text for name, text in parts.items() if text}
        state["output"] = prompt.output
        if prompt.context_alone:
            state = {"context": parts["context"]}
        rubric = prompt.rubric or prompt.instruction
        instructions = prompt.question or f"How well does the output meet this rubric?\n{rubric}"
    options = {str(index): level for index, level in enumerate(LEVELS)}
    question = Question("level", "levels", paragraphs(instructions, rules), options)
    top = len(LEVELS) - 1

    def read(completion: Completion) -> JudgeReply:
        if question.id in completion.levels and question.id not in completion.answers:
            level = completion.levels[question.id]
            return JudgeReply(level / top, f"{COMPUTED}: level {level:.2f} of {top}; the host gave no distribution.")
        shares = _probabilities(question, completion)
        score = sum(index * share for index, share in enumerate(shares)) / top
        spread = ", ".join(f"{level} {share:.0%}" for level, share in zip(LEVELS, shares, strict=True))
        return JudgeReply(min(1.0, score), f"{COMPUTED}. The rubric is met {spread}.")

    return await caller.ask(Request(state=state, questions=[question], images=images), read)


async def claims_by_questions(caller: Caller, prompt: str, rules: str | None, images: Sequence[str]) -> ClaimReply:
    """Each sentence is a claim, supported when yes is likelier than no."""
    context, output = _parts(prompt)
    claims = sentences(output)
    if not claims:
        return ClaimReply(0, 0, "The output has no sentence to check.")
    may_claim_nothing = isinstance(prompt, JudgePrompt) and prompt.may_claim_nothing
    if may_claim_nothing and not context:
        chances = [0.0] * len(claims)
    else:
        asked = [paragraphs(f'Can we conclude from the context that "{claim}"?', rules) for claim in claims]
        chances = await _chances_of_yes(caller, Request(state={"context": context}, images=images), asked)
    unsupported = [claim for claim, chance in zip(claims, chances, strict=True) if chance <= 0.5]
    supported = len(claims) - len(unsupported)
    spread = ", ".join(f"{chance:.0%}" for chance in chances)
    reason = f"{COMPUTED}. The chance that the context supports each sentence, in order: {spread}."
    if may_claim_nothing:
        unsupported = [claim for claim in unsupported if not await _only_declines(caller, claim)]
        if declining := len(claims) - supported - len(unsupported):
            reason += f" Sentences that only decline to answer, and so are not claims: {declining}."
    return ClaimReply(supported, supported + len(unsupported), reason, unsupported)


async def _only_declines(caller: Caller, sentence: str) -> bool:
    asked = "Does the output say that the speaker does not know?"
    (chance,) = await _chances_of_yes(caller, Request(state={"output": sentence}), [asked])
    return chance > 0.5


async def _chances_of_yes(caller: Caller, about: Request, asked: Sequence[str]) -> list[float]:
    questions = [Question(f"claim_{number}", "yes_no", text, YES_NO) for number, text in enumerate(asked, 1)]
    chances: list[float] = []
    for start in range(0, len(questions), caller.model.max_questions):
        batch = questions[start : start + caller.model.max_questions]
        chances += await caller.ask(replace(about, questions=batch), partial(_yes_chances, batch))
    return chances


def _parts(prompt: str) -> tuple[str, str]:
    if isinstance(prompt, JudgePrompt):
        return paragraphs(*prompt.context), prompt.output
    if prompt.count(JUDGE_OUTPUT_LABEL) != 1:
        raise ModelError("A decision model must be told which text is the output. Build the prompt with judge_prompt.")
    context, _, output = prompt.partition(JUDGE_OUTPUT_LABEL)
    return context.strip(), output


def _probabilities(question: Question, completion: Completion) -> list[float]:
    probabilities = answer_to(question, completion).probabilities
    if probabilities is None:
        raise ValueError("The answer has no probabilities, so no verdict can be computed.")
    total = sum(probabilities.values())
    return [probabilities[key] / total for key in question.options]


def _yes_chances(questions: Sequence[Question], completion: Completion) -> list[float]:
    return [_probabilities(question, completion)[0] for question in questions]
