"""Token counts that give away a server which shortened the state and answered anyway."""

from dataclasses import replace

from digline.targets import Completion

SILENT_CAPS = (16_384, 32_000, 64_000)
"""Where vLLM, SGLang and llama.cpp cut some decision models' input without an error."""

_CONTEXTS = tuple(2**power for power in range(10, 18))


def checked_for_cuts(completion: Completion, questions: int, size: int) -> Completion:
    """A count at a known cap is a problem; one just under it, or at a usual context length, is a warning.

    `size` is the request's bytes, which its tokens cannot outnumber.
    """
    if completion.input_tokens is None or completion.problem:
        return completion
    # Some hosts count the state once, and others once for each question.
    counts = (completion.input_tokens, completion.input_tokens / questions)
    for cap in SILENT_CAPS:
        if cap in counts and size > cap:
            problem = (
                f"The state was truncated: the server read exactly {cap} tokens, where some cut their input "
                "without an error. Shorten the case, or use a model with a longer context."
            )
            return replace(completion, problem=problem)
    near = [cap for cap in SILENT_CAPS if any(0.99 * cap <= count <= cap for count in counts)]
    for cap in near or [length for length in _CONTEXTS if length in counts and size > length]:
        warning = f"some states may have been truncated, since the server read about {cap} tokens, a usual limit."
        return replace(completion, warnings=(*completion.warnings, warning))
    return completion
