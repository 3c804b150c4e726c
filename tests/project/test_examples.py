"""The examples that need no model, or whose models a loopback server can stand for."""

import csv
import re
import shutil
from pathlib import Path

from wire import chat, said

ROOT = Path(__file__).parents[2]


def test_three_prompts_by_two_models_in_one_command(digline, serve):
    shutil.copytree(ROOT / "examples" / "prompts-and-models", ".", dirs_exist_ok=True)
    tickets = list(csv.DictReader(Path("tickets.csv").read_text().splitlines()))

    def route(received):
        """The small model is as good as the other with the bare prompt alone."""
        team = next(ticket["expected"] for ticket in tickets if ticket["ticket"] in said(received))
        return chat(team if received.json["model"] == "base" or said(received).startswith("Classify") else "billing")

    url, suite = serve(route).url, Path("suite.toml").read_text()
    for model, price in {"small": 1, "base": 10}.items():
        served = f'"openai:{model}@{url}/v1"\npricing = {{ input_per_mtok = {price}, output_per_mtok = {price} }}'
        suite = suite.replace(f'"local:google/flan-t5-{model}"', served)
    Path("suite.toml").write_text(suite)
    result = digline("run", "suite.toml")
    assert result.code == 1 and re.search(r"cheapest[^.]* small-bare", " ".join(result.out.split())), result.out
    found = digline("run", "suite.toml", "--json").json
    assert [entry["assertions"][0]["passed"] for entry in found["targets"]] == [60, 20, 20, 60, 60, 60]
    assert {pair["second"] for pair in found["contrasts"] if pair["decided"]} == {"small-options", "small-question"}
    assert digline("run", "suite.toml", "--target", "small-bare").code == 0


def test_the_toml_in_the_manual_is_valid(digline):
    Path("log.jsonl").write_text(
        '{"messages": [{"role": "user", "content": "a"}, {"role": "assistant", "content": "b"}]}'
    )
    (text,) = re.findall(r"^```toml\n(.*?)^```", (ROOT / "docs" / "toml.md").read_text(), re.MULTILINE | re.DOTALL)
    Path("suite.toml").write_text(text)
    assert digline("check", "suite.toml").code == 0
    assert digline("check", ROOT / "examples" / "rag-service" / "suite.toml").code == 0
