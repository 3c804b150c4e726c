"""Separates a model's answer from the reasoning it wrote on the way there."""

import re

_NAME = (
    r"(?:[a-z]{1,12}:)?"
    r"(?:think(?:ing)?|thoughts?|thought_process|reasoning|analysis|reflection|scratchpad|inner_monologue)"
)
_MESSAGE = r"[^<]{0,80}+(?:<\|constrain\|>[^<]{0,20}+)?<\|message\|>"

# Each marking is an opener and its closer. Where they capture a name, the two names must be equal.
_MARKINGS = {
    "tag": (rf"<\|?({_NAME})(?:\s[^<>]{{0,80}}+)?\|?>", rf"<\|?/({_NAME})\s?\|?>"),
    "bracket": (r"\[(think(?:ing)?|thought|reasoning)\]", r"\[/(think(?:ing)?|thought|reasoning)\]"),
    "triangle": (r"◁think▷", r"◁/think▷"),
    "token": (rf"<\|(?:begin|start)_(?:of_)?({_NAME})\|>", rf"<\|end_(?:of_)?({_NAME})\|>"),
    "gemma": (r"<\|channel>|<unused94>", r"<channel\|>|<unused95>"),
    # A server that drops harmony's special tokens leaves the channel names glued to the text.
    "harmony": (
        r"(?:<\|start\|>assistant)?<\|channel\|>\s?(?:analysis|commentary)"
        r"|\A\s*+(?-i:(?:assistant)?analysis(?:(?=<\|message)|\s?(?=[A-Z{])|(?=[^\x00-\x7f])))",
        rf"(?:<\|start\|>assistant)?<\|channel\|>\s?final(?:{_MESSAGE})?"
        r"|(?-i:assistantfinal|\Afinal(?=[A-Z{]))",
    ),
    "granite": (r"\A\s*+here is my thought process:", r"here is my response:"),
    "ollama": (r"\A\s*+thinking\.\.\.\n", r"\.\.\.done thinking\."),
    "fence": (r"\A\s*+```(?:think(?:ing)?|thought|reasoning)\n", r"\n```(?=\n)"),
}
# These closers also occur in ordinary answers, so they mean nothing without their opener.
_NEVER_ALONE = frozenset({"granite", "fence"})

# A marker inside a JSON string is content. A string that is not properly ended hides only the rest of its
# line, since an abandoned draft must not swallow the marker that ends the reasoning.
_STRING = "|".join(
    rf"(?:(?<=[\"'])|(?<=[\"'] )):\s*+{q}(?:(?:[^{q}\\]|\\.)*+{q}(?=\s*+[,}}])|(?:[^{q}\\\n]|\\.)*+)"
    rf"|[\[,]\s*+{q}(?:[^{q}\\]|\\.)*+{q}(?=\s*+[,\]])"
    for q in "\"'"
)
_MARKER = re.compile(
    # The first lookahead only saves time: it spares most positions the long list of alternatives.
    r"(?:\A|(?=<[|/a-z]|\[/?[tr]|◁|[\[:,]\s*+[\"']|\.\.\.d|\n```|assistantf|here is my r))(?:"
    + "".join(f"(?P<open_{name}>{a})|(?P<close_{name}>{b})|" for name, (a, b) in _MARKINGS.items())
    + f"(?P<string_json>{_STRING}))",
    re.IGNORECASE | re.DOTALL,
)
_CALLED_A_TAG = re.compile(r" (?:tag|token|marker)s?\b")


def strip_reasoning(text: str) -> str | None:
    """Return `text` without its reasoning, or `None` if a block of reasoning never ends.

    A closing marker with no opener ends reasoning that began with the text, because chat templates
    often supply the opener themselves. A marker that is quoted or spoken of is left in place.
    """
    text = text.lstrip("\ufeff")
    kept: list[str] = []
    start = 0
    inside: tuple[str, str] | None = None
    in_final_channel = False
    for marker in _MARKER.finditer(text):
        role, _, marking = (marker.lastgroup or "").partition("_")
        if role == "string" or _is_mentioned(text, marker):
            continue
        kind = (marking, _captured_name(marker))
        if role == "open":
            if inside is None:
                kept.append(text[start : marker.start()])
                inside = kind
            continue
        if inside is None and marking not in _NEVER_ALONE:
            if in_final_channel:  # A second final message is a second answer, not a replacement.
                kept.append(text[start : marker.start()])
            else:
                kept.clear()
        elif inside != kind:
            continue
        inside, start = None, marker.end()
        in_final_channel = in_final_channel or marking == "harmony"
    return None if inside else "\n".join([*kept, text[start:]])


def _captured_name(marker: re.Match[str]) -> str:
    return "".join(filter(None, marker.groups()[marker.lastindex :])).lower()


def _is_mentioned(text: str, marker: re.Match[str]) -> bool:
    start, end = marker.span()
    if start == 0:
        return False
    before = text[start - 1]
    if before in "`\"'":
        return text.startswith(before, end) and not text.startswith("```", end)
    return before == " " and _CALLED_A_TAG.match(text, end) is not None
