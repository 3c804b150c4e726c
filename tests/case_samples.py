"""Runs whose cases hold conversations, pictures and every type of closed question. The content is model-written."""

import struct
import zlib
from base64 import b64encode
from dataclasses import replace

from digline.analysis import audit, compare, diff
from digline.core import Answer, Case, Check, Contains, Decision, Response, Suite, ToolCall
from digline.run import execute
from report_samples import audited

LONG_QUESTION = "Please read all of this before you answer. " * 12 + "Is the lamp covered?"
ARABIC = "iPhone الجديد مُتَوَفِّرٌ في جميع الفروع."


def picture(width=120, height=60):
    """A PNG of two colours, as a `data:` URL."""

    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    row = b"\0" + b"\xd0\x50\x40" * (width // 2) + b"\x30\x70\xc0" * (width // 2)
    head = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0))
    png = b"\x89PNG\r\n\x1a\n" + head + chunk(b"IDAT", zlib.compress(row * height)) + chunk(b"IEND", b"")
    return "data:image/png;base64," + b64encode(png).decode()


def answered(replies, assertions=None, **options):
    """A run in which each `Case` of the pairs in `replies` gets its reply. One that holds "ok" passes."""
    by_id = {case.id: reply for case, reply in replies}
    checks = assertions or [Contains("ok", name="ok")]
    suite = Suite(name="shop", cases=[case for case, _ in replies], assertions=checks, **options)
    return execute(suite, lambda case: by_id[case.id])


def agent_reply(said="", url=None):
    """A conversation with a picture, a tool that works and one that fails. `said` is added to each of its texts."""

    def call(number, name, arguments):
        entry = {"id": number, "type": "function", "function": {"name": name, "arguments": arguments}}
        return {"role": "assistant", "content": None, "tool_calls": [entry]}

    photo = {"type": "image_url", "image_url": {"url": url or picture()}}
    messages = [
        {"role": "system", "content": f"You work for the shop.{said}"},
        {"role": "user", "content": [{"type": "text", "text": f"My lamp arrived like this.{said}"}, photo]},
        call("1", f"find_order{said}", {"order": f"A-17{said}"}),
        {"role": "tool", "tool_call_id": "1", "content": f"Delivered on Monday.{said}"},
        {"role": "assistant", "content": f"Would you like a refund?{said}"},
        {"role": "user", "content": f"Yes, please.{said}"},
        call("2", "refund", {"amount": 40}),
        {"role": "tool", "tool_call_id": "2", "content": f"The card has expired.{said}", "is_error": True},
        {"role": "assistant", "content": f"Your money is on its way.{said}"},
    ]
    return Response.from_messages(messages, reasoning=f"I shall not mention the card.{said}", sources=[f"faq-2{said}"])


def varied_run():
    lookup = ToolCall("stock", {"item": "sofa"}, result={"left": 0})
    return answered(
        [
            (Case("agent", prompt="My lamp arrived like this.", relevant=["faq-2"]), agent_reply()),
            (Case("long", {"question": LONG_QUESTION}, context=["Lamps are covered.", "Bulbs are not."]), "No."),
            (Case("arabic", {"question": "هل هو متوفر؟"}), f"{ARABIC}\nIt is in every branch."),
            (Case("french", {"question": "Where can I sit?"}), "Au Café de la Gare, près du quai."),
            (Case("calls", {"item": "sofa", "town": "Bergen"}), Response("It is ok.", tool_calls=[lookup])),
            (Case("passing", {"question": "Is the gare near the cafe?"}, context=["It is next door."]), "ok"),
        ]
    )


def scored_run(scores, edited=(), spec=None):
    """Each case gets its score, passing at 0.5. `None` is an error."""
    cases = [Case(name, {"question": f"{name}?" * (2 if name in edited else 1)}) for name in scores]

    def target(case):
        if scores[case.id] is None:
            raise RuntimeError("down")
        return Response(str(scores[case.id]), input=f"As {spec or 'a clerk'}, answer: {case.vars['question']}")

    check = Check(lambda response, case: float(response.output), threshold=0.5, name="good")
    run = execute(Suite(name="scored", cases=cases, assertions=[check]), target)
    return replace(run, spec=spec, experiment=spec and "experiment-1")


def changed_comparison():
    before = dict.fromkeys(["small", "large", "middle", "same", "edited", "erroring"], 1.0)
    now = {"small": 0.9, "large": 0.55, "middle": 0.7, "same": 1.0, "edited": 0.6, "erroring": None, "added": 1.0}
    return compare(scored_run(now, edited=["edited"]), scored_run(before))


def variants():
    """Three variants and their comparisons. `terse` got worse on `b` and `warm` on `c`."""
    good = {"a": 1.0, "b": 1.0, "c": 1.0}
    scores = {"plain": good, "terse": good | {"b": 0.0}, "warm": good | {"c": 0.0}}
    runs = [scored_run(own, spec=spec) for spec, own in scores.items()]
    return diff(*runs), [compare(run, scored_run(good, spec=run.spec)) for run in runs]


def closed_audit():
    """Every type of closed question, put to two models. `fickle` changes its answer to `upheld` when shuffled."""
    topics = [f"topic-{number}" for number in range(20)]
    levels = dict.fromkeys(["low", "medium", "high"])
    decisions = {
        "topic": Decision("Which topic?", dict.fromkeys(topics), ["topic-3"]),
        "upheld": Decision("Was it upheld?", accepted=["yes"], type="yes_no"),
        "urgency": Decision("How urgent?", levels, ["high"], type="levels"),
        "harms": Decision("Which harms?", dict.fromkeys(["theft", "fraud", "arson"]), ["theft", "fraud"], type="multi"),
    }
    right = {
        "topic": Answer("topic-3", {key: 0.62 if key == "topic-3" else 0.02 for key in topics}),
        "upheld": Answer("yes", {"yes": 0.9, "no": 0.1}),
        "urgency": Answer("high", {"high": 0.6, "medium": 0.3, "low": 0.1}),
        "harms": Answer("theft, fraud", selected=["theft", "fraud"]),
    }
    chances = {"theft": 0.9, "fraud": 0.2, "arson": 0.7}
    wrong = right | {"harms": Answer("theft, arson", selected=["theft", "arson"], chances=chances)}

    def model(answers):
        return lambda case: Response(answers[case.id].choice, decision=answers[case.id])

    cases = [Case(name, decision=decision) for name, decision in decisions.items()]
    steady, fickle = audited(cases, {"steady": model(right), "fickle": model(wrong)})
    results = [replace(item, shuffled=Response("no")) if item.case_id == "upheld" else item for item in fickle.results]
    return audit(steady, replace(fickle, results=results))
