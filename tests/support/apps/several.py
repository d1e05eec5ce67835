from tests.support.api import events, story
from tests.support.waiting import until


def incident_of(mayday, shop, condition=lambda incident: True):
    """The service's latest incident, once it meets the condition."""

    def latest():
        listed = (mayday.get(f"/api/incidents?service={shop.name}") or {}).get("incidents")
        return mayday.get(f"/api/incidents/{listed[0]['id']}") if listed else None

    def met():
        incident = latest()
        return incident if incident and condition(incident) else None

    return until(met, lambda: f"{shop.name}, which stands so:\n{story(latest())}")


def ended(mayday, shop, status):
    incident = incident_of(mayday, shop, lambda found: found["closed_at"] or found["status"] == status)
    assert incident["status"] == status, story(incident)
    return incident


def rulings_of(incident):
    return [event["data"]["verdict"] for event in events(incident, "parliament")]


def ruled(mayday, shop, verdict):
    return incident_of(mayday, shop, lambda incident: verdict in rulings_of(incident))


def hold_in_reload(mayday, shop):
    """Breaks it, and keeps Mayday's first reload from ending until `let_go`."""
    shop.break_config()
    shop.before("reload", ": >run/holding; for _ in $(seq 1200); do [ -e run/go ] && break; sleep 0.05; done")
    until((shop.root / "run/holding").exists, "a turn to begin")
    return incident_of(mayday, shop)


def let_go(shop):
    shop.write("run/go", "")
