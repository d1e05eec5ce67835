"""A service's checks, with one file for each kind."""

from mayday.tools.monitor.checks.fetching import get
from mayday.tools.monitor.checks.running import Checks

__all__ = ["Checks", "get"]
