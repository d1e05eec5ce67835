"""Thin Temporal activities. Their names and payloads are stored formats."""
