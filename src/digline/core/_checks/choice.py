"""`ChoiceMatch`: grades a closed question in code."""

from dataclasses import dataclass
from typing import ClassVar

from digline.core._checks.assertion import Assertion
from digline.core._values.case import Case
from digline.core._values.decision import Decision
from digline.core._values.errors import excerpt
from digline.core._values.plain import as_text
from digline.core._values.response import Response
from digline.core._values.verdict import Verdict


def choice_of(response: Response, decision: Decision) -> str | None:
    """The option that a response chose, or `None` if that cannot be read."""
    if response.decision is not None:
        return response.decision.choice if response.decision.choice in decision.criteria else None
    from digline.core._reading.choice_reader import (
        read_choice,  # Its patterns take longer to compile than all the core.
    )

    return read_choice(as_text(response.output), decision.criteria)


@dataclass(eq=False, repr=False)
class ChoiceMatch(Assertion):
    """The chosen option is an accepted one. Wrong or unreadable fails, at the case's severity."""

    _is_quick = True
    _needs: ClassVar[tuple[str, ...]] = ("decision",)

    def check(self, response: Response, case: Case | None) -> Verdict:
        if case is None or case.decision is None:
            return self.error("ChoiceMatch needs a case with a `decision`, and this one has none.")
        choice, accepted = choice_of(response, case.decision), case.decision.accepted
        if accepted is None:
            reason = "The question has no accepted option."
            return Verdict("ungraded", None, reason, {"choice": choice}, name=self.name)
        if choice in accepted:
            return self.scored(1, f"Chose {choice!r}, which is accepted.", choice=choice)
        said = (
            f"No option could be read in {excerpt(as_text(response.output))}" if choice is None else f"Chose {choice!r}"
        )
        reason = f"{said}; accepted: {', '.join(map(repr, accepted))}."
        return self.scored(0, reason, choice=choice, severity=case.severity or "medium")
