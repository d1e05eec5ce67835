"""The images of a Compose project's containers."""
