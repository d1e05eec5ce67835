"""Typed remedies for the host. remedy.py says how to add one."""
