"""Diffs, globs, names, addresses and secrets in text."""
