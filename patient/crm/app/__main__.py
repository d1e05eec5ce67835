"""Serves the CRM on the listening socket whose descriptor is given. `./ctl` starts it."""

import logging
import socket
import sys
import threading

from . import config, jobs
from .server import Server
from .site import Site


def main() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s", level=logging.INFO)
    site = Site(config.load())
    server = Server(socket.socket(fileno=int(sys.argv[1])), site)
    if "--no-jobs" not in sys.argv:
        threading.Thread(target=jobs.run_forever, args=[site], daemon=True).start()
    logging.getLogger("crm").info("listening on port %d", server.socket.getsockname()[1])
    print("ready", flush=True)
    server.serve_forever()


if __name__ == "__main__":
    main()
