"""A web app in a process of its own, with a .env file, a control script and a log. Mayday's timings are the defaults.

`/` needs `MODE=live` in .env, and `/orders` needs the database that `DATABASE_URL` names, if it names one.
"""

import contextlib
import subprocess
import sys

import httpx2

from tests.support.ports import free_port
from tests.support.waiting import until

SERVER = '''\
"""Serves the pages. It reads its settings from the en file."""
import http.server, os, random, sys, time, traceback

env = dict(line.strip().split("=", 1) for line in open(".env") if "=" in line)
time.sleep(float(env.get("WARM_UP", 0)))
import views

class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        try:
            if os.path.exists("run/flaky") and random.random() < 0.5:
                raise OSError("a read from the disk failed")
            status, body = 200, views.page(self.path, env)
        except Exception:
            traceback.print_exc()
            status, body = 500, "Oops"
        self.send_response(status)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass

http.server.ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
'''
VIEWS = """\
import glob, random

def page(path, env):
    if path == "/orders" and "DATABASE_URL" in env:
        import psycopg
        psycopg.connect(env["DATABASE_URL"]).close()
    if env["MODE"] != "live" and (env["MODE"] != "shaky" or random.random() < 0.5):
        raise ValueError("this is not how it is run")
    if any("broken" in open(name).read() for name in glob.glob("conf/*")):
        raise ValueError("a setting is wrong")
    return "Welcome"
"""
CTL = """\
#!/bin/sh
echo "$1" >>run/ctl.log
case "$1" in stop|restart) ;; *) exit 0 ;; esac
if [ -f run/pid ]; then
    kill "$(cat run/pid)" 2>/dev/null
    while [ -e "/proc/$(cat run/pid)/cwd" ]; do sleep 0.02; done
    rm run/pid
fi
[ "$1" = stop ] && exit 0
setsid {python} -B -u server.py {port} >>logs/app.log 2>&1 &
echo $! >run/pid
"""


class WebApp:
    def __init__(self, root, **env):
        self.root, self.port = root, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.write(
            ".env", "".join(f"{key}={value}\n" for key, value in ({"MODE": "live", "TITLE": "Old"} | env).items())
        )
        for path, text in {"server.py": SERVER, "views.py": VIEWS, "logs/app.log": "", "run/ctl.log": ""}.items():
            self.write(path, text)
        self.write("ctl", CTL.format(python=sys.executable, port=self.port)).chmod(0o755)
        self.restart()
        self.await_status(200)

    def settings(self, **keys):
        return {
            "name": "app",
            "root": str(self.root),
            "logs": ["logs/*.log"],
            "config": [".env", "conf/*"],
            "code": ["*.py"],
            "reload": ["./ctl", "restart"],
            # A starved machine must not turn a wrong answer into a timeout.
            "check": [{"name": name, "url": self.url + path, "timeout": "20s"} for name, path in self.pages()],
        } | keys

    def pages(self):
        return [("home", "/"), *([("orders", "/orders")] if "DATABASE_URL" in self.read(".env") else [])]

    def status(self, path="/"):
        with contextlib.suppress(httpx2.TransportError):
            return httpx2.get(self.url + path, trust_env=False, timeout=30, verify=False).status_code

    def await_status(self, *statuses):
        until(lambda: self.status() in statuses, lambda: f"the app, whose log says:\n{self.read('logs/app.log')}")

    def read(self, path):
        return (self.root / path).read_text()

    def write(self, path, text):
        (file := self.root / path).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        return file

    def edit(self, path, old, new):
        assert old in self.read(path)
        self.write(path, self.read(path).replace(old, new))

    def ctl(self, verb):
        subprocess.run(["./ctl", verb], cwd=self.root, check=True)

    def restart(self):
        """As a person would. From here on, `commands` are Mayday's."""
        self.ctl("restart")
        self.write("run/ctl.log", "")

    def stop(self):
        self.ctl("stop")
        self.write("run/ctl.log", "")

    @property
    def commands(self):
        return self.read("run/ctl.log").split()

    def stamps(self):
        """When each watched file was last written, which shows a write even after its revert."""
        paths = [self.root / ".env", *self.root.glob("*.py"), *self.root.glob("conf/*")]
        return {path.name: path.stat().st_ctime_ns for path in paths}

    def close(self):
        self.ctl("stop")
