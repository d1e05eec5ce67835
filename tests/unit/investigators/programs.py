"""The samples, and how the real program of each is asked whether it accepts one. None of them opens a port."""

import subprocess
import sys
from pathlib import Path

SAMPLES = Path(__file__).with_name("samples")
CODE = (".js", ".rb", ".py", ".php", ".sh", ".pl")
_MODULES = ("mpm_event", "authz_core", "dir", "alias", "headers")
_LOADS = [word for name in _MODULES for word in ("-C", f"LoadModule {name}_module {{modules}}/mod_{name}.so")]
_READ = "import {0}, sys; s = {0}.{1}(open(sys.argv[1], 'rb')); s['server']['title'], s['queues']"
_INI = (
    "import configparser, sys; s = configparser.ConfigParser(); s.read(sys.argv[1]); s.get('server', 'title');"
    "s.getint('server', 'workers'), s.getboolean('server', 'verbose'), s.get('mail', 'subject')"
)
_XML = "import sys, xml.etree.ElementTree as tree; tree.parse(sys.argv[1]).find('server').attrib['title']"
COMMANDS = {
    "haproxy.cfg": ["haproxy", "-c", "-f", "{file}"],
    "Caddyfile": ["caddy", "adapt", "--config", "{file}"],
    "lighttpd.conf": ["lighttpd", "-tt", "-f", "{file}"],
    "httpd.conf": ["apache2", "-t", "-d", "{root}", *_LOADS, "-f", "{file}"],
    "postgresql.conf": ["postgres", "-C", "port", "-D", "{root}"],
    "nginx.conf": ["nginx", "-t", "-q", "-e", "stderr", "-p", "{root}", "-c", "{file}"],
    "settings.ini": [sys.executable, "-c", _INI, "{file}"],
    "settings.xml": [sys.executable, "-c", _XML, "{file}"],
    "settings.yaml": [sys.executable, "-c", _READ.format("yaml", "safe_load"), "{file}"],
    "settings.toml": [sys.executable, "-c", _READ.format("tomllib", "load"), "{file}"],
    "settings.json": ["node", "-e", "const s = require(process.argv[1]); s.server.title.length", "{file}"],
    "settings.env": ["bash", "-euc", '. "$0"; : $DESK_TITLE $DESK_WORKERS $UPLOAD_FOLDER $REPLY_LANGUAGE', "{file}"],
    "desk.js": ["node", "{file}"],
    "desk.rb": ["ruby", "{file}"],
    "desk.py": [sys.executable, "{file}"],
    "desk.php": ["php", "-n", "{file}"],
    "desk.sh": ["bash", "{file}"],
    "desk.pl": ["perl", "{file}"],
}


def sample(name):
    return (SAMPLES / f"{name}.txt").read_text()


def refusal(name, text, root):
    """What the program says of this text, or None if it takes it."""
    (root / name).write_text(text)
    places = {"file": root / name, "root": root, "modules": "/usr/lib/apache2/modules"}
    command = [word.format(**places) for word in COMMANDS[name]]
    done = subprocess.run(command, cwd=root, capture_output=True, text=True, timeout=60, stdin=subprocess.DEVNULL)
    return done.stdout + done.stderr if done.returncode else None
