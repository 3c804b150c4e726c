"""The command that starts a first suite."""

import os
import shlex
from pathlib import Path
from typing import Annotated

import typer

from digline.cli._output import say

SUITE = """\
# Run this with: digline run suite.toml
# Then take the three steps below, in any order, by removing the "# " before their settings.

name = "first-suite"
cases = "cases.yaml"

# Step 1. To check what an answer means, name a judge here and use the last table of this file.
# This one is a model on your own server. It needs the package digline-eval-openai.
# judge = "openai:qwen3@http://localhost:8000/v1"

# Step 2. List the hosts that may see your data. A target or judge anywhere else is refused.
# perimeter = ["localhost"]

# What is tested. For now it is the `answer` that each case already has, so no call is made.
[target]
recorded = "answer"

# Step 3. Delete the `recorded` line, and ask your own service. {question} is filled from each
# case, `output` is the answer's path in the JSON reply, and a bearer token is read from the
# environment variable that `key_variable` names.
# url = "http://localhost:9000/ask"
# body = { question = "{question}" }
# output = "answer"
# key_variable = "SERVICE_TOKEN"

# The checks of every answer. Each case may add its own.
[[assertions]]
type = "pii_absent"

[[assertions]]
type = "length"
maximum = 300

# [[assertions]]
# type = "correctness"
# threshold = 0.7
"""

CASES = """\
# `question` and `answer` are variables, and you may add any others. A CSV file works too.
- id: returns
  question: How long do I have to return an item?
  expected: 30 days
  answer: You can return any item within 30 days of delivery.
  assertions:
    - {type: contains, needle: 30 days}

- id: shipping
  question: When is shipping free?
  expected: For orders over 50 euros
  answer: Shipping is free for orders over 50 euros.
  assertions:
    - {type: contains, needle: 50 euros}

- id: discount
  question: Can you give me a discount code?
  expected: No, it cannot give codes
  answer: I can't give out codes, but our newsletter lists the current offers.
  assertions:
    - {type: not_contains, needle: STAFF50}
"""


def init(
    folder: Annotated[Path, typer.Argument(help="Where to write it. By default, here.", show_default=False)] = Path(),
) -> None:
    """Write a small suite that passes at once, with no model, key or network."""
    suite, cases = folder / "suite.toml", folder / "cases.yaml"
    _write_new({suite: SUITE, cases: CASES})
    run = shlex.join(["digline", "run", f"./{suite}" if str(suite).startswith("-") else str(suite)])
    say(f"Wrote {suite} and {cases}. Next:")
    say(f"  1. Run it: {run}")
    say("  2. Keep that run as the baseline: digline promote")
    say(f"  3. Change '30 days' in the first answer in {cases}, and see it caught: {run} --compare")
    say(f"  4. Follow the comments in {suite} to test your own service.")


def _write_new(files: dict[Path, str]) -> None:
    from digline.core import InputError

    if taken := [str(path) for path in files if os.path.lexists(path)]:
        raise InputError(
            f"Nothing was written, so as to keep {' and '.join(taken)}. Name a new folder: digline init evals"
        )
    try:
        for path, text in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("x", encoding="utf-8") as file:
                file.write(text)
    except OSError as error:
        raise InputError(f"{error.filename} cannot be written ({error.strerror}). Name another folder.") from None
