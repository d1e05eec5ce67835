"""Drift, the smallest part of a commit to revert, and the text of a pull request."""
