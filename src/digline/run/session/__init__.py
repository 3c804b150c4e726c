"""Carrying out jobs, from their first check to their finished runs."""

from digline.run.session.session import Session
