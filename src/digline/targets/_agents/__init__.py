"""Agents: tools, the loop that runs them, and a simulated user."""
