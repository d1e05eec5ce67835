"""Checks, logs and patrols."""
