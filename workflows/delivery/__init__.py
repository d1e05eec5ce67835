"""The workflow that takes a kept fix back to the repository."""
