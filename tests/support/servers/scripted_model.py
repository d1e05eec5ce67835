"""An OpenAI-compatible server that answers from a script. It shows the protocol, and never a model's skill.

    model = closing(ScriptedModel(reviewer=[call("answer", objection="...")], ops=lambda request: say("Hm.")))
    mayday = run_mayday(shop.settings(), more=model.toml(when="always"))

A script is a list of replies, taken in order, or a function of the request; a list may hold such functions too.
Each role has its own script, or else the positional one. When a script has run out, the reply is idle talk.
"""

import itertools
import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.apps.shop import toml_value

_ids = itertools.count(1)


@dataclass
class Request:
    path: str
    headers: dict
    text: str  # the body as it was sent

    @property
    def body(self):
        return json.loads(self.text)

    @property
    def model(self):
        return self.body["model"]

    @property
    def messages(self):
        """For the Responses API, its input."""
        return self.body.get("messages") or self.body["input"]

    @property
    def role(self):
        """code, ops, data, solo, judge, reviewer or parliament."""
        found = re.match(r"You are Mayday's (\w+)", self.messages[0]["content"])
        return found and found[1]

    @property
    def tools(self):
        return [tool["function"]["name"] for tool in self.body.get("tools", [])]

    @property
    def last(self):
        return self.messages[-1]["content"]

    @property
    def results(self):
        return [message["content"] for message in self.messages if message["role"] == "tool"]

    @property
    def call_ids(self):
        """The ids that evidence can cite."""
        return [found[1] for result in self.results if (found := re.match(r"\[([\w-]+)\]", result))]


@dataclass
class Reply:
    body: object  # bytes are sent as they are
    status: int = 200
    headers: dict = field(default_factory=dict)
    after: threading.Event | None = None  # held back until this is set


def message(finish="stop", usage=True, **fields):
    choice = {"index": 0, "finish_reason": finish, "message": {"role": "assistant", "content": None} | fields}
    counted = {"usage": {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120}} if usage else {}
    return Reply({"id": "scripted", "object": "chat.completion", "choices": [choice]} | counted)


def say(text):
    return message(content=text)


def tool_call(name, /, **arguments):
    return {
        "id": f"call_{next(_ids)}",
        "type": "function",
        "function": {"name": name, "arguments": json.dumps(arguments)},
    }


def call(name, /, **arguments):
    return message("tool_calls", tool_calls=[tool_call(name, **arguments)])


def submit(cause, *fix, confidence=0.8, evidence=None):
    """A hypothesis. Unless told otherwise, it cites every call that its author has made."""
    return lambda request: call(
        "submit_hypothesis",
        cause=cause,
        confidence=confidence,
        evidence=request.call_ids if evidence is None else evidence,
        fix=fix,
    )


def error(status, code="", text="", **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return Reply({"error": {"message": text or code, "type": code, "code": code}}, status, headers)


def hang():
    return Reply({}, after=threading.Event())


class ScriptedModel:
    def __init__(self, script=(), /, **roles):
        scripts = roles | {None: script}
        self.scripts = {role: each if callable(each) else list(each) for role, each in scripts.items()}
        self.requests = []
        self._closed, self._lock = False, threading.Lock()
        model = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                text = self.rfile.read(int(self.headers["Content-Length"])).decode()
                reply = model._answer(Request(self.path, {k.lower(): v for k, v in self.headers.items()}, text))
                while reply.after and not reply.after.wait(0.1):
                    if model._closed:
                        return
                body = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
                self.send_response(reply.status)
                for name, value in ({"Content-Type": "application/json"} | reply.headers).items():
                    self.send_header(name, value)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def handle(self):
                try:
                    super().handle()
                except ConnectionError:  # the client gave up first
                    return

            def log_message(self, *args):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()

    def _answer(self, request):
        with self._lock:
            self.requests.append(request)
            if ("tool", "user") in itertools.pairwise(said.get("role") for said in request.messages):
                return error(400, "", "Unexpected role 'user' after role 'tool'")  # as Mistral's templates do
            reply = self.scripts.get(request.role, self.scripts[None])
            if not callable(reply):
                reply = reply.pop(0) if reply else say("I have nothing to add.")
        while callable(reply):
            reply = reply(request)
        return reply

    def of(self, role):
        return [request for request in self.requests if request.role == role]

    def toml(self, **keys):
        """A `[model]` table that names this server."""
        keys = {"base_url": self.url, "name": "scripted"} | keys
        return "[model]\n" + "".join(f"{key} = {toml_value(value)}\n" for key, value in keys.items())

    def close(self):
        self._closed = True
        self._server.shutdown()
        self._server.server_close()
