"""The background job that sends queued invoices."""

import logging
import time
from contextlib import closing
from pathlib import Path

from .books import Books
from .site import Site

# Whoever must keep the job away from the outbox, such as a backup, holds this file.
LOCK = Path("var/invoices.lock")
log = logging.getLogger("crm.jobs")


def send_invoices(site: Site) -> None:
    with closing(site.pool.open()) as connection:
        books = Books(connection)
        for invoice in books.unsent_invoices():
            if LOCK.exists():
                raise RuntimeError(f"{LOCK} is held by {LOCK.read_text().strip()}")
            site.billing.send_invoice(invoice["order_id"])
            books.mark_sent(invoice["order_id"])


def run_forever(site: Site) -> None:
    said, when = "", 0.0
    while True:
        try:
            send_invoices(site)
        except Exception as error:
            if str(error) != said or time.monotonic() - when > 5:
                said, when = str(error), time.monotonic()
                log.error("cannot send invoices: %s", error)
        time.sleep(0.25)
