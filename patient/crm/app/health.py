"""The System Health page, and the metrics."""

import time
from collections.abc import Callable

from .site import Request, Response

LATE_SECONDS = 300


def _database(request: Request) -> str:
    return f"{request.books().totals()['orders']} orders; {request.site.pool.capacity} connections for requests"


def _billing(request: Request) -> str:
    return f"1 EUR is {request.site.billing.exchange_rate('USD')} USD"


def _invoices(request: Request) -> str:
    books = request.held[0] if request.held else request.books()
    waiting = books.unsent_invoices()
    if waiting and (age := time.time() - waiting[0]["queued"]) > LATE_SECONDS:
        raise RuntimeError(f"{len(waiting)} invoices wait in the outbox, the oldest for {age // 60:.0f} minutes")
    return f"{len(waiting)} waiting"


PARTS: dict[str, Callable[[Request], str]] = {"Database": _database, "Billing API": _billing, "Invoices": _invoices}


def health(request: Request) -> Response:
    parts = []
    for name, probe in PARTS.items():
        try:
            parts.append((name, True, probe(request)))
        except Exception as error:
            parts.append((name, False, str(error)))
    well = all(passed for _, passed, _ in parts)
    uptime = round(time.time() - request.site.started)
    return request.render("health.html", 200 if well else 503, parts=parts, well=well, uptime=uptime)


def metrics(request: Request) -> Response:
    site = request.site
    lines = ["# TYPE crm_requests_total counter"]
    for (path, status), count in sorted(site.answers.copy().items()):
        lines.append(f'crm_requests_total{{path="{path}",status="{status}"}} {count}')
    for name, kind, value in (
        ("crm_pool_capacity", "gauge", site.pool.capacity),
        ("crm_pool_in_use", "gauge", site.pool.in_use),
        ("crm_pool_timeouts_total", "counter", site.pool.timeouts),
        ("process_start_time_seconds", "gauge", site.started),
    ):
        lines += [f"# TYPE {name} {kind}", f"{name} {value}"]
    return Response("\n".join(lines) + "\n", 200, {"Content-Type": "text/plain; version=0.0.4"})
