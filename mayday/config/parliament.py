"""The `[parliament]` table."""

from mayday.config.fields import Table


class Parliament(Table):
    """What incidents share."""
