"""A small service to break: an HTTP server over real files, a real SQLite table and a real control script.

The page is healthy while the loaded config says `backend = good`, app/view.txt says `render ok`, the setting
`page_size` is a number, and neither run/jammed nor run/outage exists. conf/ counts only after `./ctl reload`.
"""

import contextlib
import json
import sqlite3
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SECRET = "s3cr3t-Canary-77"
CONF = f"""\
# The shop.
title = Corner Shop
backend = good
timeout = 30
password = {SECRET}
workers = 2
"""
CTL = """\
#!/bin/sh
echo "$1" >>run/ctl.log
[ ! -x run/before-$1 ] || run/before-$1 || exit
case "$1" in
reload)
    if grep -Hn '!!' conf/*.conf; then echo "syntax error"; exit 1; fi
    cat conf/*.conf >run/loading && mv run/loading run/loaded ;;
unjam) rm -f run/jammed ;;
jam) : >run/jammed ;;
esac
"""
UNJAM = {"name": "unjam", "description": "Clear the queue when it is jammed.", "command": ["./ctl", "unjam"]}


def toml_value(value):
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{json.dumps(key)} = {toml_value(item)}" for key, item in value.items()) + " }"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(toml_value, value)) + "]"
    return json.dumps(value, ensure_ascii=False)


def write_toml(path, services, more=""):
    """`services` are dicts of keys; `more` is TOML for the other tables."""
    tables = ("".join(f"{k} = {toml_value(v)}\n" for k, v in keys.items() if v is not None) for keys in services)
    path.write_text("".join(f"[[service]]\n{table}\n" for table in tables) + more)
    return path


class Shop:
    def __init__(self, root, name="shop"):
        self.root, self.name = root, name
        self.write("conf/app.conf", CONF)
        self.write("app/view.txt", "header\nrender ok\nfooter\n")
        self.write("docs/runbook.md", "# Jammed queue\n\nWhen the queue is jammed, run `unjam`.\n")
        self.write("logs/app.log", "")
        self.write("run/ctl.log", "")
        self.write("ctl", CTL).chmod(0o755)
        self.sql("create table settings (name text primary key, value text not null)")
        self.sql("insert into settings values ('page_size', '20'), ('banner', 'Hello')")
        self.reload()
        shop = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                error = shop.error()
                if error:
                    shop.log(f"ERROR {error}")
                self.send_response(500 if error else 200)
                self.end_headers()
                self.wfile.write(b"Oops" if error else b"Welcome")

            def log_message(self, *args):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.server.handle_error = lambda *_: None
        self.url = f"http://127.0.0.1:{self.server.server_port}/"
        threading.Thread(target=self.server.serve_forever, args=[0.05], daemon=True).start()

    def close(self):
        self.server.shutdown()
        self.server.server_close()

    def error(self):
        if (self.root / "run/outage").exists():
            return "the supplier is away"
        if (self.root / "run/jammed").exists():
            return "the queue is jammed"
        backends = [line.strip() for line in self.read("run/loaded").splitlines() if line.startswith("backend")]
        if backends != ["backend = good"]:
            return f"cannot use {' and '.join(backends) or 'a missing backend'}"
        if "render ok" not in self.read("app/view.txt"):
            return "cannot render app/view.txt:2"
        size = self.sql("select value from settings where name = 'page_size'")
        return None if size and size[0][0].isdigit() else f"invalid page_size {size}"

    def settings(self, policy=None, **keys):
        """Its `[[service]]` table. A key given as None is left out."""
        return {
            "name": self.name,
            "root": str(self.root),
            "interval": "100ms",
            "settle": "100ms",
            "quiet": "50ms",
            "logs": ["logs/*.log"],
            "runbooks": ["docs/*.md"],
            "config": ["conf/*"],
            "code": ["app/**/*"],
            "reload": ["./ctl", "reload"],
            "check": [{"name": "home", "url": self.url, "contains": "Welcome", "timeout": "20s"}],
            "database": {"url": "sqlite:///shop.db", "settings": {"table": "settings"}},
            "policy": {"config": "auto", "code": "approve", "action": "auto", "soak": "200ms"} | (policy or {}),
        } | keys

    def read(self, path):
        with contextlib.suppress(FileNotFoundError):
            return (self.root / path).read_bytes().decode(errors="replace")
        return ""

    def write(self, path, text):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text if isinstance(text, bytes) else text.encode())
        return file

    def edit(self, path, old, new):
        """In one write, as an editor would: a patrol never sees the file empty."""
        text = self.read(path)
        assert old in text
        with (self.root / path).open("r+b") as file:
            file.write(text.replace(old, new).encode())
            file.truncate()

    def log(self, line):
        with (self.root / "logs/app.log").open("a") as log:
            log.write(f"{line}\n")

    def sql(self, statement, *values):
        with contextlib.closing(sqlite3.connect(self.root / "shop.db", timeout=20)) as database, database:
            return database.execute(statement, values).fetchall()

    def reload(self):
        subprocess.run(["./ctl", "reload"], cwd=self.root, capture_output=True, check=False)

    def before(self, verb, script):
        """Shell to run at the start of `./ctl VERB`. If it fails, so does the verb."""
        self.write("run/hook", f"#!/bin/sh\n{script}\n").chmod(0o755)
        (self.root / "run/hook").rename(self.root / f"run/before-{verb}")

    def runs(self, verb):
        return self.read("run/ctl.log").split().count(verb)

    def files(self):
        """Every byte and mode outside logs/ and run/, and the settings rows."""
        paths = (path for folder in ("conf", "app") for path in (self.root / folder).rglob("*") if path.is_file())
        found = {str(path.relative_to(self.root)): (path.read_bytes(), path.stat().st_mode) for path in paths}
        return found | {"rows": sorted(self.sql("select * from settings"))}

    def break_config(self):
        self.edit("conf/app.conf", "backend = good", "backend = elsewhere")
        self.reload()

    def break_code(self):
        self.edit("app/view.txt", "render ok", "explode")

    def jam(self):
        """Only the action UNJAM heals it."""
        self.write("run/jammed", "")

    def outage(self, on=True):
        """Nothing heals it."""
        self.write("run/outage", "") if on else (self.root / "run/outage").unlink()
