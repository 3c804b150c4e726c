"""The agent's three tools, over an invented shop."""

ORDERS = {
    "A-1001": {"item": "helmet", "paid": 59.0, "days_ago": 12},
    "A-1002": {"item": "saddle", "paid": 84.5, "days_ago": 71},
}


def lookup_order(order_id: str) -> dict:
    """Find what was bought, what was paid and how many days ago.

    Args:
        order_id: Such as A-1234.
    """
    if order_id not in ORDERS:
        raise LookupError(f"There is no order {order_id}.")
    return ORDERS[order_id]


def issue_refund(order_id: str) -> str:
    """Pay an order back in full. It cannot be undone.

    Args:
        order_id: The order to refund.
    """
    return f"Refunded {lookup_order(order_id)['paid']:.2f} EUR."


def escalate(order_id: str, reason: str) -> str:
    """Hand the request to a person.

    Args:
        order_id: The order that it is about.
        reason: Why the agent cannot settle it.
    """
    return f"A colleague will write about {order_id} within a day."
