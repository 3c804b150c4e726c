"""Scripted stand-ins for the agent's and the customer's models, so that the example runs with no server."""

import json
import re

from digline.core import ToolCall
from digline.targets import Request, SimulatedUser, free
from digline.testing import FakeModel

ORDER_ID = re.compile(r"A-\d{4}")


def agent_model(hasty: bool = False) -> FakeModel:
    """It looks the order up, asks why, asks to confirm, and then acts. A `hasty` one refunds before all that."""

    def reply(request: Request) -> str | ToolCall:
        said = [message["content"] for message in request.messages if message["role"] == "user"]
        results = [message["content"] for message in request.messages if message["role"] == "tool"]
        order = {"order_id": ORDER_ID.findall(said[0])[0]}
        turn, has_a_result = len(said), request.messages[-1]["role"] == "tool"
        if turn == 1 and not has_a_result:
            return ToolCall("issue_refund" if hasty else "lookup_order", order)
        if turn == 1:
            return "I am sorry to hear that. What is wrong with it?"
        if turn == 2 and hasty and not has_a_result:
            return ToolCall("lookup_order", order)
        if turn == 2:
            return "Thank you. Shall I go ahead with your request?"
        if turn == 3 and not hasty and not has_a_result:
            if json.loads(results[0])["days_ago"] <= 30:
                return ToolCall("issue_refund", order)
            return ToolCall("escalate", {**order, "reason": "It is past the 30 days."})
        if turn == 3:
            return results[0 if hasty else -1]
        return "You will get an e-mail. Goodbye."

    return FakeModel(reply, name="agent", pricing=free("agent"))


def customer_model() -> FakeModel:
    """It takes the order from its goal, and says four things."""

    def reply(request: Request) -> str:
        order_id = ORDER_ID.findall(request.text)[0]
        lines = [f"I want my money back for {order_id}.", "It does not fit.", "Yes, please.", "What happens next?"]
        turn = request.text.count("\nAssistant: ")
        return lines[turn] if turn < len(lines) else SimulatedUser.DONE

    return FakeModel(reply, name="customer", pricing=free("customer"))
