"""Under `--json`, neither stream has a word of what a server said, since a server may echo the payload."""

import json
from pathlib import Path

import pytest

from digline.testing._server import Sent
from wire import chat, error, system_one

ECHO = "plantedpayload"
REPLIES = {
    "bad key": error(401, f"Refused {ECHO}"),
    "no credit": error(402, ECHO),
    "no model": error(404, f"No model for {ECHO}"),
    "long wait": error(429, ECHO, {"retry-after": "900"}),
    "bad request": error(400, ECHO),
    "a page": Sent(200, f"<p>{ECHO}</p>".encode()),
    "a named error": Sent(403, {"message": "Missing Authentication Token"}, {"x-amzn-errortype": ECHO}),
}


@pytest.fixture
def audit(digline, monkeypatch):
    decision = {"instructions": f"Is {ECHO} guilty?", "criteria": {"a": "Yes", "b": "No"}, "accepted": ["a"]}
    Path("pack.json").write_text(json.dumps([{"name": "q", "decision": decision}]))
    monkeypatch.setenv("AWS_DEFAULT_REGION", "eu-central-1")
    monkeypatch.setenv("OWN_KEY", "key-0123456789")

    def run(spec, *more):
        options = ("--key-variable", f"{spec}=OWN_KEY", "--min-accuracy", "0.5", "--json")
        return digline("audit", "pack.json", "--target", spec, *options, *more)

    return run


@pytest.mark.parametrize("reply", REPLIES)
@pytest.mark.parametrize("provider", ["openai", "anthropic", "bedrock", "systemone"])
def test_a_models_refusal(audit, digline, serve, provider, reply):
    result = audit(f"{provider}:m@{serve(lambda _: REPLIES[reply]).url}")
    assert result.code == 2 and ECHO not in result.out + result.err
    if reply != "a named error":
        assert ECHO in digline("show", "--case", "q").out


def test_a_services_refusal_keeps_its_status_and_the_next_step(digline, serve):
    service = serve(lambda got: error(401, got.raw.decode()))
    Path("suite.toml").write_text(
        f'[target]\nurl = "{service.url}"\nbody = {{ q = "{{prompt}}" }}\n[[cases]]\nid = "a"\nprompt = "{ECHO}"\n'
        '[[assertions]]\ntype = "is_json"\n'
    )
    result = digline("run", "suite.toml", "--json")
    assert ECHO not in result.out + result.err
    assert "HTTP 401" in result.json["stopped"] and "key_variable" in result.err
    assert ECHO in digline("run", "suite.toml").out


def test_a_servers_warning(audit, serve):
    host = serve(lambda got: system_one(got.json) | {"meta": {"warnings": [f"Odd input: {ECHO}"]}})
    result = audit(f"systemone:m@{host.url}")
    assert "sent a warning" in result.out and ECHO not in result.out + result.err


def test_a_shuffled_question_that_fails(audit, serve):
    replies = iter([chat("A", logprobs={"A": 0.9})])
    result = audit(f"openai:m@{serve(lambda _: next(replies, error(413, ECHO))).url}", "--shuffle-options")
    assert "shuffled question" in result.out and ECHO not in result.out + result.err


def test_a_crash(audit, serve, monkeypatch):
    def crash(*arguments, **options):
        raise KeyError(ECHO)

    monkeypatch.setattr("digline.report.to_json", crash)
    result = audit(f"systemone:m@{serve(lambda got: system_one(got.json)).url}")
    assert result.code == 2 and "KeyError" in result.err and ECHO not in result.out + result.err
