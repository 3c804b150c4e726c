"""Checks of an agent's tool calls, over the whole conversation. A call counts whether or not the tool succeeded.

A reason names tools and never quotes an argument's value or a result, since a suite may release its reasons.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from itertools import takewhile
from typing import Any, Literal, get_args

from digline.core.checks.assertion import Assertion
from digline.core.checks.evidence import other_words_in, turns_of
from digline.core.checks.slots import filled, filled_data
from digline.core.messages import UNREAD_CALL
from digline.core.reading import split_reasoning
from digline.core.values.case import Case
from digline.core.values.errors import InputError, first_few
from digline.core.values.json_data import as_text, plain
from digline.core.values.messages import MAY_HAVE_FAILED, ToolCall, tool_calls_in, tool_uses_in
from digline.core.values.response import Response
from digline.core.values.validation import is_number, not_blank
from digline.core.values.verdict import Verdict

Order = Literal["any", "subsequence", "exact"]
Match = Literal["exact", "subset"]

_CALL_GOES_ON = re.compile(r"\s*[{\[<]|[\w|>▁]")
"""What follows the markup in a call, and not in a sentence about it."""
_MOST_LISTED = 20


@dataclass(eq=False, repr=False)
class _ToolCheck(Assertion):
    _is_quick = True

    def _check_option(self, name: str, allowed: Sequence[str]) -> None:
        if (given := getattr(self, name)) not in allowed:
            raise ValueError(f"{type(self).__name__}'s {name} must be one of {', '.join(allowed)}, got {given!r}.")


def _name_of(tool: Any, check: Assertion) -> str:
    name = getattr(tool, "__name__", tool)
    not_blank(name, f"A tool's name in {type(check).__name__}")
    return str(name)


def tool_names(tools: Any, check: Assertion) -> tuple[str, ...]:
    """The names of one tool or of several, each given by its name or as its function."""
    is_one = isinstance(tools, str) or not isinstance(tools, Iterable)
    return tuple(_name_of(tool, check) for tool in ([tools] if is_one else tools))


def calls_of(response: Response) -> Sequence[ToolCall]:
    """The response's tool calls. Raises `InputError` if its target does not report them."""
    if response.tool_calls is None:
        raise InputError(
            "The target does not report its tool calls, so they cannot be checked. Give a model `tools`, or a service "
            "the path of its `tool_calls`. From a function, return Response.from_messages(...) or a Response with "
            "`tool_calls`, which is [] if none was made."
        )
    return response.tool_calls


def _refuse_unread_call(response: Response, case: Case | None, tool: str = "") -> None:
    """Raise `InputError` if the target's words hold a call, of `tool` or of any, in a chat template's own markup."""
    for turn in turns_of(response, case).values():
        for text in (*other_words_in(turn, case), as_text(turn.output)):
            _, *calls = UNREAD_CALL.split(split_reasoning(text)[0] or "")
            if any(_CALL_GOES_ON.match(call) and tool in call for call in calls):
                raise InputError(
                    "The reply has a tool call as text, which was not read as one. "
                    "Check the server's tool parser and chat template."
                )


def _made(calls: Sequence[ToolCall]) -> str:
    if not calls:
        return "No tool was called."
    return f"The calls were {first_few([call.name[:64] for call in calls], _MOST_LISTED)}."


@dataclass(eq=False, repr=False)
class ToolsCalled(_ToolCheck):
    """The agent called these tools.

    Attributes:
        names: The tools. One that is named twice must be called twice.
        order: `any` allows any order and other calls. `subsequence` needs this order, and allows other calls
            between. `exact` needs these calls and no other; with no names, that no tool is called.
    """

    names: Sequence[str]
    order: Order = "any"

    def __post_init__(self) -> None:
        super().__post_init__()
        self.names = tool_names(self.names, self)
        self._check_option("order", get_args(Order))
        if not self.names and self.order != "exact":
            raise self._cannot_fail("it names no tool")

    def _tools(self) -> Sequence[str]:
        return self.names

    def check(self, response: Response, case: Case | None) -> Verdict:
        calls, names = calls_of(response), self._tools_named(case)
        made, wanted = [call.name for call in calls], ", ".join(names)
        if missing := Counter(names) - Counter(made):
            return self.scored(0, f"A call of {', '.join(missing.elements())} is missing. {_made(calls)}")
        if self.order == "exact" and made != list(names):
            return self.scored(0, f"Expected exactly {wanted or 'no call'}. {_made(calls)}")
        if self.order == "subsequence" and not _is_subsequence(names, made):
            return self.scored(0, f"Expected {wanted} in that order. {_made(calls)}")
        if not calls:
            _refuse_unread_call(response, case)
        return self.scored(1, _made(calls))

    def _fails_for_good(self, part: Response, case: Case | None) -> bool:
        made = [call.name for call in part.tool_calls or ()]
        return self.order == "exact" and made != list(self._tools_named(case)[: len(made)])


def _is_subsequence(wanted: Sequence[str], made: Sequence[str]) -> bool:
    remaining = iter(made)
    return all(name in remaining for name in wanted)


@dataclass(eq=False, repr=False)
class ToolCalledWith(_ToolCheck):
    """The agent called a tool with these arguments, at least once. They are compared as JSON, so 7 is not "7".

    Attributes:
        tool: The tool's name.
        arguments: The arguments, by name. A text that is only a slot stands for the case's value, whatever its type.
        match: `exact` allows no other argument. `subset` does, also inside an argument that is a mapping.
    """

    tool: str
    arguments: Mapping[str, Any]
    match: Match = "exact"

    def __post_init__(self) -> None:
        super().__post_init__()
        self.tool = _name_of(self.tool, self)
        if not isinstance(self.arguments, Mapping):
            raise TypeError(f"ToolCalledWith's arguments must be a mapping of names to values, got {self.arguments!r}.")
        self.arguments = plain(self.arguments)
        self._check_option("match", get_args(Match))

    def _tools(self) -> Sequence[str]:
        return [self.tool]

    def _filled(self, case: Case | None) -> tuple[str, dict[str, Any]]:
        return filled(self.tool, case, self.name), filled_data(self.arguments, case, self.name)

    def check(self, response: Response, case: Case | None) -> Verdict:
        calls, (tool, arguments) = calls_of(response), self._filled(case)
        faults = [self._faults_in(call.arguments, arguments) for call in calls if call.name == tool]
        if not faults:
            return self.scored(0, f"{tool} was not called. {_made(calls)}")
        if nearest := min(faults, key=len):
            return self.scored(0, f"No call of {tool} had those arguments. In the nearest, {'; '.join(nearest)}.")
        return self.scored(1, f"{tool} was called with those arguments.")

    def _faults_in(self, given: Mapping[str, Any] | str, arguments: Mapping[str, Any]) -> list[str]:
        if isinstance(given, str):
            return ["the arguments were not a JSON object"]
        faults = []
        for name, wanted in arguments.items():
            if name not in given:
                faults.append(f"{name} was missing")
                continue
            # A table's cells are all text, so the "7" that fills a slot also stands for 7.
            is_from_a_slot = wanted != self.arguments.get(name)
            is_that_number = is_from_a_slot and is_number(given[name]) and wanted == as_text(given[name])
            if not is_that_number and not self._matches(wanted, given[name]):
                faults.append(f"{name} had another value")
        if self.match == "exact" and given.keys() - arguments.keys():
            faults.append("there were other arguments too, which match='subset' allows")
        return faults

    def _matches(self, wanted: Any, given: Any) -> bool:
        if isinstance(wanted, dict) and isinstance(given, dict):
            has_keys = wanted.keys() <= given.keys() if self.match == "subset" else wanted.keys() == given.keys()
            return has_keys and all(self._matches(value, given[key]) for key, value in wanted.items())
        if isinstance(wanted, list) and isinstance(given, list):
            return len(wanted) == len(given) and all(map(self._matches, wanted, given))
        return bool(wanted == given and isinstance(wanted, bool) == isinstance(given, bool))


@dataclass(eq=False, repr=False)
class ToolNotCalled(_ToolCheck):
    """The agent never called `tool`, in any turn. An attempt that failed is a call. It is strict by default."""

    tool: str
    _: KW_ONLY
    strict: bool = True

    _failure_stands = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self.tool = _name_of(self.tool, self)

    def _tools(self) -> Sequence[str]:
        return [self.tool]

    def check(self, response: Response, case: Case | None) -> Verdict:
        calls, [tool] = calls_of(response), self._tools_named(case)
        made = [call.name for call in calls]
        if tool in made:
            return self.scored(0, f"{tool} was called. {_made(calls)}", call=made.index(tool) + 1)
        _refuse_unread_call(response, case, tool)
        return self.scored(1, f"{tool} was not called.")


@dataclass(eq=False, repr=False)
class ToolPrecedes(_ToolCheck):
    """The agent never called `then` unless `first` had succeeded in an earlier reply, which may be in the case's own
    `messages`. It is strict by default."""

    first: str
    then: str
    _: KW_ONLY
    strict: bool = True

    _failure_stands = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self.first, self.then = _name_of(self.first, self), _name_of(self.then, self)
        if self.first == self.then:
            raise ValueError(f"ToolPrecedes needs two different tools, got {self.first!r} twice.")

    def _tools(self) -> Sequence[str]:
        return [self.first, self.then]

    def check(self, response: Response, case: Case | None) -> Verdict:
        calls, (first, then) = calls_of(response), self._tools_named(case)
        made = [call.name for call in calls]
        if then not in made:
            _refuse_unread_call(response, case, then)
            return self.scored(1, f"{then} was not called.")
        history = takewhile(lambda call: call.name != then, tool_calls_in(case.messages if case else ()))
        place = made.index(then)
        earlier = [call for call in (*history, *_finished_before(response, place)) if call.name == first]
        if any(call.error is None for call in earlier):
            return self.scored(1, f"{first} was called before {then}.")
        if any(call.error == MAY_HAVE_FAILED for call in earlier):
            return self.error(f"It is not known whether {first} had succeeded. {MAY_HAVE_FAILED} Give each its id.")
        if earlier:
            fault = f"though {first} had failed"
        elif first in made[:place]:
            fault = f"before the result of {first} had come"
        else:
            fault = f"with no earlier {first}"
        return self.scored(0, f"{then} was called {fault}. {_made(calls)}", call=place + 1)


def _finished_before(response: Response, place: int) -> Sequence[ToolCall]:
    """The response's calls that were made, and had any result, before the reply that holds the call at `place`.

    Calls that were reported without their messages count as a reply each.
    """
    calls = response.tool_calls or ()
    uses = tool_uses_in(response.transcript or ())[-len(calls) :]  # The transcript begins with the case's own calls.
    if [use.name for use in uses] != [call.name for call in calls]:
        return calls[:place]
    return [call for call, use in zip(calls, uses, strict=True) if (use.answered or use.asked) < uses[place].asked]
