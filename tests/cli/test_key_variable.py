"""`--key-variable` gives a key to one model that is named by a spec, and to no other."""

import json
from pathlib import Path

import pytest

from digline.workspace import Workspace
from wire import chat, system_one, verdict

GUILTY = {"instructions": "Guilty?", "criteria": {"yes": None, "no": None}, "accepted": ["yes"]}
PACK = [
    {"name": "closed", "decision": GUILTY},
    {"name": "open", "description": "Get advice.", "test_prompt": "What now?", "expected_behavior": ["Helps"]},
]


@pytest.fixture
def host(digline, serve, monkeypatch):
    def answer(got):
        if got.path.endswith("systemone"):
            return system_one(got.json)
        return verdict(0.9) if got.json["model"] == "judge" else chat("yes")

    Path("pack.json").write_text(json.dumps(PACK))
    for role in ("decider", "judge", "user"):
        monkeypatch.setenv(f"{role.upper()}_KEY", f"{role}-0123456789")
    return serve(answer)


def keys_at(host):
    return {(got.json["model"], got.headers.get("authorization")) for got in host.received}


def test_each_role_gets_its_own_key(digline, host):
    decider, judge, user = (f"{name}@{host.url}/v1" for name in ("systemone:decider", "openai:judge", "openai:user"))
    roles = ["--target", decider, "--target", f"openai:chat@{host.url}/v1", "--judge", judge, "--user", user]
    keys = [f"{decider}=DECIDER_KEY", f"{judge}=JUDGE_KEY", f"{user}/=USER_KEY"]
    result = digline("audit", "pack.json", *roles, *(word for key in keys for word in ("--key-variable", key)))
    assert result.code == 0, result.out
    named = {(role, f"Bearer {role}-0123456789") for role in ("decider", "judge", "user")}
    assert keys_at(host) == {*named, ("chat", "Bearer digline-no-key")}
    assert not any(b"0123456789" in path.read_bytes() for path in Path(".digline").rglob("*.json*"))
    host.received.clear()
    assert digline("rejudge", "--judge", judge, "--key-variable", f"{judge}=USER_KEY").code == 0
    assert keys_at(host) == {("judge", "Bearer user-0123456789")}


def test_python_takes_a_mapping_and_a_mode_makes_no_other_model(host):
    keys = {f"openai:m@{host.url}/v1": "DECIDER_KEY"}
    Workspace(".").audit("pack.json", f"openai+text:m@{host.url}/v1", key_variable=keys)
    assert keys_at(host) == {("m", "Bearer decider-0123456789")}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("SPEC=UNSET_KEY", "UNSET_KEY, which is not set"),
        ("SPEC=sk-planted1a2b3c", "SPEC=NAME"),
        ("SPEC=planted1a2b3c", "SPEC=NAME"),
        ("DECIDER_KEY", "SPEC=NAME"),
        ("systemone:m=DECIDER_KEY", "in full"),
    ],
)
def test_a_mistake_is_refused_before_any_request(digline, host, given, message):
    spec = f"systemone:m@{host.url}"
    result = digline("audit", "pack.json", "--target", spec, "--key-variable", given.replace("SPEC", spec))
    assert message in result.err and "planted" not in result.err
    assert result.code != 0 and not host.received


def test_a_key_in_a_url_is_not_sent_to_workers(digline, host):
    chat, judge = f"openai:chat@{host.url}/v1", f"openai:judge@{host.url}/v1"
    digline("audit", "pack.json", "--target", chat, "--judge", judge)
    host.received.clear()
    for command in (["audit", "pack.json", "--target", chat], ["rejudge"]):
        result = digline(*command, "--judge", f"{judge}?key=planted", "--scheduler", host.url)
        assert result.code == 64 and "keys are not sent to workers" in result.err and "planted" not in result.err
    assert not host.received
