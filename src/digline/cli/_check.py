"""`digline check`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path

from digline.cli._cautions import missing_key, unshown_text
from digline.cli._exit_codes import FINE
from digline.cli._output import say, show_json
from digline.core import InputError
from digline.report._words import plural


def check_file(path: Path, as_json: bool) -> int:
    notes = []
    if path.suffix.lower() == ".py":
        from digline.run._load import load_suite
        from digline.run._plan import Plan

        with redirect_stdout(sys.stderr):
            plan = Plan(*load_suite(path))
        if problems := [*plan.problems(), *plan.gaps()]:
            raise InputError(*(f"{path}: {problem}" for problem in problems))
        cases = plan.suite.cases
        found = f"{plural(len(cases), 'case')} and {plural(len(plan.rules), 'assertion')}"
    else:
        from digline.datasets import load_pack

        cases = load_pack(path)
        notes = [*unshown_text(cases), *missing_key(cases)]
        decisions = [case.decision for case in cases if not case.suspended]
        kinds = {
            "closed question": sum(bool(item and item.accepted) for item in decisions),
            "ungraded closed question": sum(bool(item and not item.accepted) for item in decisions),
            "open scenario": decisions.count(None),
        }
        found = ", ".join(plural(number, kind) for kind, number in kinds.items() if number) or "nothing that can be run"
    skipped = {case.id: case.suspended for case in cases if case.suspended}
    if as_json:
        show_json({"status": "valid", "problems": [], "cases": len(cases), "skipped": skipped, "notes": notes})
        return FINE
    for case_id, why in skipped.items():
        say(f"Will be skipped: {case_id}: {why}")
    for note in notes:
        say(f"Note: {note}")
    say(f"{path} is valid: {found}" + f"; {len(skipped):,} will be skipped" * bool(skipped) + ".")
    return FINE
