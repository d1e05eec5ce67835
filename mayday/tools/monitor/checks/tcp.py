"""The `tcp` check: a port accepts a connection."""

import socket

from mayday.config import Check
from mayday.tools.monitor.checks.reading import Reading


def ask(check: Check) -> Reading:
    host, _, port = (check.tcp or "").rpartition(":")
    socket.create_connection((host.strip("[]"), int(port)), check.timeout).close()
    return Reading("ok")
