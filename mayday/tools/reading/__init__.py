"""The read-only tools that investigators call."""
