"""The `[parliament]` table."""

from typing import Annotated

from pydantic import Field

from mayday.config.fields import Count, Duration, Table


class Parliament(Table):
    """What the incidents of one host share."""

    enabled: bool = True
    """False lifts every limit of this table, and `depends_on`."""
    slots: Annotated[int, Field(ge=1)] = 4
    """Trials and commits that may be under way at once."""
    restarts_per_hour: Count | None = None
    """Runs of reloads and actions, over all services, in any hour. By default, no limit."""
    tokens_per_day: Count | None = None
    """Model tokens, over all services, from midnight UTC. By default, no limit."""
    patience: Duration = 900
    """The longest wait for restarts, or for a dependency that Mayday is healing."""
    dependency_wait: Duration = 120
    """The longest wait for a dependency that only a person can heal."""
