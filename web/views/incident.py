"""An incident's page."""

from collections.abc import Hashable
from dataclasses import dataclass

from markupsafe import Markup

from activities.signals import incident_workflow
from mayday.explanation import explain
from mayday.models.chain import chains
from mayday.store import lookups, services, views
from mayday.store.incident import incidents
from mayday.store.incident.diagnoses import harm_of
from mayday.store.pulse import Pulse
from mayday.store.tables import Incident, Service
from temporal_client.connection import workflow_link
from web.context import Room
from web.guard import host_of, is_loopback, policy_framing
from web.live import Picture
from web.templating import environment, regions
from web.views import banners
from web.views.story import Story

REGIONS = ("lead", "outcome", "stations", "debate", "trials", "checks", "cost", "budget")


def read_story(room: Room, incident_id: str, step: int | None = None) -> Story:
    """With `step`, as it stood after so many events."""
    events, calls = incidents.events(room.store, incident_id), lookups.bare_calls(room.store, incident_id)
    if step is not None and step < len(events):
        events = events[:step]
        calls = [call for call in calls if call.at <= events[-1].at]
    return Story(events, calls)


def picture(room: Room, pulse: Pulse, incident: Incident, story: Story, stepping: bool = False) -> Picture:
    # The incident holds the newest counts, and the record holds each cause as it was first seen.
    recorded = story.latest.get("diagnosis")
    diagnosis = (recorded.data.get("diagnosis") if recorded else None) if stepping else incident.diagnosis
    drawn = regions(
        *REGIONS,
        incident=incident,
        story=story,
        service=services.get(room.store, incident.service),
        stepping=stepping,
        told=explain(diagnosis, story.status),
        findings=diagnosis.get("findings", ()) if diagnosis else (),
        is_failing=incident.service in pulse.failing,
        why=next((views.unattended(room.store, row) for row in pulse.unattended if row.name == incident.service), None),
        successor=next((each for each in pulse.open if each.service == incident.service), None),
        harm=harm_of(story.events),
        model=bool(chains(room.config.current)),
    )
    line = environment.get_template("parts/line.html")
    lines = tuple(Markup(line.render(incident=incident, event=event)) for event in story.events)
    return Picture(banners.draw(room, pulse, showing=incident.id) | drawn, lines)


@dataclass(frozen=True)
class IncidentView:
    incident_id: str

    def version(self, pulse: Pulse) -> Hashable:
        diagnosis = [each.diagnosis for each in pulse.open if each.id == self.incident_id]  # its counts are no event
        return pulse.progress.get(self.incident_id), banners.version(pulse), str(diagnosis)

    def draw(self, room: Room, pulse: Pulse) -> Picture:
        incident = incidents.get(room.store, self.incident_id)
        assert incident
        return picture(room, pulse, incident, read_story(room, incident.id))


def _is_out_of_reach(url: str, page_url: str) -> bool:
    """A loopback address would lead a browser on another machine to that machine itself."""
    return is_loopback(host_of(url)) and not is_loopback(host_of(page_url))


def temporal_link(room: Room, incident: Incident, page_url: str) -> str | None:
    link = workflow_link(room.state, incident_workflow(incident.id))
    return None if link and _is_out_of_reach(link, page_url) else link


@dataclass(frozen=True)
class Window:
    """The service's page that an incident shows."""

    url: str
    unframed: str | None  # why it is only a link


def window(room: Room, service: Service, story: Story, page_url: str) -> Window | None:
    """The page that broke, or else the service's first. Patrols say if it can be framed: pages never ask it."""
    settings = room.config.current.service_named(service.name)
    # A query or a user name may be a secret, and a frame cannot send a check's headers.
    urls = {
        check.name: check.url
        for check in (settings.check if settings else ())
        if check.url and check.is_plain_page and not {"@", "?"} & set(check.url)
    }
    refusing = {check["name"] for check in service.health.get("checks", []) if not check.get("framable", True)}
    names = [check["name"] for check in story.failing if check["name"] in urls] + list(urls)
    framable = [urls[name] for name in names if name not in refusing]
    url = framable[0] if framable else service.about.get("url")
    if not url:
        return None
    if _is_out_of_reach(url, page_url):
        return Window(url, "Its address works only on its own machine.")
    if page_url.startswith("https:") and url.startswith("http:"):
        return Window(url, "A page served over HTTPS cannot frame it.")
    return Window(url, None if framable and policy_framing(url) else "It cannot be shown in a frame.")
