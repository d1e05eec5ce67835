"""Services: their patrols, and whether they are paused."""

from datetime import UTC, datetime, timedelta
from typing import Any

from sqlmodel import Session, col, delete, func, select

from mayday.errors import UsageError
from mayday.rules.health import Health
from mayday.rules.watch import Standing
from mayday.store.connection import Store
from mayday.store.tables import Alert, Incident, Sample, Service, moment, now

SAMPLE_MINUTES = 24 * 60
FOREVER = datetime(9000, 1, 1, tzinfo=UTC)


def register(store: Store, task_queue: str, abouts: dict[str, dict[str, Any]]) -> None:
    """Makes these the services of one task queue, and retires its others."""
    with store.write() as session:
        rows = {row.name: row for row in session.exec(select(Service).order_by(col(Service.name)).with_for_update())}
        for name, about in abouts.items():
            row = rows.get(name) or Service(name=name, task_queue=task_queue)
            if row.task_queue != task_queue and not row.retired and not row.late:
                raise UsageError(f"the worker on {row.task_queue} already watches a service named {name!r}")
            row.task_queue, row.about, row.retired = task_queue, about, False
            session.add(row)
        for row in rows.values():
            row.retired |= row.task_queue == task_queue and row.name not in abouts


def listed(store: Store) -> list[Service]:
    with store.read() as session:
        return list(session.exec(select(Service).where(~col(Service.retired)).order_by(col(Service.name))))


def get(store: Store, name: str) -> Service | None:
    with store.read() as session:
        return session.get(Service, name)


def pause(store: Store, name: str, by: str, seconds: float | None = None) -> bool:
    return _set_pause(store, name, FOREVER if seconds is None else now() + timedelta(seconds=seconds), by)


def resume(store: Store, name: str) -> bool:
    return _set_pause(store, name, None, None)


def _set_pause(store: Store, name: str, until: datetime | None, by: str | None) -> bool:
    with store.write() as session:
        row = session.get(Service, name, with_for_update=True)
        if row and not row.retired:
            row.paused_until, row.paused_by = until, by
        return row is not None and not row.retired


def record_patrol(
    store: Store, name: str, late_at: float, health: Health | None, recorded: bool = False, problem: str | None = None
) -> Standing:
    """Without `health`, the patrol was thrown away, and only shows that the Watchman is alive."""
    with store.write() as session:
        row = session.get_one(Service, name, with_for_update=True)
        row.late_at = moment(late_at)
        if health and (row.patrolled_at is None or moment(health.at) > row.patrolled_at or row.patrolled_at > now()):
            row.patrolled_at, row.health, row.problem = moment(health.at), health.model_dump(mode="json"), problem
            row.state = "healthy" if health.healthy else "failing"
            if health.healthy:
                row.last_healthy_at, row.dismissed = row.patrolled_at, []
            if recorded:
                row.last_healthy_snapshot = row.patrolled_at
            _sample(session, name, health)
        return _standing(session, row)


def _sample(session: Session, name: str, health: Health) -> None:
    minute = int(health.at // 60)
    sample = session.get(Sample, (name, minute))
    if sample is None:
        session.exec(delete(Sample).where(col(Sample.service) == name, col(Sample.minute) <= minute - SAMPLE_MINUTES))
        session.add(sample := Sample(service=name, minute=minute, patrols=0, healthy=0, seconds=0))
    sample.patrols += 1
    sample.healthy += health.healthy
    sample.seconds += max(check.seconds for check in health.checks)


def standing(store: Store, name: str) -> Standing:
    with store.read() as session:
        return _standing(session, session.get_one(Service, name))


def _standing(session: Session, row: Service) -> Standing:
    incident = session.exec(select(Incident.id, Incident.status).where(Incident.open_for == row.name)).first()
    waiting = (col(Alert.service) == row.name, col(Alert.firing), col(Alert.incident_id).is_(None))
    return Standing(
        incident=incident[0] if incident else None,
        status=incident[1] if incident else None,
        paused=row.paused,
        dismissed=tuple(row.dismissed),
        alerts=session.exec(select(func.count()).where(*waiting)).one(),
        pings=row.pings,
    )
