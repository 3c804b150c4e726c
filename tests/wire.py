"""Replies in each provider's wire format."""

import json
import math

from digline.testing._server import Sent


def chat(text="ok", *, finish="stop", usage=(100, 10), model="m-2026", logprobs=None, **message):
    choice = {"index": 0, "message": {"role": "assistant", "content": text, **message}, "finish_reason": finish}
    if logprobs:
        top = [{"token": token, "logprob": math.log(p)} for token, p in logprobs.items()]
        choice["logprobs"] = {"content": [{**top[0], "top_logprobs": top}]}
    reply = {"id": "1", "object": "chat.completion", "model": model, "choices": [choice]}
    if usage:
        reply["usage"] = {"prompt_tokens": usage[0], "completion_tokens": usage[1], "total_tokens": sum(usage)}
    return reply


def verdict(score=1.0, reason="Fine.", **options):
    return chat(json.dumps({"reason": reason, "score": score}), **options)


def error(status, message="No.", headers=None, **fields):
    return Sent(status, {"error": {"message": message, **fields}}, headers or {})


def said(received):
    """The last message of a chat request."""
    return received.json["messages"][-1]["content"]


def target_and_judge(received):
    return verdict() if received.json["model"] == "judge" else chat(f"Echo: {said(received)}")


def script(*replies):
    """Gives each reply in turn, and then the last for ever."""
    queue = list(replies)
    return lambda received: queue.pop(0) if len(queue) > 1 else queue[0]


def system_one(body):
    """Puts 0.8 on the first option of every question."""
    answers = {}
    for name, question in body["questions"].items():
        if question["type"] == "noul":
            answers[name] = {"type": "noul", "noul": 0.8}
            continue
        keys = [str(key) for key in (question["criteria"] if question["type"] == "choice" else range(5))]
        shares = {key: 0.2 / (len(keys) - 1) for key in keys} | {keys[0]: 0.8}
        answer = {"choice": keys[0]} if question["type"] == "choice" else {"score": 0.5}
        answers[name] = {"type": question["type"], "probabilities": shares, "confidence": 0.3, **answer}
    return {"model": body["model"], "answers": answers, "usage": {"input_tokens": 100, "output_tokens": 1}}


def responses(text="ok", *items, status="completed", usage=(100, 10), logprobs=None, **fields):
    """A reply of OpenAI's Responses API. `items` come before its message, which it lacks if `text` is `None`."""
    part = {"type": "output_text", "text": text, "annotations": []}
    if logprobs:
        top = [{"token": token, "bytes": [], "logprob": math.log(p)} for token, p in logprobs.items()]
        part["logprobs"] = [{**top[0], "top_logprobs": top}]
    message = {"type": "message", "id": "msg_a", "role": "assistant", "status": "completed", "content": [part]}
    output = list(items) if text is None else [*items, message]
    counts = {"input_tokens": usage[0], "output_tokens": usage[1], "total_tokens": sum(usage)}
    return {"id": "resp_a", "model": "m-2026", "status": status, "output": output, "usage": counts, **fields}


def converse(*blocks, stop="end_turn", **usage):
    """A reply of Bedrock's Converse API. A block may be given as its text."""
    content = [{"text": block} if isinstance(block, str) else block for block in blocks or ["ok"]]
    return {
        "output": {"message": {"role": "assistant", "content": content}},
        "stopReason": stop,
        "usage": {"inputTokens": 1000, "outputTokens": 100, "totalTokens": 1100, **usage},
        "metrics": {"latencyMs": 5},
    }
