"""Telling from a token count that a server answered on part of the prompt."""

import re
from dataclasses import replace

from digline.targets.model.completion import Request

SMALLEST_CONTEXT = 512

# Scripts written without spaces: Thai, Lao, Tibetan, Myanmar, Khmer, kana and Han.
_UNSPACED = re.compile("[\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003ffff]+")
_PADDING = "0 1 2 3 4 5 6 7 8 9 " * 2


def fewest_tokens(text: str) -> int:
    """Fewer tokens than any tokenizer in use would need: none packs more than a word into a token on
    average, nor more than four characters of a script without spaces."""
    spaced = _UNSPACED.sub(" ", text)
    estimate = len(spaced.split()) + (len(text) - len(spaced)) / 4
    return int(0.8 * min(estimate, len(text) / 4))


def was_cut(request: Request, read: int) -> bool:
    """Whether `read` tokens cannot be the whole request. One that fits any context is never cut."""
    text, most = request.text, max(read, SMALLEST_CONTEXT)
    return read > 0 and len(text) >= 5 * most and fewest_tokens(text) > most


def fills_a_context(request: Request, read: int) -> bool:
    """Whether `read` is a size that contexts come in, and the request is long enough to have filled one."""
    sized = read >= SMALLEST_CONTEXT and (read == SMALLEST_CONTEXT or read % 1024 == 0)
    return sized and not request.questions and len(request.text.encode(errors="replace")) > read


def padded(request: Request) -> Request:
    """A slightly longer request. If the server counts no more tokens for it, it cut the first one too."""
    *earlier, last = request.messages
    content = last.get("content") or ""
    longer = _PADDING + content if isinstance(content, str) else [{"type": "text", "text": _PADDING}, *content]
    messages = [*earlier, {**last, "content": longer}]
    return replace(request, messages=messages, schema=None, logprobs=False, max_tokens=1)
