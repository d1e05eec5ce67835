"""The steps that take a kept fix back to the repository."""
