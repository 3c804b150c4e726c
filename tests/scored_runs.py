"""Runs whose verdicts a test states, sample by sample."""

from dataclasses import replace

from digline.core import Case, Check, Suite, Verdict
from digline.run import execute


def stated(name, marks, **limits):
    """A check that gives each case its `marks` in turn: a score, a status with a score, or `None` for an error."""
    left = {case_id: list(each) for case_id, each in marks.items()}

    async def check(response, case):
        mark = left[case.id].pop(0)
        if mark is None:
            raise RuntimeError("It could not tell.")
        return Verdict(*mark) if isinstance(mark, tuple) else float(mark)

    return Check(check, name=name, **{"threshold": 0.6, **limits})


def numbered(rows):
    return {f"c{number}": row for number, row in enumerate(rows)}


async def answer(case):
    return f"About {case.id}."


def run_of(rows, *, others=(), whole=(), fields=lambda number: {}, suite=None, **limits):
    """A case for each row of marks, graded by the check `score`. `fields` gives a case's other fields."""
    marks = numbered(rows)
    cases = [Case(case_id, **fields(number)) for number, case_id in enumerate(marks)]
    checks = [stated("score", marks, **limits), *others]
    run = execute(Suite("s", cases, checks, samples=len(rows[0]), run_assertions=whole, **suite or {}), answer)
    # The marks stand for the answers, so they are no part of a check's fingerprint.
    return replace(run, assertions=tuple(replace(rule, settings="", version="") for rule in run.assertions))


def positives(count):
    """`fields` that label the first `count` cases positive."""
    return lambda number: {"label": "positive" if number < count else "negative"}


PASS, FAIL, MOSTLY, SELDOM = [1, 1, 1], [0, 0, 0], [1, 1, 0], [1, 0, 0]
