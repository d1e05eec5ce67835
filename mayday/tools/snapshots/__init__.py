"""Stored contents, healthy generations, and what has changed since."""
