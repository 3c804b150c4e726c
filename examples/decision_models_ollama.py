"""Audit Clef and a chat model on one Ollama. Closed questions are graded in code, so there is no judge and no key.

ollama pull clef && ollama pull gemma4:e2b
uv run python examples/decision_models_ollama.py
"""

import argparse
import sys
from pathlib import Path

from digline.analysis import audit
from digline.core import ChoiceMatch
from digline.datasets import load_pack
from digline.run import Suite, execute
from digline.targets import NO_KEY
from digline_openai import OpenAIDecisionTarget
from digline_systemone import SystemOneDecisionTarget

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("--pack", default=Path(__file__).parent / "court-rulings" / "court-rulings.json")
parser.add_argument("--ollama", default="http://localhost:11434")
parser.add_argument("--decision-model", default="clef")
parser.add_argument("--decision-url", help="a System One server, if Ollama is older than 0.35")
parser.add_argument("--chat-model", default="gemma4:e2b")
options = parser.parse_args()

suite = Suite("rulings", load_pack(options.pack), [ChoiceMatch()])
targets = [
    SystemOneDecisionTarget.ollama(options.decision_model, base_url=options.decision_url or options.ollama),
    OpenAIDecisionTarget(options.chat_model, base_url=f"{options.ollama}/v1", api_key=NO_KEY, max_tokens=200),
]
runs = [execute(suite, target, concurrency=4) for target in targets]
for run in runs:
    if run.stopped:
        sys.exit(run.stopped)

found = audit(*runs)
for card in found.scorecards:
    interval = f" ({card.accuracy.low:.0%} to {card.accuracy.high:.0%})" if card.accuracy else ""
    brier = f"Brier score {card.calibration.brier:.3f}" if card.calibration else "no probabilities"
    print(f"{card.target}: {card.right} of {card.graded} right{interval}, {card.errors} errors, {brier}")
(contrast,) = found.contrasts
print(f"{contrast.first} is better." if contrast.decided else f"Too close to call with {contrast.questions} questions.")
sys.exit(2 if any(card.errors for card in found.scorecards) else 0)
