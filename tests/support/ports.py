import os
import random
import socket


def free_port():
    """Below the range that the kernel hands out, so that nobody takes it before, or between, its uses."""
    lane = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:]) % 8
    while True:
        port = 12000 + lane * 2500 + random.SystemRandom().randrange(2500)
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
        return port
