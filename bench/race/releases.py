"""A small server that runs as a real process from release folders, and gets a release that breaks one page."""

import contextlib
import os
import random
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

from bench.probe import Page

# Below the range that the kernel gives to outgoing connections, one of which could take the port during a restart.
PORTS = range(7000, 8500)
SERVER = """\
import os, sys, traceback
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import views

class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        try:
            status, body = 200, getattr(views, self.path.strip("/") or "home")()
        except Exception:
            status, body = 500, "Something went wrong"
            sys.stderr.write(traceback.format_exc())
        self.send_response(status)
        self.end_headers()
        self.wfile.write(body.encode())
        os.write(requests, b".")

    def log_message(self, *_):
        pass

port, run = sys.argv[1:]
requests = os.open(run + "/requests", os.O_WRONLY | os.O_APPEND)
ThreadingHTTPServer.request_queue_size = 128
server = ThreadingHTTPServer(("127.0.0.1", int(port)), Handler)
if pid := os.fork():
    with open(run + "/pid", "w") as file:
        file.write(str(pid))
else:
    os.setsid()
    server.serve_forever()
"""
RESTART = """\
#!/bin/sh
exec 9>'{run}/lock'; flock 9
printf . >>'{run}/restarts'
if [ -s '{run}/pid' ]; then
    pid=$(cat '{run}/pid'); : >'{run}/pid'; kill -9 $pid
    while ls /proc/$pid/task/*/fd/0 >/dev/null 2>&1; do sleep 0.01; done
fi
cd -P '{root}/current' && '{python}' -B -E -S server.py {port} '{run}' >>'{root}/shared/app.log' 2>&1 9>&-
"""
GOOD = 'TITLE = "Notes"\n\n\ndef home():\n    return "Welcome to " + TITLE\n\n\ndef about():\n    return "About us"\n'
BAD = GOOD.replace("+ TITLE", "+ SITE_TITLE").replace("About us", "About our team")


def _free_port() -> int:
    while True:
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", random.choice(PORTS))) as trial:
            return int(trial.getsockname()[1])


class Releases:
    def __init__(self, folder: Path) -> None:
        self.folder, self._root, self._run, port = folder, folder / "notes", folder / "run", _free_port()
        self.pages = {"home": Page(port, "/", "Welcome"), "about": Page(port, "/about", "About")}
        self.pid_file, self.restart_command = self._run / "pid", [str(self._run / "restart")]
        for each in (self._root / "shared", self._run):
            each.mkdir(parents=True)
        (self._run / "requests").touch()
        (self._run / "restart").write_text(
            RESTART.format(run=self._run, root=self._root, python=sys.executable, port=port)
        )
        (self._run / "restart").chmod(0o755)
        self._deploys = 0
        self._deploy("1", GOOD)

    def _deploy(self, release: str, views: str) -> float:
        folder = self._root / "releases" / release
        folder.mkdir(parents=True)
        (folder / "server.py").write_text(SERVER)
        (folder / "views.py").write_text(views)
        self._deploys += 1
        return self._go_live(release)

    def _go_live(self, release: str) -> float:
        (draft := self._run / "link").symlink_to(f"releases/{release}")
        draft.replace(self._root / "current")
        moved = time.time()
        subprocess.run(self.restart_command, stdin=subprocess.DEVNULL, check=True)
        return moved

    def description(self) -> dict[str, object]:
        keys = {"name": "notes", "root": str(self._root), "logs": ["shared/app.log"], "code": ["current/**/*.py"]}
        return {**keys, "reload": self.restart_command}

    def requests(self) -> int:
        return (self._run / "requests").stat().st_size

    def strike(self) -> float:
        return self._deploy("2", BAD)

    def roll_back(self) -> None:
        self._go_live("1")

    def restarts(self) -> int:
        return (self._run / "restarts").stat().st_size - self._deploys

    def close(self) -> None:
        with contextlib.suppress(OSError, ValueError):
            os.kill(int(self.pid_file.read_text()), signal.SIGKILL)
