"""A small service: an HTTP server over real files, with a reload script that logs each of its runs."""

import socket
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from bench.settings import toml_table

SETTINGS = {"backend": "primary", "pool": "8", "format": "json", "title": "Storm", "colour": "blue"}
NEEDED = ("backend", "pool", "format")  # the service fails unless these are as above
RELOAD_SECONDS = 0.2
# One line for each run, from the service's own side: when it began and ended, and what it loaded.
RELOAD = f"""\
#!/bin/sh
began=$(date +%s.%N)
cp app.conf loading && sleep {RELOAD_SECONDS} && mv loading loaded
echo "$began $(date +%s.%N) $(tr -d ' \\n' <loaded)" >>reloads
"""


@dataclass(frozen=True)
class Reload:
    began: float
    ended: float
    loaded: str


def _conf(settings: dict[str, str]) -> str:
    return "".join(f"{key} = {value}\n" for key, value in settings.items())


class SmallService:
    def __init__(self, root: Path, needs: "SmallService | None" = None) -> None:
        self.root, self.name, self.needs = root, root.name, needs
        self.looks: list[float] = []  # when each request came
        root.mkdir(parents=True)
        for name, text in {"reload": RELOAD, "reloads": "", "app.log": ""}.items():
            (root / name).write_text(text)
        (root / "reload").chmod(0o755)
        self.deploy(SETTINGS)
        service = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                service.looks.append(time.time())
                if error := service.error():
                    with (root / "app.log").open("a") as log:
                        log.write(f"ERROR {error}\n")
                self.send_response(500 if error else 200)
                self.end_headers()

            def log_message(self, *_: object) -> None:
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/"
        threading.Thread(target=self._server.serve_forever, args=[None], daemon=True).start()

    def close(self) -> None:
        self._server.socket.shutdown(socket.SHUT_RDWR)  # wakes its thread, which then needs no polling
        self._server.shutdown()
        self._server.server_close()

    def table(self, **keys: object) -> str:
        """Its part of a mayday.toml. A key given as None is left out."""
        usual = {
            "name": self.name,
            "root": str(self.root),
            "interval": "500ms",
            "settle": "100ms",
            "quiet": "50ms",
            "logs": ["app.log"],
            "config": ["app.conf"],
            "reload": ["./reload"],
            "check": [{"name": "home", "url": self.url, "timeout": "20s"}],
            "policy": {"action": "auto", "soak": "200ms"},
        }
        return toml_table("service", usual | keys)

    def default_table(self, **keys: object) -> str:
        """The same, with Mayday's default timings and rights."""
        plain = {"check": [{"name": "home", "url": self.url}]}
        return self.table(**(dict.fromkeys(("interval", "settle", "quiet", "policy")) | plain | keys))

    def runs_on(self, settings: dict[str, str]) -> bool:
        return all((self.root / name).read_text() == _conf(settings) for name in ("app.conf", "loaded"))

    def error(self) -> str | None:
        if self.needs and self.needs.error():
            return "the upstream does not answer"
        loaded = (self.root / "loaded").read_text().splitlines()
        wrong = [key for key in NEEDED if f"{key} = {SETTINGS[key]}" not in loaded]
        return f"cannot use the setting {wrong[0]}" if wrong else None

    def deploy(self, settings: dict[str, str]) -> None:
        """As a person would, so it is not in the reload log."""
        self._deployed = "".join(_conf(settings).split())
        for name in ("app.conf", "loaded"):
            self.replace(name, _conf(settings))

    def lose(self, key: str) -> None:
        """The running service forgets a setting. A reload heals it."""
        self.replace("loaded", _conf(SETTINGS | {key: "lost"}))

    def replace(self, name: str, text: str) -> None:
        (self.root / "new").write_text(text)
        (self.root / "new").replace(self.root / name)

    def reloads(self) -> list[Reload]:
        lines = (line.split() for line in (self.root / "reloads").read_text().splitlines())
        return [Reload(float(began), float(ended), loaded) for began, ended, loaded in lines]

    def disturbances(self) -> list[tuple[float, float]]:
        """When it was under trial: from the reload of a change to the end of the one that undid it, or one reload."""
        spans, reloads = [], self.reloads()
        while reloads:
            first = reloads.pop(0)
            undone = first.loaded != self._deployed and reloads and reloads[0].loaded == self._deployed
            spans.append((first.began, (reloads.pop(0) if undone else first).ended))
        return spans
