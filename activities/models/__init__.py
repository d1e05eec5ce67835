"""Requests to models, and the tool calls that they make."""
