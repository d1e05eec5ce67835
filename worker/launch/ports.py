"""Ports: listening on one, and keeping one for a child process."""

import os
import socket
import sys
import weakref

from mayday.errors import UsageError


class Reservation:
    """Reserves a loopback port while this object lives: the wanted port if it is free, or else any port.

    Finding a free port is not enough. Any new connection could take it before its server starts, or during a restart.
    """

    def __init__(self, wanted: int = 0) -> None:
        holder = socket.socket()
        weakref.finalize(self, holder.close)
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            holder.bind(("127.0.0.1", wanted))
        except OSError:
            holder.bind(("127.0.0.1", 0))
        self.port: int = holder.getsockname()[1]
        if sys.platform != "linux":  # only Linux lets a server bind beside a socket that does not listen
            holder.close()


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=256
        )
    except OSError as error:
        raise UsageError(
            f"cannot listen on {host}:{port}: {os.strerror(error.errno or 0)}; choose another --port"
        ) from None
    # asyncio sets this only on sockets that it made. Without it, each answer waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
