"""Alerts from Alertmanager and Grafana."""

import asyncio
import base64
import codecs
import logging
from collections import defaultdict
from typing import Any

from fastapi import APIRouter, Depends, HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import ValidationError
from sqlalchemy.exc import SQLAlchemyError

from mayday.rules.alerts import Report, Webhook, masked
from mayday.store import alerts, services
from mayday.store.connection import Store
from temporal_client import answers
from web.context import InRoom

MOST_CAUSES = 10
log = logging.getLogger("mayday")


def _token(header: str) -> str:
    scheme, _, credentials = header.partition(" ")
    if scheme.lower() != "basic":
        return credentials.strip() if scheme.lower() == "bearer" else ""
    try:
        return base64.b64decode(credentials).decode().partition(":")[2]
    except ValueError:
        return ""


async def _require_credentials(request: Request, room: InRoom) -> None:
    # Never a Basic challenge: a browser would remember the answer, and send it for any site's form.
    if not room.admits(_token(request.headers.get("Authorization", ""))):
        hint = "send `Authorization: Bearer TOKEN`, or Basic credentials with the token as the password"
        raise HTTPException(401, hint, {"WWW-Authenticate": "Bearer"})


router = APIRouter(prefix="/api", dependencies=[Depends(_require_credentials)])


@router.api_route("/alerts", methods=["POST", "PUT"], status_code=202)
async def receive(request: Request, room: InRoom) -> dict[str, Any]:
    """Alertmanager retries on 5xx alone, so 2xx means that the alerts are in the store."""
    webhook = _parsed(await request.body())
    try:
        due, answer = await run_in_threadpool(_keep, room.store, webhook)
    except SQLAlchemyError:
        raise HTTPException(503, "the store did not take the alerts; send them again") from None
    await asyncio.gather(*(answers.patrol_now(room.temporal, service) for service in due))
    return answer


def _parsed(body: bytes) -> Webhook:
    try:
        return Webhook.model_validate_json(body.removeprefix(codecs.BOM_UTF8))
    except ValidationError as error:
        first = error.errors()[0]
        where = masked(".".join(map(str, first["loc"])))[:200] or "the body"
        raise HTTPException(422, f"not an Alertmanager or Grafana webhook: {where}: {first['msg']}") from None


def _keep(store: Store, webhook: Webhook) -> tuple[list[str], dict[str, Any]]:
    """Returns the services that are due a patrol, and the answer."""
    if webhook.alerts and all(sent.is_grafanas_test for sent in webhook.alerts):
        return [], {"accepted": 0, "ignored": ["Grafana's test arrived; a real alert needs the label `service`"]}
    watched = {service.name for service in services.listed(store)}
    reports: dict[str, list[Report]] = defaultdict(list)
    causes = []
    for sent in webhook.alerts:
        if sent.service in watched:
            reports[sent.service].append(sent.report())
        elif sent.service:
            causes.append(f"no service is named {masked(sent.service)[:80]!r}")
        else:
            causes.append("an alert has no label `service`")
    ignored = list(dict.fromkeys(causes))[:MOST_CAUSES]
    if causes and not reports:
        # A worker that has yet to start will name its services soon.
        raise HTTPException(422 if watched else 503, "; ".join(ignored))
    if ignored:
        log.warning("ignored %d alerts: %s", len(causes), "; ".join(ignored))
    due = [service for service, theirs in reports.items() if alerts.receive(store, service, theirs)]
    return due, {"accepted": len(webhook.alerts) - len(causes), "ignored": ignored}
