import json
import subprocess
import sys
from pathlib import Path

import pytest

from servers import MODEL, OLLAMA, SYSTEM_ONE

pytestmark = pytest.mark.live
EXAMPLES = Path(__file__).parents[2] / "examples"
PACK = EXAMPLES / "court-rulings" / "court-rulings.json"


@pytest.fixture
def python(tmp_path):
    def run(*arguments):
        return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, cwd=tmp_path)

    return run


@pytest.fixture
def three_questions(tmp_path):
    (tmp_path / "three.json").write_text(json.dumps(json.loads(PACK.read_text())[:3]))
    return "three.json"


def test_the_readmes_audit(python):
    models = ["--target", "local:google/flan-t5-base", "--target", "local:google/flan-t5-small"]
    result = python("-m", "digline", "audit", PACK, *models)
    assert result.returncode == 0, result.stderr
    assert all(scenario["name"] in result.stdout for scenario in json.loads(PACK.read_text()))
    assert "Brier score" in result.stdout


def test_the_support_bot(python):
    result = python("-m", "digline", "run", EXAMPLES / "support-bot" / "suite.py", "--json")
    found = json.loads(result.stdout)
    assert (found["counts"]["error"], found["cost"]["judge"], found["hosts"]) == (0, {"calls": 10, "usd": 0}, [])


def test_decision_models_from_python(python, three_questions):
    servers = ["--ollama", OLLAMA, "--decision-url", SYSTEM_ONE, "--decision-model", MODEL, "--chat-model", MODEL]
    result = python(EXAMPLES / "decision_models_ollama.py", "--pack", three_questions, *servers)
    assert result.returncode == 0, result.stdout + result.stderr
    assert result.stdout.count("of 3 right") == 2 and "Too close to call with 3 questions" in result.stdout


def test_every_kind_of_model_in_one_audit(python, three_questions):
    specs = ["local:google/flan-t5-small", f"systemone:{MODEL}@{SYSTEM_ONE}"]
    specs += [f"{provider}:{MODEL}@{OLLAMA}/v1" for provider in ("openai", "openai+text")]
    result = python("-m", "digline", "audit", three_questions, "--json", *(f"--target={spec}" for spec in specs))
    targets = json.loads(result.stdout)["targets"]
    assert [entry["target"] for entry in targets] == specs and result.returncode == 0
    assert [entry["brier"] is None for entry in (*targets[:2], targets[3])] == [False, False, True]
