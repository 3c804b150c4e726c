"""JMESPaths into a service's reply, and what each must give."""

from collections.abc import Mapping
from typing import Any

import jmespath
from jmespath.exceptions import JMESPathError
from jmespath.visitor import TreeInterpreter

from digline.core import InputError
from digline.core.messages import UnknownShape, shape
from digline.core.values import amount, is_whole
from digline.targets.http.draft import Draft, Parts


class ReplyPath:
    """A path, and the `name` of the argument that gave it."""

    def __init__(self, name: str, expression: str) -> None:
        if not isinstance(expression, str):
            raise TypeError(f"{name} must be a JMESPath such as 'data.{name}', got {expression!r}.")
        try:
            self._tree = jmespath.compile(expression).parsed
        except JMESPathError:
            raise InputError(
                f"{name} must be a JMESPath such as 'choices[0].text' or 'passages[].id', got {expression!r}. "
                "It starts with no $, and a name with a dash or a space goes in double quotes."
            ) from None
        self.name = name
        self.expression = expression

    def __str__(self) -> str:
        return f"{self.name} = {self.expression!r}"

    def find(self, data: Any) -> Any:
        """What it matches, or `None`. An empty list is a match, unless items were there and lacked the field.

        Raises `ValueError` if it leaves out some passages, ids or costs, which would change a rank or a sum.
        """
        interpreter = _Counting()
        try:
            found = interpreter.visit(self._tree, data)
        except JMESPathError as error:
            # Its message quotes the reply's values.
            raise ValueError(
                f"{self} cannot be applied ({type(error).__name__}). The reply's shape is {shape(data)}."
            ) from None
        if interpreter.left_out and found == []:
            return None
        if interpreter.left_out and found is not None and self.name in ("context", "sources", "cost"):
            raise ValueError(f"{self} matches only some items of the list. The reply's shape is {shape(data)}.")
        return found

    def checked(self, value: Any) -> Any:
        """What it matched, in the form that a response takes. Raises `ValueError` if it is of the wrong kind."""
        items = value if isinstance(value, list) else [value]
        match self.name:
            case "context" if not all(isinstance(item, str) for item in items):
                raise self.misfit("each passage's text, as 'passages[].text' does", value)
            case "sources" if not all(isinstance(item, str) or is_whole(item) for item in items):
                raise self.misfit("each source's id, as 'passages[].id' does", value)
            case "session" if not isinstance(value, str) and not is_whole(value):
                raise self.misfit("the conversation's id", value)
            case "context" | "sources":
                return items
            case "cost":
                try:  # Money is often sent as text, to keep it exact.
                    return amount(float(value) if isinstance(value, str) else value, "cost")
                except (ValueError, OverflowError):
                    raise ValueError(f"{self} must give a number of dollars, 0 or more.") from None
        return value

    def misfit(self, wanted: str, value: Any) -> ValueError:
        """The error for a match of the wrong kind."""
        return ValueError(f"{self} must give {wanted}, but it gives {shape(value)}.")


Paths = Mapping[str, ReplyPath]


def collect(paths: Paths, data: Any, found: Parts, calls: Draft) -> None:
    """Put what each path matches in `found`, and the tool calls in `calls`. The cost is kept even if this raises.

    Over a stream's events, passages and sources add up, unless a list repeats all those so far. Otherwise the last
    match counts.
    """
    for path in sorted(paths.values(), key=lambda path: path.name != "cost"):
        if (value := path.find(data)) is None:
            continue
        if path.name == "tool_calls":
            try:
                calls.add_calls(value)
            except UnknownShape:
                wanted = "each call's name and arguments, as 'steps[].{name: action, arguments: with}' does"
                raise path.misfit(wanted, value) from None
        else:
            value, earlier = path.checked(value), found.get(path.name, [])
            adds_up = path.name in ("context", "sources") and value[: len(earlier)] != earlier
            found[path.name] = earlier + value if adds_up else value


def require_all(paths: Paths, found: Parts, seen: list[Any]) -> None:
    """Raise `ValueError` if a path matched nothing in any of `seen`. A session's id need not come twice."""
    missing = [path for name, path in paths.items() if name not in found and name != "session"]
    if not missing:
        return
    advice = ""
    if (path := missing[0]).name in ("context", "sources", "tool_calls"):
        advice = f" If the service leaves out an empty list, write '{path.expression} || `[]`'."
    shapes = " or ".join(list(dict.fromkeys(map(shape, seen)))[:3]) or "not JSON"
    raise ValueError(f"Nothing in the reply matches {' or '.join(map(str, missing))}. Its shape is {shapes}.{advice}")


class _Counting(TreeInterpreter):
    """Counts the items that `list[].field` silently leaves out because they have no such field."""

    left_out = 0

    def visit_projection(self, node: Any, value: Any) -> Any:
        return self._counted(super().visit_projection, node, value)

    def visit_filter_projection(self, node: Any, value: Any) -> Any:
        return self._counted(super().visit_filter_projection, node, value)

    def _counted(self, project: Any, node: Any, value: Any) -> Any:
        items, _, *condition = node["children"]
        found = project(node, value)
        whole = project({**node, "children": [items, {"type": "identity", "children": []}, *condition]}, value)
        self.left_out += len(whole or ()) - len(found or ())
        return found
