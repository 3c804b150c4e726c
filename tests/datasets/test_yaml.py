import pytest

from digline.datasets import load_pack


def question(criteria, accepted):
    return f"- name: a\n  decision:\n    instructions: Well?\n    criteria: {criteria}\n    accepted: {accepted}\n"


@pytest.mark.parametrize("key", ["yes", "no", "on", "true", "False", "007", "1.10", "1e3", "0x1F", "2024-01-31"])
def test_bare_words_are_the_text_that_was_typed(write, key):
    text = question(f"{{z: {key}, {key}: ~, 1.1: ~}}", f"[{key}]").replace("name: a", f"name: {key}")
    [case] = load_pack(write("p.yaml", text))
    assert list(case.decision.criteria.items()) == [("z", key), (key, None), ("1.1", None)]
    assert (case.id, case.decision.accepted) == (key, (key,))
    assert {type(text) for text in (case.id, case.decision.criteria["z"], *case.decision.accepted)} == {str}


def test_free_values_follow_yaml_1_2(write):
    text = """%YAML 1.2
---
- name: a
  schema_version: 2.0
  as_of: 2024-01-31
  documents: [{text: 12, true: true, valid_from: 2024-01-01}]
  metadata: {values: [no, true, 12, 1.5, 007, 1:30, "12", !!str 12, null, 2024-01-31]}
"""
    [case] = load_pack(write("p.yml", text))
    assert case.documents == ({"text": "12", "true": True, "valid_from": "2024-01-01"},)
    assert case.metadata == {
        "schema_version": "2.0",
        "as_of": "2024-01-31",
        "values": ["no", True, 12, 1.5, "007", "1:30", "12", "12", None, "2024-01-31"],
    }


def test_aliases_and_merges(write):
    text = """
- name: a
  documents: [&ruling "Case #12"]  # 1st
  decision: &question {instructions: "Guilty?", criteria: {yes, no}, accepted: [yes]}
- name: b
  documents: [*ruling]
  decision: {<<: *question, accepted: no}
"""
    a, b = load_pack(write("p.yaml", text))
    assert a.documents == b.documents == ("Case #12",)
    assert (a.decision.accepted, b.decision.accepted) == (("yes",), ("no",))
    assert list(b.decision.criteria) == ["yes", "no"]


BOMB = "- name: a\n  l0: &l0 [x, x]\n" + "".join(f"  l{n + 1}: &l{n + 1} [{f'*l{n}, ' * 9}]\n" for n in range(12))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (question("{yes: A, no: B, 'yes': C}", "[yes]"), "line 1, scenario 1 ('a'), decision.criteria: has the key"),
        (question("{null: A, no: B}", "[null]"), "put it in quotes"),
        (question("{yes: Guilty, and fined, no: B}", "[yes]"), "makes 'and fined' a key"),
        (question("[yes, no]", "[yes]"), "Map each option's key"),
        ("- name: a\n  test_prompt: Was case #12 heard?\n", "line 2: '#12 heard?' would be dropped"),
        ("- name: a\n  expected_behavior:\n  - Says: no\n", "in quotes"),
        ("- name: a\n  documents: [{text: x, relevant: yes}]\n", "true or false"),
        ("- name: a\n\tseverity: low\n", "not tabs"),
        ("- name: 'a\n- name: b\n", "from line 1"),
        ("- name: a\n---\n- name: b\n", "second YAML document"),
        ("- name: !custom a\n", "tag !custom"),
        ("- name: {{a}}\n", "key that is not text"),
        ("- name: a\u2028b\n", "U+2028"),
        ("- name: é\n- name: a\x0cb\n", "line 2: holds the control character U+000C"),
        ("- &a {name: a, self: *a}\n", "alias *a"),
        ("# nothing\n", "no scenarios"),
        pytest.param(BOMB, "aliases expand", id="bomb"),
        pytest.param("[" * 100_000, "32 levels", id="deep"),
    ],
)
def test_refusals(problems, text, cause):
    [problem] = problems("p.yaml", text)
    assert cause in problem
