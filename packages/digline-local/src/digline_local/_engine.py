"""Loaded weights, and the two things that they do: write text and weigh replies."""

import os
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from digline.core import InputError
from digline.targets import ModelError
from digline_local._cache import REVISION, converted
from digline_local._checkpoint import TOKENIZER, Architecture
from digline_local._convert import SOURCE_CONFIG
from digline_local._vocabulary import Vocabulary

MAX_INPUT_TOKENS = 2048
"""What flan-t5 was tuned on. T5's positions are relative, so the 512 in its configuration is no hard limit."""

_loaded: "WeakValueDictionary[tuple[int, Path], Engine]" = WeakValueDictionary()
_loading = threading.Lock()


def load(name: str) -> "Engine":
    """The model of that name or folder, shared by all who hold it in this process. Raises `InputError`."""
    with _loading:
        try:
            folder = converted(name)
        except InputError:
            raise
        except OSError as error:
            raise InputError(f"{error}. Check the disk and permissions, or move the cache with HF_HOME.") from None
        except Exception as error:  # The readers of weights and tokenizers raise no narrower type.
            raise InputError(f"Its files cannot be read ({type(error).__name__}: {error}). Restore them.") from None
        # A forked process has the weights, but not the threads that run them.
        key = os.getpid(), folder
        if (engine := _loaded.get(key)) is None:
            try:
                engine = _loaded[key] = Engine(folder)
            except Exception as error:
                raise InputError(f"Its converted copy does not load ({error}). Delete {folder}.") from None
        return engine


class Engine:
    """Safe to use from several threads. Its methods block."""

    def __init__(self, folder: Path) -> None:
        from ctranslate2 import Translator

        shape = Architecture.read(folder / SOURCE_CONFIG)
        self.vocabulary = Vocabulary(folder / TOKENIZER)
        self.revision = (folder / REVISION).read_text()
        self._limit = max(MAX_INPUT_TOKENS, shape.positions)
        self._end = shape.end_id
        # Not int8, whose sums overflow on processors without VNNI, so that answers would depend on the machine.
        self._translator = Translator(str(folder), compute_type="float32")

    def source(self, prompt: str) -> list[str]:
        """All of a prompt's tokens. Raises `ModelError` if they are too many."""
        ids = [*self.vocabulary.encode(prompt), self._end]
        if len(ids) > self._limit:
            raise ModelError(
                f"The input has {len(ids):,} tokens and the limit is {self._limit:,}. Nothing is ever shortened: "
                "send less, or use a model with a longer context."
            )
        return self.vocabulary.names(ids)

    def generate(
        self, source: list[str], most: int, temperature: float | None, give_up: Callable[[], bool]
    ) -> tuple[str, int, bool]:
        """The text, how many tokens it took, and whether the model ended it."""
        ids: list[int] = []

        def step(result: Any) -> bool:
            ids.append(result.token_id)
            return give_up()

        sampling = {"sampling_topk": 0, "sampling_temperature": temperature} if temperature else {}
        self._decode(source, most, callback=step, **sampling)
        ended = ids[-1:] == [self._end]
        return self.vocabulary.decode(ids[:-1] if ended else ids), len(ids), ended

    def log_likelihoods(self, source: list[str], replies: Sequence[Sequence[int]]) -> list[float]:
        """The natural logarithm of each reply's probability."""
        import numpy as np

        if all(len(reply) == 1 for reply in replies):
            # One step gives every token's score, so the prompt is encoded once however many replies there are.
            (first,) = self._decode(source, 1, return_logits_vocab=True).logits[0]
            logits = np.array(first).astype(np.float64).ravel()
            total = np.logaddexp.reduce(logits)
            return [float(logits[token] - total) for (token,) in replies]
        targets = [self.vocabulary.names(reply) for reply in replies]
        scored = self._translator.score_batch([source] * len(targets), targets, max_batch_size=1, max_input_length=0)
        return [sum(result.log_probs) for result in scored]

    def _decode(self, source: list[str], most: int, **options: Any) -> Any:
        # Without max_input_length=0, CTranslate2 cuts the input at 1,024 tokens.
        limits = {"max_input_length": 0, "min_decoding_length": 0, "max_decoding_length": most}
        return self._translator.translate_batch([source], beam_size=1, return_end_token=True, **limits, **options)[0]
