"""Secrets in every place that Mayday reads, sought in every place that it writes."""

import base64
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from mayday.store.connection import Store
from mayday.store.incident import calls
from tests.support.apps.shop import SECRET
from tests.support.servers.scripted_model import ScriptedModel, message, submit, tool_call
from tests.support.waiting import until

PLACES = "env unwatched dsn query header row column code log logurl reload traceback page pem runbook action process"
# Letters alone, so that none is found just for looking random.
CANARY = {place: f"canary{place}bird" for place in PLACES.split()}
READS = {
    "recent_errors": {},
    "log_search": {"words": ""},
    "service_info": {},
    "health_check": {},
    "snapshot_diff": {},
    "runbook_search": {"query": "database login"},
    "file_search": {"text": "="},
    "similar_names": {"names": [CANARY["env"][:-1], "Canarz", "s3cr3z"]},
}
MORE_READS = [
    ("config_read", {}),
    *(("config_read", {"path": path}) for path in (".env", "conf/app.conf", "conf/key.pem")),
    ("code_read", {"path": "app/db.py"}),
    *(("database_inspect", {"table": table}) for table in ("settings", "users")),
]


class Inbox(ThreadingHTTPServer):
    """Takes notices, and serves an error page that tells too much."""

    def __init__(self, shop):
        notices = self.notices = []

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                notices.append(self.rfile.read(int(self.headers["Content-Length"])))
                self.send_response(200)
                self.end_headers()

            def do_GET(self):
                self.send_response(500 if shop.error() else 200)
                self.end_headers()
                said = f"<p>{self.path} {self.headers['X-Api-Key']}</p><p>api_token={CANARY['page']}</p>"
                self.wfile.write(said.encode())

            def log_message(self, *args):
                pass

        super().__init__(("127.0.0.1", 0), Handler)
        self.handle_error = lambda *_: None
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()


def plant(shop, inbox):
    c = CANARY
    shop.write(".env", f"DB_PASSWORD={c['env']}\nDATABASE_URL=postgres://app:{c['dsn']}@db/shop\n")
    shop.write("local.env", f"MAIL_SECRET={c['unwatched']}\n")
    shop.write("conf/key.pem", f"-----BEGIN PRIVATE KEY-----\n{c['pem']}\n-----END PRIVATE KEY-----\n")
    shop.write("app/db.py", f'API_KEY = "{c["code"]}"\n')
    shop.write("docs/login.md", f"# Database login\n\nUse password={c['runbook']} to log in.\n")
    shop.sql("insert into settings values ('smtp_password', ?)", c["row"])
    shop.sql("create table users (name text, password text)")
    shop.sql("insert into users values ('ann', ?)", c["column"])
    leaky = {"name": "leaky", "url": f"{inbox.url}/?token={c['query']}", "headers": {"X-Api-Key": c["header"]}}
    action = {"name": "login", "command": ["./ctl", "login", f"--password={c['action']}"]}
    checks = [*shop.settings()["check"], leaky | {"timeout": "20s"}]
    return shop.settings({"config": "approve"}, config=["conf/*", ".env"], check=checks, action=[action])


def spill(shop):
    c = CANARY
    known = " ".join([SECRET, *(c[place] for place in ("env", "unwatched", "dsn", "row", "code", "pem", "process"))])
    shop.before("reload", f"if grep -q elsewhere conf/app.conf; then echo token={c['reload']} {known}; exit 1; fi")
    shop.edit("conf/app.conf", "backend = good", "backend = elsewhere")
    shop.edit("run/loaded", "backend = good", "backend = elsewhere")
    shop.log(f"ERROR login with password={c['log']} at https://ann:{c['logurl']}@mail.example/ and {known}")
    shop.log(f'Traceback (most recent call last):\n  File "app/db.py", line 1\n    go(secret="{c["traceback"]}")')
    shop.log(f"ValueError: bad login {base64.b64encode(b'app:' + c['env'].encode()).decode()}")


def unwrapped(data, depth=2):
    """The bytes, and all that base64 inside them could mean."""
    yield data
    for run in set(re.findall(rb"[A-Za-z0-9+/]{16,}", data)) if depth else ():
        for shift in range(4):
            yield from unwrapped(base64.b64decode(run[shift : shift + (len(run) - shift) // 4 * 4]), depth - 1)


def leaked(data):
    whole = b"\n".join(unwrapped(data if isinstance(data, bytes) else data.encode()))
    return [
        name
        for name, canary in (CANARY | {"conf": "s3cr3t", "its piece": "Canary"}).items()
        if canary.encode() in whole
    ]


def test_the_search_for_canaries_sees_through_base64():
    assert leaked(json.dumps({"data": base64.b64encode(f"a{CANARY['row']} and more".encode()).decode()})) == ["row"]


@pytest.mark.slow
def test_no_canary_reaches_a_prompt_a_history_the_store_a_page_a_notice_or_the_output(
    shop, mayday_up, closing, tmp_path
):
    inbox = closing(Inbox(shop))
    reads = [tool_call(name, **arguments) for name, arguments in [*READS.items(), *MORE_READS]]
    turns = [message("tool_calls", tool_calls=reads[at : at + 4]) for at in range(0, len(reads), 4)]
    model = closing(ScriptedModel(solo=[*turns, submit("the backend", confidence=0.2)]))
    notify = "".join(f'[[notify]]\nkind = "{kind}"\nurl = "{inbox.url}/hook"\n' for kind in ("webhook", "slack"))
    more = model.toml(when="always", mode="single", patience="80s", window=100_000, debate=False) + notify
    mayday = mayday_up(plant(shop, inbox) | {"contract": {"tokens": 10**6}}, more=more, SHOP_TOKEN=CANARY["process"])
    mayday.post("/api/services/shop/pause")
    spill(shop)
    mayday.post("/api/services/shop/resume")
    waiting = mayday.await_approval()
    pages = {"approval": json.dumps(waiting) + mayday.http.get(f"/incidents/{waiting['id']}").text}
    mayday.decide(waiting)
    incident = mayday.await_event("retrospective")
    until(lambda: any(b'"resolved"' in notice for notice in inbox.notices), "the last notice")

    store = Store(f"sqlite:///{tmp_path}/state/store/mayday.db")
    made = calls.of_incident(store, incident["id"])
    store.engine.dispose()
    assert sum(each.investigator == "solo" and each.kind == "tool" and each.outcome == "done" for each in made) == len(
        reads
    )
    own = f"/incidents/{incident['id']}"
    paths = ["/", "/incidents", "/cases", "/metrics", "/api/services", "/api/incidents", own, f"/api{own}"]
    paths += [f"/api{own}/history", f"/api{own}/postmortem", *(f"{own}/calls/{each.id}" for each in made)]
    mayday.http.get(f"/login?token={mayday.token}")
    for path in paths:
        response = mayday.http.get(path)
        assert response.status_code == 200, path
        pages[path] = response.text
    mayday.close()

    prompts = "\n".join(request.text for request in model.requests)
    assert prompts.count("[secret:") > len(CANARY)
    # All of the state folder but the service's own corner: the store, and Temporal's file with every history.
    files = [path for path in (tmp_path / "state").rglob("*") if path.is_file() and "services" not in path.parts]
    outputs = {str(path): path.read_bytes() for path in files} | pages
    assert any(b".trial-" in data and b"[secret:" in data for path, data in outputs.items() if "temporal" in path)
    outputs |= {"prompts": prompts, "notices": b"\n".join(inbox.notices), "output": mayday.output()}
    assert {place: found for place, data in outputs.items() if (found := leaked(data))} == {}
