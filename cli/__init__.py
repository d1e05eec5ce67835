"""The `mayday` command."""
