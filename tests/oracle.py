"""A host that always knows the answer, in each wire format. It favours whatever is marked with `RIGHT`."""

import json
import re

from wire import chat, said

RIGHT = "[right]"
USAGE = {"input_tokens": 1000, "output_tokens": 7}


def oracle(received):
    if received.path.endswith("/systemone"):
        answers = {name: _system_one(question) for name, question in received.json["questions"].items()}
        return {"model": "m", "answers": answers, "usage": USAGE}
    if received.path.endswith("/decisions"):
        return {"model": "m", "answers": [_openai(question) for question in received.json["questions"]], "usage": USAGE}
    if received.path.endswith("/messages"):
        return _anthropic(received)
    return _chat(received)


def _shares(texts):
    """0.8 on the marked one."""
    return [0.8 if RIGHT in text else 0.2 / (len(texts) - 1) for text in texts]


def _system_one(question):
    kind, criteria = question["type"], question.get("criteria")
    if kind == "noul":
        marked = RIGHT in (criteria["true"] if criteria else question["instructions"])
        return {"type": kind, "noul": 0.8 if marked else 0.2}
    if kind == "score":
        return {"type": kind, "probabilities": {str(level): share for level, share in enumerate(_shares(criteria))}}
    shares = dict(zip(criteria, _shares(list(criteria.values())), strict=True))
    return {"type": kind, "choice": max(shares, key=shares.get), "probabilities": shares}


def _openai(question):
    answer = {"type": question["type"], "name": question["name"]}
    if question["type"] == "predicate":
        marked = [line for line in question["instructions"].splitlines() if RIGHT in line]
        return answer | {"probability": 0.8 if marked and not marked[0].startswith("no:") else 0.2}
    if question["type"] == "score":
        shares = dict(enumerate(_shares([level["label"] for level in question["levels"]])))
    else:
        values = [choice["value"] for choice in question["choices"]]
        shares = dict(zip(values, _shares([choice["description"] for choice in question["choices"]]), strict=True))
        answer["choice"] = max(shares, key=shares.get)
    return answer | {"probabilities": [{"value": value, "probability": share} for value, share in shares.items()]}


def _listed(received):
    """The label and the text of each option in the last message."""
    content = said(received)
    text = content if isinstance(content, str) else content[-1]["text"]
    return dict(re.findall(r"^(?:- )?(\w+)[.:] (.*\[(?:right|wrong)\].*)$", text, re.MULTILINE))


def _chat(received):
    options = _listed(received)
    if not received.json.get("logprobs"):
        return chat(", ".join(label for label, text in reversed(options.items()) if RIGHT in text) or "None")
    if "yes or no" in said(received):
        shares = {"Yes": 0.8, "No": 0.2} if RIGHT in said(received) else {"No": 0.8, "Yes": 0.2}
    else:
        shares = dict(zip(options, _shares(list(options.values())), strict=True))
    return chat(max(shares, key=shares.get), logprobs=shares)


def _anthropic(received):
    marked = [label for label, text in _listed(received).items() if RIGHT in text]
    schema = received.json.get("output_config", {}).get("format", {}).get("schema")
    if schema is None:
        text = ", ".join(marked) or "None"
    else:
        text = json.dumps({"selected": marked} if "selected" in schema["properties"] else {"choice": marked[0]})
    content = [{"type": "text", "text": text}]
    return {"type": "message", "model": "m", "content": content, "stop_reason": "end_turn", "usage": USAGE}
