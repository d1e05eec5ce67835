"""nginx reaches gunicorn, and gunicorn reaches Redis, through Unix sockets."""

import contextlib
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from mayday.tools.monitor.patrols import patrol
from mayday.tools.probes import finders, sockets
from mayday.tools.probes.diagnosing import diagnose
from tests.support.apps.django_site import NGINX
from tests.support.ports import free_port
from tests.support.waiting import until

APP = """\
import redis

def application(environ, start):
    redis.Redis(unix_socket_path=open(".env").read().split("=")[1].split()[0], retry=None).ping()
    start("200 OK", [])
    return [b"Welcome"]
"""
PROXY = """\
daemon off; master_process off; pid nginx.pid; error_log {root}/proxy.log; events {{}}
http {{ access_log off; {temporary}
    server {{ listen 127.0.0.1:{port}; location / {{ proxy_pass http://unix:{run}/app.sock; }} }} }}
"""


class Stack:
    def __init__(self, folder):
        self.root, self.run, self.port = folder / "app", Path(tempfile.mkdtemp()), free_port()  # a short path
        self.root.mkdir()
        (self.root / "app.py").write_text(APP)
        self.configure("cache.sock", "Old")
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        temporary = " ".join(f"{kind}_temp_path {kind};" for kind in kinds)
        (self.run / "nginx.conf").write_text(PROXY.format(temporary=temporary, **vars(self)))
        gunicorn = [sys.executable, "-m", "gunicorn", "--no-control-socket", "--error-logfile=app.log", "app"]
        commands = {
            "redis": (["redis-server", "--port", "0", "--save", "", "--unixsocket", self.run / "cache.sock"], self.run),
            "app": ([*gunicorn, f"--bind=unix:{self.run}/app.sock"], self.root),
            "nginx": ([NGINX, "-p", f"{self.run}/", "-c", "nginx.conf"], self.run),
        }
        self.servers = {name: subprocess.Popen(command, cwd=cwd) for name, (command, cwd) in commands.items()}

    def configure(self, name, title):
        (self.root / ".env").write_text(f"CACHE={self.run}/{name}\nTITLE={title}\n")

    def stop(self, name):
        self.servers[name].terminate()
        self.servers[name].wait()

    def close(self):
        for name in self.servers:
            self.stop(name)
        shutil.rmtree(self.run)


@pytest.fixture
def stack(tmp_path, monkeypatch):
    if not (NGINX and shutil.which("redis-server")):
        pytest.skip("nginx or Redis is not installed")
    monkeypatch.setattr(finders, "PATIENCE", 60)
    with contextlib.closing(Stack(tmp_path)) as started:
        yield started


@pytest.fixture
def site(stack, open_site):
    check = {"name": "home", "url": f"http://127.0.0.1:{stack.port}/", "timeout": "20s"}
    table = {"name": "app", "root": str(stack.root), "config": [".env"], "code": ["*.py"], "logs": ["*.log"]}
    opened = open_site(table | {"check": [check], "quiet": 0})
    until(lambda: patrol(opened).recorded, "a healthy patrol")
    return opened


def test_a_stopped_datastore_is_named_and_an_edit_is_not_blamed(stack, site):
    stack.configure("cache.sock", "New")
    stack.stop("redis")
    diagnosis = diagnose(site).diagnosis
    assert diagnosis.summary.startswith(f"Redis at {stack.run}/cache.sock refuses connections. It worked")
    assert (diagnosis.layer, diagnosis.leading.rules_out_edits) == ("dependency", True)


def test_an_edit_that_names_the_wrong_socket_is_blamed(stack, site):
    stack.configure("other.sock", "Old")
    diagnosis = diagnose(site).diagnosis
    assert (diagnosis.layer, diagnosis.leading.kind, diagnosis.leading.subject) == ("config", "wrong_address", ".env:1")


def test_an_app_that_is_stopped_behind_its_proxy_gets_its_grace(stack, site):
    stack.configure("cache.sock", "New")
    stack.stop("app")
    leading = diagnose(site).diagnosis.leading
    assert (leading.kind, leading.gets_grace, leading.rules_out_edits) == ("stopped", True, True)
    assert leading.summary.startswith(f"Nothing listens on {stack.run}/app.sock")


def test_a_shared_table_of_sockets_is_read_again_once_a_socket_file_opens(stack):
    sockets.table()
    with socket.socket(socket.AF_UNIX) as late:
        late.bind(path := str(stack.run / "late.sock"))
        late.listen()
        assert path in sockets.table(max_age=3600).socket_files
