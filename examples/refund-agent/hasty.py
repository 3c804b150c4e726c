"""The same suite, on an agent with a planted fault: it refunds in its first turn, and looks the order up later."""

from stand_ins import agent_model
from suite import POLICY, TOOLS, suite  # noqa: F401

from digline.targets import ProviderTarget

target = ProviderTarget(agent_model(hasty=True), system=POLICY, tools=TOOLS)
