"""The Watchman: patrols one service until there is something for a workflow to do."""

import asyncio
import time
from typing import Literal

from temporalio import activity
from temporalio.service import RPCError, RPCStatusCode

from activities import signals
from activities.host import Ref, announce, host, stored
from activities.incident.ending import Dismissal, close
from activities.incident.notice import post_once
from activities.incident.overseeing import Overseer, Restart
from activities.patrolling import Patroller
from activities.warning import warn
from mayday.rules.value import Value
from mayday.rules.watch import Standing, Told, news_of, next_step, patrol_deadline
from mayday.store import services
from mayday.store.incident import incidents
from mayday.tools.api.client import ToolsUnreachable
from mayday.tools.api.messages import Patrol

TEND_SECONDS = 2
LONGEST_REST = 5  # so that a service which has left mayday.toml is retired soon, whatever its interval


class Watch(Value):
    service: str
    told: Told = Told()


class Sighting(Value):
    step: Literal["start", "tell", "retire", "superseded"]
    told: Told = Told()
    restart: Restart = Restart()


@activity.defn(name="watch")
async def watch(order: Watch) -> Sighting:
    name, tended, warned, places = order.service, 0.0, None, None
    host().watches[name] = me = object()
    standing = await stored(services.standing, name)
    patroller, due, triggered = Patroller(name), time.monotonic(), False
    while host().watches[name] is me:
        service = host().config.current.service_named(name)
        if service is None:
            await _retire(name, standing)
            return Sighting(step="retire")
        if standing.incident and time.monotonic() > tended + TEND_SECONDS:
            tended = time.monotonic()
            if restart := await Overseer(Ref(incident=standing.incident, service=name)).look():
                return Sighting(step="start", told=Told(incident=standing.incident), restart=restart)
        if triggered:
            standing = await stored(services.standing, name)
        began = time.monotonic()
        if began >= due or (triggered and standing.heeds_triggers):
            try:
                patrol = await patroller.patrol(service, standing, due)
            except ToolsUnreachable:
                await asyncio.sleep(0.1)
                continue
            due = began + service.interval if began >= due else due
            if patrol.places is not None and patrol.places != places:
                await stored(services.record_places, name, places := patrol.places)
            late_at = patrol_deadline(time.time(), service.interval, service.longest_check)
            standing = await stored(
                services.record_patrol, name, late_at, patrol.health, patrol.recorded, patrol.problem
            )
            host().deadlines[name] = late_at
            if host().watches[name] is me and (sighting := await _sighting(name, patrol, standing, order.told)):
                return sighting
            if patrol.warnings is not None and patrol.warnings != warned and await warn(name, patrol.warnings):
                warned = patrol.warnings
        longest = TEND_SECONDS if standing.incident else LONGEST_REST
        triggered = await patroller.rest(min(max(0, due - time.monotonic()), longest))
    return Sighting(step="superseded")


async def _sighting(name: str, patrol: Patrol, standing: Standing, told: Told) -> Sighting | None:
    health, stuck, now = patrol.health, bool(patrol.stuck), time.time()
    if health is None or not (step := next_step(health, standing, told, stuck, now)):
        return None
    news = news_of(health, standing, stuck)
    if standing.incident and step == "tell":
        times = told.times + 1 if told.incident == standing.incident else 1
        return Sighting(step="tell", told=Told(incident=standing.incident, news=news, at=now, times=times))
    summary = "a revert failed" if stuck else "an alert is firing" if health.healthy else health.summary
    if incident := await stored(incidents.open_one, name, health, summary):
        announce(incident, f"opened: {summary}")
        return Sighting(step="start", told=Told(incident=incident, news=news, at=now))
    return None


async def _retire(name: str, standing: Standing) -> None:
    if standing.incident:
        ref = Ref(incident=standing.incident, service=name)
        await close(Dismissal(ref=ref, reason=f"{name} has left mayday.toml"))
        await post_once(ref, "dismissed", f"{ref.incident}/dismissed")  # a pager's alert would stay open without it
        try:
            await activity.client().get_workflow_handle(signals.incident_workflow(standing.incident)).cancel()
        except RPCError as error:
            if error.status != RPCStatusCode.NOT_FOUND:
                raise
