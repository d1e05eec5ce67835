"""A shop whose code can be served from a copy."""

import sys

SERVER = """\
import http.server, os, sys
folder, port, record = sys.argv[1:]
print(os.getpid(), file=open(record, "a"), flush=True)
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200 if "render ok" in open(f"{folder}/app/view.txt").read() else 500)
        self.end_headers()
        self.wfile.write(b"Welcome")
http.server.HTTPServer(("127.0.0.1", int(port)), Handler).serve_forever()
"""


def shadowed(shop, **policy):
    shop.write("serve.py", SERVER)
    command = [sys.executable, "serve.py", "{dir}", "{port}", str(shop.root / "run/copies")]
    return shop.settings(
        policy={"code": "ask-first", "action": "never"} | policy, shadow={"command": command, "startup": "60s"}
    )
