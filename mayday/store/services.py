"""Services and their patrols."""

from datetime import datetime
from typing import Any

import sqlalchemy as sql
from sqlmodel import col, func, select

from mayday.errors import UsageError
from mayday.rules.health import Health
from mayday.rules.watch import Standing
from mayday.store.connection import Store, storable
from mayday.store.tables import Alert, Incident, Sample, Service, moment, now

SAMPLE_MINUTES = 24 * 60
_REGISTER_LOCK = 0x6D6179646180


def register(store: Store, task_queue: str, abouts: dict[str, dict[str, Any]], namespace: str = "default") -> None:
    """Makes these the services of one task queue, and retires its others."""
    with store.write() as session:
        if store.engine.dialect.name == "postgresql":  # a row that is not there yet cannot be locked
            session.exec(select(func.pg_advisory_xact_lock(_REGISTER_LOCK)))
        rows = {row.name: row for row in session.exec(select(Service).order_by(col(Service.name)).with_for_update())}
        for row in rows.values():
            if row.task_queue == task_queue:
                row.retired |= row.name not in abouts
            elif not row.retired and not row.late and row.namespace != namespace:
                raise UsageError(f"this store serves the namespace {row.namespace!r}; give {namespace!r} its own")
            elif not row.retired and not row.late and row.name in abouts:
                raise UsageError(f"the worker on {row.task_queue} already watches a service named {row.name!r}")
        for name, about in abouts.items():
            row = rows.get(name) or Service(name=name, task_queue=task_queue)
            row.task_queue, row.namespace, row.about, row.retired = task_queue, namespace, about, False
            session.add(row)


def retire(store: Store, name: str) -> bool:
    """Retires a service whose machine is gone for good. Returns False while the service is still patrolled."""
    with store.write() as session:
        row = session.get_one(Service, name, with_for_update=True)
        row.retired |= row.late
        return row.retired


def punctuality(store: Store, task_queue: str | None = None) -> tuple[int, int]:
    """How many services there are, on one task queue or on all, and how many of them are patrolled on time."""
    query = select(func.count(), func.count().filter(col(Service.late_at) >= now())).where(~col(Service.retired))
    with store.read() as session:
        return session.exec(query.where(Service.task_queue == task_queue) if task_queue else query).one()


def listed(store: Store) -> list[Service]:
    with store.read() as session:
        return list(session.exec(select(Service).where(~col(Service.retired)).order_by(col(Service.name))))


def get(store: Store, name: str) -> Service | None:
    with store.read() as session:
        return session.get(Service, name)


def record_places(store: Store, name: str, places: dict[str, str]) -> None:
    with store.write() as session:
        session.get_one(Service, name, with_for_update=True).places = places


# Every patrol of every service runs these, so they are built once, and load no rows as objects.
_name = sql.bindparam("which", type_=sql.String)
_at: sql.BindParameter[datetime] = sql.bindparam("at", type_=col(Service.patrolled_at).label("at").type)
_UPDATE = sql.update(Service).where(col(Service.name) == _name)
_UPDATE_IF_NEWER = _UPDATE.where(
    col(Service.patrolled_at).is_(None)
    | (col(Service.patrolled_at) < _at)
    | (col(Service.patrolled_at) > sql.bindparam("now", type_=_at.type))  # the clock was set back
)
_UPDATE_IF_FIRST_FAILURE = _UPDATE.where(col(Service.failing_since).is_(None))
_ADD_TO_SAMPLE = (
    sql.update(Sample)
    .where(col(Sample.service) == _name, col(Sample.minute) == sql.bindparam("during"))
    .values(
        patrols=col(Sample.patrols) + 1,
        healthy=col(Sample.healthy) + sql.bindparam("passed"),
        seconds=col(Sample.seconds) + sql.bindparam("took"),
    )
)
_ADD_SAMPLE = sql.insert(Sample)
_DROP_SAMPLES = sql.delete(Sample).where(col(Sample.service) == _name, col(Sample.minute) <= sql.bindparam("until"))
_WAITING_ALERTS = select(func.count()).where(
    Alert.service == _name, col(Alert.firing), col(Alert.incident_id).is_(None)
)
_STANDING = (
    sql.select(col(Incident.id), col(Incident.status), col(Incident.taken_by), _WAITING_ALERTS.scalar_subquery())
    .add_columns(col(Service.paused_until), col(Service.dismissed), col(Service.pings))
    .outerjoin_from(Service, Incident, col(Incident.open_for) == Service.name)
    .where(col(Service.name) == _name)
)


def record_patrol(
    store: Store, name: str, late_at: float, health: Health | None, recorded: bool = False, problem: str | None = None
) -> Standing:
    """Records a patrol. Without `health`, its findings were discarded, and it only shows that the Watchman is alive."""
    alive = {"which": name, "late_at": moment(late_at)}
    findings = _findings(health, recorded, problem) if health else {}
    with store.write_plainly() as connection:
        if health and connection.execute(_UPDATE_IF_NEWER, alive | findings).rowcount:
            _sample(connection, name, health)
            if not health.healthy:
                connection.execute(_UPDATE_IF_FIRST_FAILURE, {"which": name, "failing_since": now()})
        else:
            connection.execute(_UPDATE, alive)
        return _standing(connection, name)


def _findings(health: Health, recorded: bool, problem: str | None) -> dict[str, Any]:
    at = moment(health.at)
    found: dict[str, Any] = {"at": at, "now": now(), "patrolled_at": at, "health": health.model_dump(mode="json")}
    passing = {"state": "healthy", "last_healthy_at": at, "dismissed": [], "failing_since": None}
    found |= passing if health.healthy else {"state": "failing"}
    return found | {"problem": problem and storable(problem)} | ({"last_healthy_snapshot": at} if recorded else {})


def _sample(connection: sql.Connection, name: str, health: Health) -> None:
    """Adds a patrol to this minute's sample. The caller has locked the service's row, so no other writer adds one."""
    minute, passed, took = int(health.at // 60), int(health.healthy), max(check.seconds for check in health.checks)
    if not connection.execute(
        _ADD_TO_SAMPLE, {"which": name, "during": minute, "passed": passed, "took": took}
    ).rowcount:
        connection.execute(_DROP_SAMPLES, {"which": name, "until": minute - SAMPLE_MINUTES})
        connection.execute(
            _ADD_SAMPLE, {"service": name, "minute": minute, "patrols": 1, "healthy": passed, "seconds": took}
        )


def standing(store: Store, name: str) -> Standing:
    with store.engine.connect() as connection:
        return _standing(connection, name)


def _standing(connection: sql.Connection, name: str) -> Standing:
    found = connection.execute(_STANDING, {"which": name}).one()
    incident, status, taken_by, alerts, paused_until, dismissed, pings = found
    paused = paused_until is not None and paused_until > now()
    return Standing(
        incident=incident,
        status=status,
        taken_by=taken_by,
        paused=paused,
        dismissed=tuple(dismissed),
        alerts=alerts,
        pings=pings,
    )
