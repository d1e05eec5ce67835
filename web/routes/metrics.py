"""Mayday's own figures, for Prometheus. They come from the store, so they cover every machine."""

import asyncio
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from typing import TYPE_CHECKING, get_args

from fastapi import APIRouter, Depends, Request, Response

from mayday.rules.status import Status
from mayday.store import counts, services
from mayday.store.connection import Store
from mayday.store.tables import now
from web.context import InRoom, require_token
from web.vitals import vitals

if TYPE_CHECKING:
    from prometheus_client import Metric

router = APIRouter(dependencies=[Depends(require_token)])  # the labels name services and checks


@dataclass
class Scrape:
    store: Store | None  # None while it does not answer
    temporal_up: bool

    def collect(self) -> Iterator["Metric"]:
        yield _gauge("temporal_up", "Whether Temporal answers.", "", [(self.temporal_up,)])
        yield _gauge("store_up", "Whether the store answers.", "", [(self.store is not None,)])
        if self.store:
            yield from _of_services(self.store)
            yield from _of_incidents(self.store)


def _gauge(name: str, meaning: str, labels: str, rows: Iterable[tuple[str | float, ...]]) -> "Metric":
    """Each row is its labels' values, and then its number."""
    from prometheus_client.core import GaugeMetricFamily

    gauge = GaugeMetricFamily(f"mayday_{name}", meaning, labels=labels.split())
    for *values, number in rows:
        gauge.add_metric(list(map(str, values)), float(number))
    return gauge


def _of_services(store: Store) -> Iterator["Metric"]:
    rows = services.listed(store)
    current = [row for row in rows if not row.late and row.state != "unknown"]  # what a late patrol saw is not news
    checks = [(row.name, check) for row in current for check in row.health.get("checks", [])]
    yield _gauge("patrol_late", "Whether the next patrol is overdue.", "service", ((r.name, r.late) for r in rows))
    yield _gauge("service_paused", "Whether it is paused.", "service", ((r.name, r.paused) for r in rows))
    healthy = ((row.name, row.state == "healthy") for row in current)
    yield _gauge("service_healthy", "Whether every check passes.", "service", healthy)
    patrolled = ((row.name, row.patrolled_at.timestamp()) for row in rows if row.patrolled_at)
    yield _gauge("last_patrol_timestamp_seconds", "When it was last patrolled.", "service", patrolled)
    recorded = ((row.name, row.last_healthy_snapshot.timestamp()) for row in rows if row.last_healthy_snapshot)
    yield _gauge("last_snapshot_timestamp_seconds", "When it was last recorded as healthy.", "service", recorded)
    passing = ((name, check["name"], check["symptom"] == "ok") for name, check in checks)
    yield _gauge("check_passing", "Whether the check passes.", "service check", passing)
    seconds = ((name, check["name"], check["seconds"] or 0) for name, check in checks)
    yield _gauge("check_duration_seconds", "How long the check last took.", "service check", seconds)


def _of_incidents(store: Store) -> Iterator["Metric"]:
    statuses = dict.fromkeys(get_args(Status), 0) | counts.incidents_by_status(store)
    yield _gauge("incidents", "The incidents in the store.", "status", statuses.items())
    ages = ((row.service, row.status, (now() - row.opened_at).total_seconds()) for row in counts.open_incidents(store))
    yield _gauge("open_incident_age_seconds", "How long the incident has been open.", "service status", ages)
    yield _gauge("unarchived_incidents", "Closed, with no archived history yet.", "", [(counts.unarchived(store),)])
    calls = counts.calls_since(store, now() - timedelta(hours=1))
    yield _gauge("calls_last_hour", "Tool and model calls.", "kind outcome", (row[:3] for row in calls))
    yield _gauge("tokens_last_hour", "Tokens that models used.", "", [(sum(row[3] for row in calls),)])


def _rendered(scrape: Scrape) -> bytes:
    from prometheus_client import generate_latest

    return generate_latest(scrape)


@router.get("/metrics")
async def metrics(request: Request, room: InRoom) -> Response:
    probes = vitals(request)
    temporal, patrols = await asyncio.gather(probes.temporal.answer(), probes.patrols.answer())
    text = await asyncio.to_thread(_rendered, Scrape(room.store if patrols else None, bool(temporal)))
    return Response(text, media_type="text/plain; version=0.0.4; charset=utf-8")
