"""Checks of an answer's claims against its context."""

from dataclasses import dataclass

from digline.core._checks.judged import Judged, Judging, context_of, input_of
from digline.core._values.case import Case
from digline.core._values.judges import ClaimReply, judge_prompt
from digline.core._values.plain import as_text
from digline.core._values.response import Response

CLAIMS_INSTRUCTION = "Count the factual claims that the output makes, and how many of them the context supports."


@dataclass(eq=False, repr=False)
class Faithfulness(Judged):
    """The share of the output's claims that the context supports. No context, or no claims, is an error.

    Attributes:
        judge: A claim judge.
    """

    reply_type = ClaimReply

    def check(self, response: Response, case: Case | None) -> Judging:
        context, output = context_of(response, case), as_text(response.output)
        if not any(text.strip() for text in context):
            return self.error("There is no context to check claims against. Give the case or the response one.")
        if not output.strip():
            return self.error("The output is empty, so it has no claims to check.")
        reply = yield judge_prompt(CLAIMS_INSTRUCTION, context=context, input=input_of(response, case), output=output)
        if not reply.total:
            return self.error(f"The judge found no claims to check: {reply.reason}")
        counts = {"supported": reply.supported, "total": reply.total, "unsupported": list(reply.unsupported)}
        return self.scored(reply.supported / reply.total, reply.reason, **counts)

    def _criterion(self) -> str:
        return f"At least {self.threshold:.0%} of the output's claims are supported by the context."
