"""Servers for notices to reach."""

import email
import email.policy
import json
import socketserver
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

CANARY = "hook-Canary-4711"


class Running:
    def start(self, server):
        self.server, self.port = server, server.server_address[1]
        server.daemon_threads, server.handle_error = True, lambda *_: None
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()

    def close(self):
        self.server.shutdown()
        self.server.server_close()


class Hook(Running):
    """Answers with each of `answers` in turn, and then with `status`. A status of None never answers."""

    def __init__(self, *answers, status=200, body=b"ok"):
        self.answers, self.status, self.attempts, self.taken = list(answers), status, [], []
        self._closing = threading.Event()
        hook = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                sent = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                status, headers = hook.answers.pop(0) if hook.answers else (hook.status, {})
                hook.attempts.append(sent)
                if status is None:
                    hook._closing.wait()
                    return
                hook.taken += [sent] * (status < 300)
                self.send_response(status)
                for header in headers.items():
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(body if status == 200 else self.path.encode())

            def log_message(self, *args):
                pass

        self.start(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        self.url = f"http://127.0.0.1:{self.port}/{CANARY}"

    def close(self):
        self._closing.set()
        super().close()

    def toml(self, kind="webhook", more=""):
        return f'[[notify]]\nkind = "{kind}"\nurl = "{self.url}"\n{more}\n'

    def events(self):
        return [sent["event"] for sent in self.taken]


class Mailbox(Running):
    """As much SMTP as it takes to receive a mail. It refuses one that holds `refused`."""

    def __init__(self, refused=None):
        self.mails = mails = []

        class Handler(socketserver.StreamRequestHandler):
            def handle(self):
                self.wfile.write(b"220 ready\r\n")
                for line in self.rfile:
                    verb = line[:4].upper()
                    if verb == b"DATA":
                        self.wfile.write(b"354 go on\r\n")
                        data = b"".join(iter(self.rfile.readline, b".\r\n"))
                        if refused and refused in data:
                            self.wfile.write(b"554 refused\r\n")
                            continue
                        mails.append(email.message_from_bytes(data, policy=email.policy.default))
                    self.wfile.write(b"221 bye\r\n" if verb == b"QUIT" else b"250 ok\r\n")

        self.start(socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler))
        self.url = f"mailto://127.0.0.1:{self.port}?from=mayday@example.org&to=oncall@example.org"
