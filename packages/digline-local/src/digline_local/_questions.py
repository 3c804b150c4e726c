"""Answering a closed question from the likelihood of each option."""

import math
from collections.abc import Iterable

from digline.core import Answer
from digline.targets import ModelError, Question
from digline_local._engine import Engine
from digline_local._prompts import closed, option_text


class PosedQuestion:
    """A question in tokens. Building one raises `ModelError` if the model could not answer it fairly."""

    def __init__(self, engine: Engine, state: str, question: Question) -> None:
        prompt, vocabulary = closed(state, question), engine.vocabulary
        self.question = question
        self.source = engine.source(prompt.text)
        self._engine = engine
        self._replies = {
            key: {tuple(vocabulary.encode(reply)) for reply in replies} for key, replies in prompt.replies.items()
        }
        vocabulary.check_language(question.instructions)
        for key, description in question.options.items():
            vocabulary.check_language(description or key)
        _distinct((key, tuple(vocabulary.encode(option_text(key, text)))) for key, text in question.options.items())
        _distinct((key, reply) for key, replies in self._replies.items() for reply in replies)

    def answer(self) -> tuple[Answer, float]:
        """The answer, and the share of the model's probability that fell on any option at all."""
        pairs = [(key, reply) for key, replies in self._replies.items() for reply in sorted(replies)]
        scores = self._engine.log_likelihoods(self.source, [reply for _, reply in pairs])
        if not all(map(math.isfinite, scores)):
            raise ModelError("Its scores for the options are not finite numbers. Check the model's weights.")
        best = max(scores)
        mass = dict.fromkeys(self.question.options, 0.0)
        for (key, _), score in zip(pairs, scores, strict=True):
            mass[key] += math.exp(score - best)
        total = sum(mass.values())
        probabilities = {key: share / total for key, share in mass.items()}
        return Answer(max(mass, key=mass.__getitem__), probabilities), total * math.exp(best)


def _distinct(spellings: Iterable[tuple[str, tuple[int, ...]]]) -> None:
    owners: dict[tuple[int, ...], str] = {}
    for key, tokens in spellings:
        if (owner := owners.setdefault(tokens, key)) != key:
            raise ModelError(
                f"Its tokenizer cannot tell the options {owner!r} and {key!r} apart. Give them different descriptions."
            )
