"""Runs a service's checks side by side, each within its own deadline."""

import threading
import time
from collections.abc import Collection
from concurrent.futures import Future, wait
from urllib.parse import urlsplit

import httpx2

from mayday.config import Check, Service
from mayday.rules.health import CheckResult
from mayday.rules.text.excerpts import around
from mayday.rules.value import clip
from mayday.tools.monitor.access_log import Request
from mayday.tools.monitor.checks import certificate, command, disk, freshness, tcp, url
from mayday.tools.monitor.checks.error_rate import ErrorRateWatch
from mayday.tools.monitor.checks.fetching import FAILURES, refused_certificate
from mayday.tools.monitor.checks.log import LogWatch
from mayday.tools.monitor.checks.memories import Memories
from mayday.tools.monitor.checks.reading import Reading, late
from mayday.tools.monitor.logs import Logs
from mayday.tools.monitor.pings import Pings
from mayday.tools.secrecy.vault import Vault
from mayday.tools.snapshots.history import History

DETAIL_CHARS = 700
SLACK_SECONDS = 2  # a name lookup or a hung mount obeys no timeout, so a check is given up this long after its own


class Checks:
    def __init__(
        self,
        service: Service,
        vault: Vault,
        logs: Logs,
        pings: Pings | dict[str, float],
        history: History | None = None,
        memories: Memories | None = None,
    ) -> None:
        """`history` tells when a trial is under way. Without it, no logged request is ever repeated."""
        self.service, self._vault, self._pings = service, vault, pings
        self._overdue: dict[str, list[Future[CheckResult]]] = {}  # by check: the runs that were given up but go on
        self._watches = {
            check.name: (LogWatch if check.log else ErrorRateWatch)(check, service, logs, history, memories)
            for check in service.check
            if check.reads_logs
        }

    def run(self, only: Collection[str] | None = None) -> tuple[CheckResult, ...]:
        """Runs every check, or only those with these names."""
        began = time.monotonic()
        checks = [check for check in self.service.check if only is None or check.name in only]
        running = [(check, self._start(check)) for check in checks]
        return tuple(self._awaited(check, future, began) for check, future in running)

    def _start(self, check: Check) -> Future[CheckResult]:
        """Each run has its own thread. In a shared pool, a stalled service would make its neighbours' checks late."""
        future: Future[CheckResult] = Future()

        def run() -> None:
            try:
                is_held_up = wait(self._overdue.get(check.name, ()), check.timeout).not_done
                future.set_result(self._result(check, late(check), check.timeout) if is_held_up else self._one(check))
            except Exception as error:
                future.set_exception(error)

        threading.Thread(target=run, name="check", daemon=True).start()
        return future

    def _awaited(self, check: Check, future: Future[CheckResult], began: float) -> CheckResult:
        # A log's command has a time limit of its own, and a slow one is no fault of the service.
        limit = self.service.longest_check if check.reads_logs else check.timeout
        try:
            return future.result(max(0, began + limit + SLACK_SECONDS - time.monotonic()))
        except TimeoutError:
            self._overdue[check.name] = [run for run in (*self._overdue.get(check.name, ()), future) if not run.done()]
            return self._result(check, late(check), check.timeout)

    def _one(self, check: Check) -> CheckResult:
        began = time.monotonic()
        try:
            reading = self._ask(check)
        except (httpx2.TimeoutException, TimeoutError):
            reading = late(check)
        except FAILURES as error:
            refusal, cause = refused_certificate(error), str(error) or type(error).__name__
            reading = Reading("certificate", refusal) if refusal else Reading("down", f"cannot connect: {cause}")
        seconds = time.monotonic() - began
        if check.url and reading.symptom == "ok" and reading.status:
            for watch in self._watches.values():
                watch.own_requests.append(Request(check.verb, urlsplit(check.url).path, reading.status))
        if reading.symptom == "ok" and check.max_latency and seconds > check.max_latency:
            detail = f"took {seconds:.2f} s, over the limit of {check.max_latency:g} s"
            reading = reading._replace(symptom="slow", detail=detail)
        return self._result(check, reading, seconds)

    def _result(self, check: Check, reading: Reading, seconds: float) -> CheckResult:
        shorten = clip if check.command else around  # a program states its error first or last, and a page anywhere
        detail = shorten(self._vault.redact(reading.detail.strip()), DETAIL_CHARS) if reading.detail else ""
        found = reading._replace(detail=detail)._asdict()
        return CheckResult(name=check.name, seconds=round(seconds, 4), advisory=check.advisory, **found)

    def _ask(self, check: Check) -> Reading:
        root = self.service.root
        match check.kind:
            case "url":
                return url.ask(check, root)
            case "tcp":
                return tcp.ask(check)
            case "command":
                return command.ask(check, root)
            case "file":
                return freshness.ask_file(check, root)
            case "ping":
                return freshness.ask_ping(check, self._pings)
            case "disk":
                return disk.ask(check, root)
            case "certificate":
                return certificate.ask(check, root)
        return self._watches[check.name].ask()
