"""Assertions, and the suite that holds them."""
