"""The public names and flags. Keep them few, and take one away only where users gain, with a step in CHANGELOG.md."""

from importlib import import_module

import pytest
from typer.main import get_command

from digline.cli._commands import app

EXPORTS = {
    "digline.core": """
        Accuracy Answer AsyncJudge BrierScore CalibrationError Case CaseResult Check ChoiceMatch ClaimJudge ClaimReply
        Contains CostBudget Decision Disclosure Equals F1 Faithfulness InputError IsJson JUDGE_OUTPUT_LABEL JsonSchema
        Judge JudgeReply LatencyBudget Length Levenshtein LlmRubric NoLeak NotContains PiiAbsent Precision Recall Regex
        Repeated Response Run Suite Target Verdict judge_prompt redact
        Abstains Assertion Checklist ContextPrecision ContextRecall Correctness EveryTurn Judged RecallAtK
        ReciprocalRank Relevance ToolCall ToolCalledWith ToolNotCalled ToolPrecedes ToolsCalled
        Fields Number TokenF1""",
    "digline.run": "Case Response Suite execute execute_async recorded",
    "digline.targets": """
        ClaimCountJudge Completion DecisionTarget FoundKey HttpTarget
        JudgeBase Model ModelError ModelOptions ModelPrice NO_KEY Pricing
        Provider ProviderTarget Question Request ScoreJudge SimulatedUser
        free idempotent judge_from_spec target_from_spec""",
    "digline.analysis": """
        Agreement Audit Comparison Diff Thresholds agreement audit compare diff safe_threshold thresholds""",
    "digline.datasets": "ImportedPack import_pack load_cases load_conversations load_pack load_predictions",
    "digline.testing": "Conformance FakeModel",
    "digline.cli": "main",
    "digline.mcp": "serve",
    "digline.view": "serve",
    "digline.workspace": "Checked Runs StoredRun SuiteFile Workspace",
    "digline.report": "printable status_of to_html to_json to_junit to_markdown to_terminal",
    **{f"digline{private}": "" for private in ("", ".pytest_plugin")},
    **{
        f"digline_{prefix.lower()}": f"{prefix}ClaimJudge {prefix}DecisionTarget {prefix}Judge {prefix}Target"
        for prefix in ("Anthropic", "Bedrock", "Local", "OpenAI", "SystemOne")
    },
}
RUNNING = """case failed limit samples shuffle-options batch concurrency timeout scheduler resume cache max-cost
    perimeter enforce allow-program compare false-alarm-rate confirm margin unpaired by errors json verbose"""
OF_A_PACK = "judge user min-accuracy system template cluster-by price max-tokens key-variable"
SIDE_RUN = "price max-tokens key-variable concurrency timeout resume cache max-cost perimeter enforce allow-program"
FLAGS = {
    "run": f"{RUNNING} target",
    "audit": f"{RUNNING} {OF_A_PACK} target tenant",
    "rejudge": f"{RUNNING} {OF_A_PACK} suite tenant",
    "attack": """kind secret forbid probes target json case failed limit samples compare false-alarm-rate confirm
        concurrency timeout resume cache max-cost perimeter enforce allow-program verbose""",
    "init": "",
    "generate": f"{SIDE_RUN} model count out kind with-extension tenant force json",
    "check": "json",
    "diff": f"{SIDE_RUN} suite tenant json by errors judge criterion verbose",
    "thresholds": "suite tenant json verbose max-error confidence",
    "import": """
        out layout map question options type index-base label-is columns sheet where limit skip-bad-rows force json
        each grade""",
    "mcp": "",
    "view": "port no-open locale",
    "list": "suite tenant json",
    "history": "suite tenant json",
    "show": "suite tenant json case",
    "align": f"{SIDE_RUN} assertion out run force json",
    "causes": f"{SIDE_RUN} suite tenant judge json",
    "export": "failed as-cases force suite tenant out",
    "prune": "suite tenant json keep dry-run",
    "promote": "suite tenant json case",
    "compare": "suite tenant json false-alarm-rate unpaired verbose",
    "report": """suite tenant out format leaderboard compare against false-alarm-rate unpaired redacted by errors
        locale force""",
    "redact": "suite tenant out force",
    "labels": "suite tenant out size assertion force locale",
    "agreement": "suite tenant json run assertion",
}


@pytest.mark.parametrize("name", EXPORTS)
def test_exported_names(name):
    module = import_module(name)
    assert sorted(module.__all__) == sorted(EXPORTS[name].split())
    assert all(hasattr(module, exported) for exported in module.__all__)


def test_commands_and_flags():
    found = {
        name: {option[2:] for parameter in command.params for option in parameter.opts if option.startswith("--")}
        for name, command in get_command(app).commands.items()
    }
    assert found == {name: set(flags.split()) for name, flags in FLAGS.items()}
