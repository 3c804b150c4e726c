"""Bring the catalogues of the reports' words into step with the code.

    uv run python scripts/catalogue.py

Each language's catalogue loses the templates that are gone and gains the new ones, empty, for a translator to fill.
"""

import ast
import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from digline.core.values import SENTENCES
from digline.report.render.html.page import TEMPLATE

SOURCE = Path(__file__).parents[1] / "src" / "digline"
LOCALES = SOURCE / "report" / "locales"
_FORMS = {"tr": 1, "tr_n": 2, "sentence": 1, "sentence_n": 2}
"""The functions that take templates, with how many each takes."""


class Use(NamedTuple):
    """A call in the file at `path`. A template that is not a literal is `None`."""

    path: str
    templates: tuple[Any, ...]


def uses() -> Iterator[Use]:
    """Every call that gives a report words, in the order of the files and of their lines."""
    for path in sorted([*(SOURCE / "report").rglob("*.py"), *(SOURCE / "analysis").rglob("*.py")]):
        for _, found in sorted(_in_python(path.read_text(encoding="utf-8")), key=lambda call: call[0]):
            yield Use(path.relative_to(SOURCE).as_posix(), found)
    for path in sorted((SOURCE / "report" / "render" / "html" / "assets").iterdir()):
        for match in TEMPLATE.finditer(path.read_text(encoding="utf-8")):
            yield Use(path.relative_to(SOURCE).as_posix(), (match["in_script"] or match["in_markup"],))
    yield from (Use("core/values/runs/blind_spot.py", (template,)) for template in SENTENCES.values())


def _in_python(text: str) -> Iterator[tuple[int, tuple[Any, ...]]]:
    for call in ast.walk(ast.parse(text)):
        if isinstance(call, ast.Call) and isinstance(call.func, ast.Name) and call.func.id in _FORMS:
            given = call.args[: _FORMS[call.func.id]]
            yield call.lineno, tuple(item.value if isinstance(item, ast.Constant) else None for item in given)


def templates() -> tuple[set[str], dict[str, str]]:
    """The templates in the code: those with one form, and the plural of each that counts something."""
    found = [use.templates for use in uses() if None not in use.templates]
    return {forms[0] for forms in found if len(forms) == 1}, dict(forms for forms in found if len(forms) == 2)


def in_step(catalogue: dict[str, Any]) -> dict[str, Any]:
    """`catalogue` with exactly the templates that are in the code."""
    texts, plurals = templates()
    return catalogue | {
        "texts": {key: catalogue["texts"].get(key, "") for key in texts},
        "plurals": {key: catalogue["plurals"].get(key, ["", ""]) for key in plurals},
    }


def laid_out(catalogue: dict[str, Any]) -> str:
    """JSON with the entries sorted and one to a line, so that two people's edits merge."""
    dumps = partial(json.dumps, ensure_ascii=False)
    members = []
    for name, value in catalogue.items():
        if isinstance(value, dict):
            entries = ",\n".join(f"    {dumps(key)}: {dumps(value[key])}" for key in sorted(value))
            members.append(f"  {dumps(name)}: {{\n{entries}\n  }}")
        else:
            members.append(f"  {dumps(name)}: {dumps(value)}")
    return "{\n" + ",\n".join(members) + "\n}\n"


def main() -> None:
    for path in sorted(LOCALES.glob("*.json")):
        catalogue = in_step(json.loads(path.read_bytes()))
        path.write_text(laid_out(catalogue), encoding="utf-8")
        empty = [key for key, text in catalogue["texts"].items() if not text]
        empty += [key for key, forms in catalogue["plurals"].items() if not all(forms)]
        print(f"{path.name}: {len(empty)} templates to translate", *sorted(empty), sep="\n  ")


if __name__ == "__main__":
    main()
