"""A small web service under the tests' own systemd."""

import contextlib
import secrets
import subprocess
import sys
import urllib.request
from pathlib import Path

from tests.support.ports import free_port
from tests.support.waiting import until

PROGRAM = """
import http.server, os, sys

if os.environ["MODE"] != "live":
    sys.exit(f"fatal: unknown MODE {os.environ['MODE']} with {os.environ.get('API_TOKEN')}")
server = http.server.HTTPServer(("127.0.0.1", int(sys.argv[1])), http.server.SimpleHTTPRequestHandler)
server.serve_forever()
"""
TOKEN = "t0k3n-of-the-unit"


def systemctl(*words, check=True):
    return subprocess.run(["systemctl", *words], check=check, capture_output=True, text=True).stdout.strip()


class UnitService:
    def __init__(self):
        self.name, self.port = f"site-{secrets.token_hex(3)}", free_port()
        self.root, self.unit = Path("/srv", self.name), Path(f"/etc/systemd/system/{self.name}.service")
        self.root.mkdir()
        (self.root / "site.py").write_text(PROGRAM)
        (self.root / "site.env").write_text("MODE=live\n")
        self.unit.write_text(
            f"[Unit]\nStartLimitIntervalSec=1h\nStartLimitBurst=3\n[Service]\nWorkingDirectory={self.root}\n"
            f"EnvironmentFile={self.root}/site.env\nEnvironment=LANG=C API_TOKEN={TOKEN}\nExecReload=/bin/true\n"
            f"ExecStart={Path(sys.executable).resolve()} -I site.py {self.port}\n"
            "[Install]\nWantedBy=multi-user.target\n"
        )
        self.restart()
        until(self.answers, "the service")

    def settings(self, **keys):
        check = {"name": "home", "url": f"http://127.0.0.1:{self.port}/", "timeout": "20s"}
        return {"name": "site", "root": str(self.root), "config": ["site.env"], "check": [check], "quiet": 0} | keys

    def answers(self):
        with contextlib.suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{self.port}/", timeout=20):
            return True

    def show(self, key):
        return systemctl("show", "--value", "-p", key, self.name)

    def restart(self):
        systemctl("daemon-reload")
        systemctl("restart", self.name, check=False)

    def await_failure(self):
        until(lambda: self.show("ActiveState") == "failed", "the unit's failure", every=0.1)

    def drop_in(self, name, line):
        path = Path(f"{self.unit}.d", name)
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"[Service]\n{line}\n")
        return path

    def close(self):
        systemctl("stop", self.name, check=False)
