"""A running Mayday, as its HTTP interface shows it."""

import time

import httpx2

from tests.support.waiting import PATIENCE, until

TOKEN = "test-token"


class Api:
    def __init__(self, port):
        self.port, self.url, self.token = port, f"http://127.0.0.1:{port}", TOKEN
        headers = {"Authorization": f"Bearer {TOKEN}"}
        self.http = httpx2.Client(base_url=self.url, headers=headers, timeout=60, trust_env=False, verify=False)

    def get(self, path):
        """None while Mayday does not answer."""
        try:
            response = self.http.get(path)
        except httpx2.TransportError:
            return None
        return response.json() if response.status_code == 200 else None

    def post(self, path, **body):
        return self.http.post(path, json=body or None)

    def services(self):
        return {service["name"]: service for service in (self.get("/api/services") or {}).get("services", [])}

    def await_patrol(self, *names):
        """Until a patrol that began after now has found these services, or all of them, healthy."""
        for name in names or until(self.services, "Mayday to list its services"):
            seen = {None}

            def again(name=name, seen=seen):
                seen.add(self.services().get(name, {}).get("last_healthy_snapshot"))
                return len(seen) > 3

            until(again, f"a healthy patrol of {name}")

    def await_patrols(self, count, name="shop"):
        """Until so many more patrols have ended, healthy or not."""
        seen = {None}
        until(lambda: seen.add(self.services().get(name, {}).get("patrolled_at")) or len(seen) > count + 1, "patrols")

    def incidents(self):
        return (self.get("/api/incidents") or {}).get("incidents", [])

    def incident(self, number=1):
        """The first, second... incident, with its events; None if there is none yet."""
        listed = self.incidents()[::-1]
        return self.get(f"/api/incidents/{listed[number - 1]['id']}") if len(listed) >= number else None

    def await_incident(self, condition, number=1):
        """On a slow machine a long incident gets more time, for as long as it takes steps."""
        last_steps = {}

        def met():
            incident = self.incident(number)
            if incident and condition(incident):
                return incident
            since = last_steps.setdefault(len(incident["events"]) if incident else 0, time.monotonic())
            assert time.monotonic() < since + PATIENCE, f"gave up waiting for {standing()}"
            return None

        def standing():
            return f"incident {number}, which stands so:\n{story(self.incident(number))}"

        return until(met, standing, patience=4 * PATIENCE)

    def await_status(self, *statuses, number=1):
        found = self.await_incident(lambda incident: incident["status"] in statuses or incident["closed_at"], number)
        assert found["status"] in statuses, story(found)
        return found

    def await_event(self, kind, number=1):
        return self.await_incident(lambda incident: events(incident, kind), number)

    def await_approval(self, number=1):
        return self.await_incident(lambda incident: incident["approval"], number)

    def decide(self, incident, verb="approve", **body):
        return self.post(f"/api/incidents/{incident['id']}/{verb}", approval=incident["approval"]["id"], **body)

    def answer(self, incident, verb, **body):
        return self.post(f"/api/incidents/{incident['id']}/{verb}", **body)


def events(incident, kind):
    return [event for event in incident["events"] if event["kind"] == kind]


def verdicts(incident):
    return [event["data"]["verdict"] for event in events(incident, "verdict")]


def story(incident):
    return "\n".join([incident["status"], *(event["text"] for event in incident["events"])]) if incident else "none"
