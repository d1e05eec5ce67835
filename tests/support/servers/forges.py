"""A real Gitea, and a small server that follows GitHub's and GitLab's documented APIs for pull requests."""

import json
import os
import pwd
import shutil
import subprocess
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import httpx2
import pytest

from tests.support.ports import free_port
from tests.support.waiting import until

FORGE_TOKEN = "plainwordsforatoken"
_GITEA = """\
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = bcrypt
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[log]
LEVEL = Error
"""


class Gitea:
    """It holds the private repository dev/notes. Gitea does not run as root, so root runs it as `nobody`."""

    def __init__(self):
        if not (program := shutil.which("gitea")):
            pytest.skip("gitea is not installed")
        self.home, port = Path(tempfile.mkdtemp()), free_port()
        (self.home / "app.ini").write_text(_GITEA.format(port=port))
        how = {"cwd": self.home, "env": {"PATH": os.defpath, "HOME": str(self.home)}}
        if os.geteuid() == 0:
            program, user = shutil.copy(program, self.home), pwd.getpwnam("nobody")
            how |= {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
            for path in (self.home, self.home / "app.ini"):
                os.chown(path, user.pw_uid, user.pw_gid)
        gitea = [program, "--work-path", self.home, "--config", self.home / "app.ini"]
        subprocess.run([*gitea, "migrate"], check=True, capture_output=True, **how)
        made = ["--username", "dev", "--random-password", "--email", "dev@example.com", "--must-change-password=false"]
        subprocess.run([*gitea, "admin", "user", "create", *made], check=True, capture_output=True, **how)
        asked = ["generate-access-token", "--username", "dev", "--raw", "--scopes"]
        self.token, own = (
            subprocess.check_output([*gitea, "admin", "user", *asked, scopes, "-t", scopes], text=True, **how).split()[
                -1
            ]
            for scopes in ("write:repository", "all")
        )
        self._server = subprocess.Popen([*gitea, "web"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **how)
        self.api, self.remote = f"http://127.0.0.1:{port}/api/v1", f"http://127.0.0.1:{port}/dev/notes.git"
        self.own_remote = self.remote.replace("//", f"//dev:{own}@")
        headers = {"Authorization": f"token {own}"}
        self.http = httpx2.Client(base_url=self.api, headers=headers, timeout=60, trust_env=False)

    def create_repository(self):
        def created():
            try:
                return self.http.post("/user/repos", json={"name": "notes", "private": True}).raise_for_status()
            except httpx2.TransportError:
                return None

        until(created, "Gitea to start", every=0.2)
        return self

    def requests(self):
        return self.http.get("/repos/dev/notes/pulls", params={"state": "all"}).json()

    def merge(self, number):
        """Gitea refuses until it has worked out that the request can be merged."""
        path, how = f"/repos/dev/notes/pulls/{number}/merge", {"Do": "merge", "delete_branch_after_merge": True}
        until(lambda: self.http.post(path, json=how).is_success, "the merge", every=0.5)

    def close(self):
        self.http.close()
        self._server.kill()
        self._server.wait()
        shutil.rmtree(self.home, ignore_errors=True)


class SmallForge(ThreadingHTTPServer):
    """While `losing` is above zero, it opens the request but answers 502."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.api, self.opened, self.losing = f"http://127.0.0.1:{self.server_port}/api", [], 0
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def _answer(self):
        url, forge = urlsplit(self.path), self.server
        if self.headers["Authorization"] != f"Bearer {FORGE_TOKEN}":
            return 401, {"message": f"Bad credentials: {self.headers['Authorization']}"}
        is_gitlab = url.path == "/api/projects/dev%2Fnotes/merge_requests"
        if not is_gitlab and url.path != "/api/repos/dev/notes/pulls":
            return 404, {"message": "Not Found"}
        source, target, text = (
            ("source_branch", "target_branch", "description") if is_gitlab else ("head", "base", "body")
        )

        def shown(number, sent):
            address = f"{forge.api}/{number}"
            if is_gitlab:
                return {"web_url": address, "source_branch": sent["source"]}
            return {"html_url": address, "head": {"ref": sent["source"], "label": f"dev:{sent['source']}"}}

        if self.command == "GET":
            query, owner = dict(parse_qsl(url.query)), "" if is_gitlab else "dev:"
            wanted = (pair for pair in enumerate(forge.opened, 1) if query[source] == owner + pair[1]["source"])
            return 200, [shown(*pair) for pair in wanted if query.get("state") == "all"]
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        forge.opened.append(
            {"source": body[source], "target": body[target], "title": body["title"], "text": body[text]}
        )
        forge.losing -= 1
        return (502, {}) if forge.losing >= 0 else (201, shown(len(forge.opened), forge.opened[-1]))

    def do_GET(self):
        status, body = self._answer()
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def do_POST(self):
        self.do_GET()

    def log_message(self, *_):
        pass
