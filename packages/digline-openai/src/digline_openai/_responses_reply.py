"""A reply of the Responses API as a `Completion`. It needs pydantic, so it is imported on first use."""

from dataclasses import dataclass, replace
from typing import Annotated, Any

from pydantic import OnErrorOmit, TypeAdapter, ValidationError

from digline.targets import Completion
from digline_openai._chat_reply import FILTERED, Alternative, logprobs_of
from digline_openai._usage import Served, at, billed


@dataclass
class _Part:
    type: str = "output_text"
    text: str | None = None
    refusal: str | None = None
    alternatives: Annotated[list[Alternative] | None, at("logprobs", 0, "top_logprobs")] = None


@dataclass
class _Item:
    type: str = "message"
    status: str | None = None
    phase: str | None = None
    content: list[_Part] | None = None
    summary: list[_Part] | None = None
    call_id: str | None = None
    name: str | None = None
    arguments: Any = None


class ResponsesReply(Served, total=False):
    output: OnErrorOmit[list[dict[str, Any]]]
    status: Any
    frequency_penalty: Any
    incomplete_reason: Annotated[OnErrorOmit[str], at("incomplete_details", "reason")]
    web_searches: Annotated[OnErrorOmit[int], at("tool_usage", "web_search", "num_requests")]


_ITEMS = TypeAdapter(list[_Item])
_READ = ("message", "reasoning", "function_call")
_DONE_BY_THE_HOST = (
    "additional_tools",
    "code_interpreter_call",
    "compaction",
    "configuration_update",
    "current_time_reminder",
    "file_search_call",
    "image_generation_call",
    "mcp_call",
    "mcp_list_tools",
    "reasoning_deadline",
    "web_search_call",
)
"""Items that want nothing of the client. Any other call does, unless the reply has its output."""


def read_response(reply: ResponsesReply, limit: int | None) -> Completion:
    """Raises `ModelError` if nothing was served. `limit` is the `max_output_tokens` that was sent."""
    bill = billed(reply)
    if reply.get("error") or "output" not in reply:
        return bill.without_answer(reply.get("error") or "The reply has no output")
    try:
        items = _ITEMS.validate_python([item for item in reply["output"] if item.get("type", "message") in _READ])
    except ValidationError:
        return bill.without_answer("The reply has an item that cannot be read")
    if problem := _problem(reply):
        return replace(bill, problem=problem)
    completion = _with_content(bill, items)
    # Ollama calls a reply complete even when the limit ended it.
    filled = limit is not None and completion.output_tokens == limit
    if filled or reply.get("status") == "incomplete" or any(item.status == "incomplete" for item in items):
        completion = replace(completion, stop="length")
    if not completion.tool_calls:
        if completion.stop == "end" and {item.phase for item in items if item.type == "message"} == {"commentary"}:
            return replace(bill, problem="The reply ends in the model's commentary, with no answer after it.")
        return completion
    received = [{name: value for name, value in item.items() if value is not None} for item in reply["output"]]
    return replace(completion, replay={"responses": received})


def charged_apart(reply: ResponsesReply) -> dict[str, int]:
    """What was used beyond plain tokens, by genai-prices' names: the searches that the host made."""
    listed = sum(item.get("type") == "web_search_call" for item in reply.get("output", ()))
    searches = reply.get("web_searches", listed)
    return {"web_searches": searches} if searches > 0 else {}


def _problem(reply: ResponsesReply) -> str | None:
    status, reason = reply.get("status"), reply.get("incomplete_reason")
    if status == "incomplete" and reason == "content_filter":
        return FILTERED
    if status == "incomplete" and reason not in ("max_output_tokens", "max_tokens"):
        return f"The reply was ended early, for the reason {str(reason)[:80]!r}."
    if status not in (None, "completed", "incomplete"):
        return f"The reply is not finished: its status is {str(status)[:80]!r}."
    for item in reply["output"]:
        if not _is_settled(item, reply["output"]):
            kind = str(item["type"])[:80]
            return f"The model made a {kind} instead of answering. digline runs only the functions in `tools`."
    return None


def _is_settled(item: dict[str, Any], output: list[dict[str, Any]]) -> bool:
    """Whether an item is one that is read, or one that the host has dealt with."""
    if item.get("type", "message") in (*_READ, *_DONE_BY_THE_HOST) or item.get("execution") == "server":
        return True
    results = [other.get("call_id") for other in output if str(other.get("type")).endswith("_output")]
    # A program waits for the function calls that it has made, which are run.
    is_running = item["type"] == "program" and any(other.get("type") == "function_call" for other in output)
    return is_running or (item.get("call_id") is not None and item["call_id"] in results)


def has_phases(reply: ResponsesReply) -> bool:
    """Whether the model marks its messages as commentary or as answers, and so wants that on its earlier ones."""
    return any(item.get("phase") for item in reply.get("output", ()))


def _with_content(bill: Completion, items: list[_Item]) -> Completion:
    messages = [item for item in items if item.type == "message"]
    # Commentary is what a model says while it works, and no part of an answer that follows it.
    answers = [item for item in messages if item.phase != "commentary"] or messages
    parts = [part for item in answers for part in item.content or ()]
    texts = [part for part in parts if part.type in ("output_text", "text") and part.text is not None]
    refusal = "".join(part.refusal or "" for part in parts)
    thoughts = [part.text for item in items if item.type == "reasoning" for part in item.content or item.summary or ()]
    calls = [item for item in items if item.type == "function_call"]
    return replace(
        bill,
        text=refusal or ("".join(part.text or "" for part in texts) if texts else None),
        stop="refusal" if refusal else "end",
        reasoning="\n\n".join(filter(None, thoughts)) or None,
        logprobs=logprobs_of(texts[0].alternatives if texts else None),
        tool_calls=tuple({"id": call.call_id, "name": call.name, "arguments": call.arguments} for call in calls),
    )
