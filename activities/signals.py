"""The ids and signal names by which workflows are reached. They are stored formats."""

APPROVE, REJECT, REINVESTIGATE, DISMISS = "approve", "reject", "reinvestigate", "dismiss"
OBSERVED = "observed"  # to an incident: the service has changed
PATROL_NOW = "patrol_now"  # to a service


def service_workflow(service: str) -> str:
    return f"service-{service}"


def incident_workflow(incident: str) -> str:
    return f"incident-{incident}"
