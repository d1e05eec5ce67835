"""A small application that runs as a real process, and the ways to deploy it."""

import contextlib
import os
import signal
import subprocess
import sys
import urllib.error
import urllib.request

from mayday.tools.monitor.patrols import patrol
from mayday.tools.probes.diagnosing import diagnose
from tests.support.ports import free_port
from tests.support.tools import drafted

SERVER = """\
import os, sys, traceback
from http.server import BaseHTTPRequestHandler, HTTPServer

sys.path[:0] = [os.getcwd()]
import views

class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        try:
            status, body = 200, getattr(views, self.path.strip("/") or "home")()
        except Exception:
            status, body = 500, "Oops"
            traceback.print_exc()
        self.send_response(status)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass

server = HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler)
if pid := os.fork():
    open(sys.argv[2], "w").write(str(pid))
else:
    server.serve_forever()
"""
RESTART = """\
#!/bin/sh
if [ -s {run}/pid ]; then
    pid=$(cat {run}/pid); : >{run}/pid; kill -9 $pid
    while [ -e /proc/$pid/fd/0 ]; do sleep 0.02; done
fi
cd -P {folder} || exit
PYTHONPATH={packages} exec {python} -S {run}/server.py {port} {run}/pid >>{run}/app.log 2>&1
"""
VIEWS = 'TITLE = "Notes"\n\n\ndef home():\n    return "Welcome to " + TITLE\n\n\ndef about():\n    return "About"\n'
BROKEN = VIEWS.replace("+ TITLE", "+ SITE_TITLE")


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).unlink() if text is None else (folder / name).write_text(text)
    return folder


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and not {".git", "__pycache__"} & set(path.parts))
    return {str(path.relative_to(folder)): path.read_text() for path in files}


def point(link, target):
    (draft := link.with_name("draft")).symlink_to(target)
    draft.replace(link)


def git(folder, *arguments):
    """Runs git with none of this machine's settings."""
    who = {f"GIT_{role}_{key}": "dev@example.com" for role in ("AUTHOR", "COMMITTER") for key in ("NAME", "EMAIL")}
    environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"} | who
    done = subprocess.run(["git", *map(str, arguments)], cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.rstrip()


class Origin:
    """A developer's repository, which a work tree on the server pulls from."""

    def __init__(self, folder):
        self.folder = folder
        if not folder.exists():
            folder.mkdir()
            git(folder, "init", "-q", "-b", "main")

    def commit(self, subject, files):
        write(self.folder, files)
        git(self.folder, "add", "-A")
        git(self.folder, "commit", "-qm", subject)
        return git(self.folder, "rev-parse", "HEAD")

    def clone(self, target):
        git(self.folder, "clone", "-q", ".", target)
        return target


class App:
    """Serves the functions of views.py in `folder`. It reads that file only as it starts."""

    def __init__(self, base, folder):
        self.run, self.port, self.packages = base / "run", free_port(), base / "lib"
        values = {"run": self.run, "folder": folder, "python": sys.executable, "port": self.port}
        write(self.run, {"server.py": SERVER, "restart": RESTART.format(packages=self.packages, **values)})
        (self.run / "restart").chmod(0o755)

    def restart(self):
        subprocess.run([self.run / "restart"], stdin=subprocess.DEVNULL, capture_output=True, check=False)
        return self

    def get(self, path=""):
        try:
            with urllib.request.urlopen(f"http://127.0.0.1:{self.port}/{path}", timeout=30) as answer:
                return answer.read().decode()
        except urllib.error.URLError:
            return None

    def close(self):
        with contextlib.suppress(OSError, ValueError):
            os.kill(int((self.run / "pid").read_text()), signal.SIGKILL)

    def settings(self, root, policy=None, **keys):
        return {
            "name": "notes",
            "root": str(root),
            "interval": "200ms",
            "settle": "100ms",
            "quiet": "50ms",
            "logs": [str(self.run / "app.log")],
            "code": ["**/*.py"],
            "reload": [str(self.run / "restart")],
            "check": [{"name": "home", "url": f"http://127.0.0.1:{self.port}/", "contains": "Welcome", "timeout": 20}],
            "policy": {"code": "auto", "soak": "200ms"} | (policy or {}),
        } | keys


@contextlib.contextmanager
def deploying(mayday, app):
    mayday.post("/api/services/notes/pause")
    yield
    app.restart()
    mayday.post("/api/services/notes/resume")


def healthy(site):
    assert patrol(site).recorded
    return site


def diagnosed(site):
    return diagnose(site).diagnosis


def rollback(site):
    """The rollback that the diagnosis proposes, drafted."""
    [versions] = [each.details["rollback"] for each in diagnosed(site).findings if "rollback" in each.details]
    return drafted(site, *({"path": path, "new": version} for path, version in versions.items()))
