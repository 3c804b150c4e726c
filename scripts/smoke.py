"""Run by check-install.sh where digline and one plugin are installed: audits a pack and writes its report."""

import json
import os
import shlex
import subprocess
import sys
from importlib.metadata import distributions, metadata
from importlib.resources import files
from pathlib import Path

from digline.testing._server import Server

NEEDS = {
    "openai": "openai",
    "anthropic": "anthropic",
    "bedrock": "botocore",
    "systemone": "digline-eval-systemone",
    "local": "ctranslate2",
}
# One reply that each of the four wire formats can read.
REPLY = {
    "choices": [{"message": {"content": "yes"}, "finish_reason": "stop"}],
    "content": [{"type": "text", "text": "yes"}],
    "stop_reason": "end_turn",
    "output": {"message": {"content": [{"text": "yes"}]}},
    "stopReason": "end_turn",
    "answers": {"answer": {"type": "choice", "choice": "yes", "probabilities": {"yes": 0.9, "no": 0.1}}},
}


def digline(*arguments: str) -> "subprocess.CompletedProcess[str]":
    return subprocess.run([Path(sys.executable).with_name("digline"), *arguments], capture_output=True, text=True)


# Bedrock's requests go to the loopback server too, signed with made-up credentials.
for variable in [name for name in os.environ if name.startswith("AWS_")]:
    del os.environ[variable]
os.environ.update(
    AWS_ACCESS_KEY_ID="AKIAFAKEFAKEFAKE0123",
    AWS_SECRET_ACCESS_KEY="fake-secret-0123",
    AWS_DEFAULT_REGION="eu-central-1",
    AWS_EC2_METADATA_DISABLED="true",
    AWS_CONFIG_FILE=os.devnull,
)

plugin = sys.argv[1]
installed = {distribution.name.lower() for distribution in distributions()}
assert installed & {*NEEDS.values(), "digline"} == {NEEDS[plugin]}, installed
for package, name in (("digline", "digline-eval"), (f"digline_{plugin}", f"digline-eval-{plugin}")):
    assert files(package).joinpath("py.typed").is_file(), package
    assert all(metadata(name)[field] for field in ("Summary", "License-Expression", "Requires-Python", "Description"))

decision = {"instructions": "Is the sky blue?", "criteria": {"yes": None, "no": None}, "accepted": ["yes"]}
Path("pack.json").write_text(json.dumps([{"name": "sky", "documents": ["The sky is blue."], "decision": decision}]))
with Server(lambda received: REPLY) as server:
    spec = "local:google/flan-t5-small" if plugin == "local" else f"{plugin}:model@{server.url}"
    audited = digline("audit", "pack.json", "--target", spec, "--json", "--perimeter", "127.0.0.1")
assert audited.returncode == 0 and json.loads(audited.stdout)["targets"][0]["accuracy"] is not None, audited
assert digline("report").returncode == 0 and "Is the sky blue?" in Path("digline-report.html").read_text()

other = "anthropic" if plugin == "systemone" else "systemone"
Path("suite.py").write_text(f"import digline_{other}")
for refused in (digline("run", "suite.py"), digline("audit", "pack.json", "--target", f"{other}:model")):
    (source,) = shlex.split(refused.stderr.partition("pip install ")[2])
    assert refused.returncode == 64 and other in source and ("git+file:" in source or Path(source).exists()), refused
