"""A small daemon to break: a main process, one worker, a pid file, a lock, and a folder that each request writes to.

python notes_server.py restart | serve
"""

import contextlib
import json
import os
import resource
import signal
import sqlite3
import ssl
import subprocess
import sys
import time
import traceback
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

CONF = json.loads(Path("conf/app.json").read_text())
hoard = []


def log(text):
    with contextlib.suppress(OSError):
        os.write(2, f"{text}\n".encode())


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        status, body = 200, b"Notes"
        try:
            if self.path == "/leak-files":
                while True:
                    hoard.append(os.open("/dev/null", os.O_RDONLY))
            while self.path == "/leak-memory":
                hoard.append(bytearray(8 << 20))
            if self.path == "/hold":
                hoard.append(os.open("logs/held.log", os.O_RDONLY))
            if self.path == "/export":
                subprocess.Popen(["sleep", "600"], pass_fds=[self.server.fileno()])
            if os.path.exists("public/.maintenance") or os.path.exists(CONF.get("if_exists", "")):
                status, body = 503, b"Down for maintenance"
            else:
                self.work()
        except (OSError, MemoryError, ValueError, sqlite3.Error) as error:
            log(f"ERROR {type(error).__name__}: {error}")
            status, body = 500, b"Oops"
        self.send_response(status)
        self.end_headers()
        self.wfile.write(body)

    def work(self):
        page = bytearray(16 << 20)[: 32 << 10]
        draft = Path("data/draft")
        try:
            with draft.open("wb") as file:
                file.write(page + Path("data/notes.txt").read_bytes())
        finally:
            draft.unlink(missing_ok=True)
        if database := CONF.get("database"):
            with contextlib.closing(sqlite3.connect(database, timeout=0)) as connection:
                connection.execute("pragma user_version = 1")
        for path in Path().glob(CONF.get("edits", "none")):
            path.open("r+").close()
        if CONF["theme"] != "plain":
            raise ValueError(f"unknown theme {CONF['theme']} in conf/app.json")

    def log_message(self, *args):
        pass


def serve():
    server = HTTPServer(("127.0.0.1", CONF["port"]), Handler)
    server.handle_error = lambda *_: None
    if certificate := CONF.get("certificate"):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate)
        server.socket = context.wrap_socket(server.socket, server_side=True)
    if lock := CONF.get("lock"):
        if os.path.exists(lock):
            sys.exit(f"FATAL {lock} exists, so another instance is already running")
        Path(lock).write_text(f"{os.getpid()}\n")
    Path(CONF["pid_file"]).write_text(f"{os.getpid()}\n")
    if worker := os.fork():
        signal.signal(signal.SIGTERM, lambda *_: os.kill(worker, signal.SIGKILL))
        os.write(1, b"ready")
        os.waitpid(worker, 0)
        if lock:
            os.unlink(lock)
        return
    resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
    resource.setrlimit(resource.RLIMIT_AS, (200 << 20, 200 << 20))
    if user := CONF.get("user"):
        os.setgroups([])
        os.setgid(user)
        os.setuid(user)
    server.serve_forever()


def is_running(pid):
    with contextlib.suppress(OSError):
        return os.readlink(f"/proc/{pid}/cwd") == os.getcwd()
    return False


def restart():
    with contextlib.suppress(OSError, ValueError):
        if is_running(pid := int(Path(CONF["pid_file"]).read_text())):
            os.kill(pid, signal.SIGTERM)
            while is_running(pid):
                time.sleep(0.01)
    with open("logs/app.log", "ab") as output:
        command = [sys.executable, "-I", "-S", __file__, "serve"]
        child = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=output, start_new_session=True)
    with open(CONF["started"], "a") as started:
        print(child.pid, file=started)
    if child.stdout.read(5) != b"ready":
        sys.exit(Path("logs/app.log").read_text().splitlines()[-1])


if __name__ == "__main__":
    try:
        {"serve": serve, "restart": restart}[sys.argv[1]]()
    except OSError as error:
        sys.exit(f"FATAL {traceback.format_exception_only(error)[0].strip()}")
