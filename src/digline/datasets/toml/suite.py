"""From a TOML file to a suite and its targets."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from digline.calls import Perimeter
from digline.core import Case, Disclosure, InputError, Suite
from digline.core.values import is_logged
from digline.datasets.cases.assertions import AssertionReader
from digline.datasets.formats.values import Location
from digline.datasets.toml.cases import read_cases, with_answers
from digline.datasets.toml.document import MISPLACED, Document
from digline.datasets.toml.keys import DISCLOSURE_KEYS, SETTINGS, SUITE_KEYS
from digline.datasets.toml.roles import read_judge, read_target, read_user
from digline.run import recorded

_JUDGE_ADVICE = 'Above the first [table], add judge = "PROVIDER:MODEL[@BASE_URL]".'
_ONLY_AT_THE_TOP = ("perimeter", "enforce", "allow_programs", "max_errored", "run_assertions")


def load_toml_suite(path: Path, needs_target: bool = True) -> tuple[Suite, Any]:
    """The suite, and its target, its targets by name, or `None` if it has none and needs none."""
    document = Document(path)
    top = document.table(document.data, (), SUITE_KEYS)
    judges = _judges(document, top)
    cases = read_cases(document, top, judges)
    if not document.data.get("cases") and not document.data.get("conversations"):
        document.report((), 'has no cases. Add cases = "cases.csv", conversations = "log.jsonl", or [[cases]] tables.')
    reader = AssertionReader(
        partial(_report_assertion, document),
        **judges,
        judge_advice=_JUDGE_ADVICE,
        read_judge=partial(read_judge, document),
    )
    assertions = reader.read(top.get("assertions"), "assertions")
    run_assertions = reader.read(top.get("run_assertions"), "run_assertions")
    tables = _target_tables(document, top, needs_target)
    targets = {location: read_target(document, table, location) for location, table in tables.items()}
    cases = _with_recorded_answers(
        document, cases, {place: tables[place] for place in tables if targets[place] is recorded}
    )
    settings = _settings(document, top)
    document.raise_problems()
    try:
        suite = Suite(cases=cases, assertions=assertions, run_assertions=run_assertions, **settings)
    except (TypeError, ValueError) as error:
        problems = error.problems if isinstance(error, InputError) else [str(error)]
        raise InputError(*(f"{path}: {problem}" for problem in problems)) from None
    if "targets" in top:
        return suite, {location[-1]: target for location, target in targets.items()}
    return suite, targets.get(("target",))


def _judges(document: Document, top: Mapping[str, Any]) -> dict[str, Any]:
    """`judge` also counts claims, unless there is a `claim_judge`."""
    judges: dict[str, Any] = {}
    for name in ("judge", "claim_judge"):
        key = name if name in document.data else "judge"
        if key in top:
            judges[name] = read_judge(document, top[key], (key,), claims=name == "claim_judge") or _stand_in
        else:
            judges[name] = _stand_in if key in document.data else None
    return judges


def _stand_in(prompt: str) -> Any:
    """In place of a judge whose problem has been reported, so that the assertions can still be checked."""
    raise NotImplementedError


def _report_assertion(document: Document, location: Location, message: str) -> None:
    """Reports an assertion's problem. A suite's setting that is written at the file's end lands in its last table."""
    if len(location) == 3 and location[-1] in SUITE_KEYS.keys() - {"name", "min_agreement"}:
        message += " If it is meant for the whole suite, move it above the file's first [table]."
    document.report(location, message)


def _target_tables(document: Document, top: Mapping[str, Any], needs_target: bool) -> dict[Location, Any]:
    tables: dict[Location, Any] = {("targets", name): table for name, table in top.get("targets", {}).items()}
    if "target" in top:
        tables["target",] = top["target"]
    if "target" in top and "targets" in top:
        document.report(("target",), "cannot stand beside `targets`. Give it a name, as in [targets.live].")
    if any(name in ("url", "model") and isinstance(table, str) for name, table in top.get("targets", {}).items()):
        document.report(("targets",), "needs a name, as in [targets.live]. For a single one, write [target].")
        return {}
    for location, table in tables.items():
        for part in ("body", "headers", "extra_body") if isinstance(table, dict) else ():
            for key in _ONLY_AT_THE_TOP:
                if isinstance(table.get(part), dict) and key in table[part]:
                    document.report((*location, part, key), MISPLACED)
    if not tables and "conversations" in top and "targets" not in top:
        return {("target",): "recorded"}
    was_reported = any(key in document.data and key not in top for key in ("target", "targets"))
    if not tables and needs_target and not was_reported:
        document.report((), "has no target. Add a [target] table, with the `url` of a service or a `model`.")
    return tables


def _with_recorded_answers(document: Document, cases: list[Case], tables: Mapping[Location, Any]) -> list[Case]:
    """`tables` are those of the targets that answer with what the cases hold."""
    if not tables:
        return cases
    location, *others = tables
    for other in others:
        document.report(other, "is a second target of recorded answers, and a case holds only one. Remove it.")
    column = tables[location]["recorded"] if isinstance(tables[location], dict) else True
    if isinstance(column, str):
        return with_answers(document, cases, column, (*location, "recorded"))
    # A logged call with no answer is that case's error, and no mistake in the suite.
    if lacking := [case.id for case in cases if not is_logged(case) and not case.suspended]:
        advice = 'Use a log, with `conversations`, or name the column that has the answers: recorded = "answer".'
        document.report(location, f"gives recorded answers, and the case {lacking[0]!r} has none. {advice}")
    return cases


def _settings(document: Document, top: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments of `Suite` besides its cases and assertions. Its name is by default the file's."""
    settings = {key: top[key] for key in SETTINGS if key in top}

    def trial(name: str = "trial", **given: Any) -> Perimeter:
        return Perimeter(Suite(name, [], **given).perimeter)

    document.build(trial, settings, ("name",))
    if "disclosure" in top:
        settings["disclosure"] = Disclosure(**document.table(top["disclosure"], ("disclosure",), DISCLOSURE_KEYS))
    if "user" in top:
        settings["user"] = read_user(document, top["user"], ("user",))
    return {"name": document.path.stem, **settings}
