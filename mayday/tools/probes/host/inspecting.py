"""The `host_inspect` tool."""

from mayday.rules.diagnosis.symptoms import LoggedError, Symptoms
from mayday.tools.api.messages import Probed
from mayday.tools.probes import finders
from mayday.tools.resources.errors import Refused
from mayday.tools.site import Site

MOST_ERRORS = 8
RECENT_SECONDS = 2
_OF_FILES = ("edits", "errors")


def host_inspect(site: Site, probe: str = "") -> Probed:
    """What is wrong with the host. By default every probe looks: disk, access, port, limits, tls and more."""
    names = [name for name in finders.FINDERS if name not in _OF_FILES]
    if probe and probe not in names:
        raise Refused(f"there is no probe named {probe!r}; the probes are {', '.join(names)}")
    monitor = site.monitor
    health = monitor.recent_failure(RECENT_SECONDS) or monitor.health()
    errors = tuple(LoggedError(*error) for error in monitor.errors_since_healthy(health.state, MOST_ERRORS))
    symptoms = Symptoms(health, errors, seen_healthy=bool(site.generations.newest_first))
    asked = [probe] if probe else names
    found = sorted(finders.find(site, symptoms, asked), key=lambda finding: -finding.certainty)
    return Probed(probes=tuple(asked), findings=tuple(found))
