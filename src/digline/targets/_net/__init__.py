"""Reaching a host: its address, secrets, limits and retries."""
