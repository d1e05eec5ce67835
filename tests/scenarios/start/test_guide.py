"""A real nginx folder, taken through docs/your-service.md by the commands that stand in it."""

import re
import shlex
import shutil
import subprocess

import httpx2
import pytest

from tests.support import PROJECT
from tests.support.api import events
from tests.support.ports import free_port
from tests.support.processes import Up, mayday
from tests.support.waiting import until

GUIDE = PROJECT / "docs" / "your-service.md"
NGINX = shutil.which("nginx") or shutil.which("/usr/sbin/nginx")
CONF = """\
# The brochure site.
user {user};
pid run/nginx.pid;
error_log logs/error.log;
events {{}}
http {{
    access_log logs/access.log;
    {temporary}
    include conf.d/*.conf;
}}
"""
SITE = """\
server {{
    listen 127.0.0.1:{port};
    root html;
    location /prices {{
        alias html/prices.html;
    }}
}}
"""


@pytest.fixture
def nginx(tmp_path):
    if not NGINX:
        pytest.skip("nginx is not installed")
    root, port = tmp_path / "café site", free_port()
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    temporary = " ".join(f"{kind}_temp_path run/{kind};" for kind in kinds)
    files = {
        "nginx.conf": CONF.format(user=f"{tmp_path.owner()} {tmp_path.group()}", temporary=temporary),
        "conf.d/site.conf": SITE.format(port=port),
        "html/index.html": '<title>Brochure</title><a href="/prices">Prices</a> <a href="/logout">Leave</a>',
        "html/prices.html": "<title>Prices</title>",
        "logs/error.log": "",
        "run/.keep": "",
    }
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    command = [NGINX, "-p", f"{root}/", "-c", "nginx.conf"]
    with subprocess.Popen([*command, "-g", "daemon off;"], stderr=subprocess.DEVNULL) as server:
        until((root / "run/nginx.pid").exists)
        yield root, f"http://127.0.0.1:{port}/", command
        server.terminate()


@pytest.mark.slow
def test_from_init_to_a_healed_fault(nginx, tmp_path, closing):
    root, url, command = nginx
    home, guide = tmp_path / "home", GUIDE.read_text()
    home.mkdir()

    def words(verb):
        line = re.search(rf"(?m)^mayday ({verb}\b[^#\n]*)", guide)[1]
        return [{"/srv/site": root, "http://127.0.0.1:8080/": url}.get(word, word) for word in shlex.split(line)]

    def run(verb, input=None):
        done = mayday(*words(verb), cwd=home, input=input, embedded=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    assert "-s reload" in run("init")
    assert "0 failed" in run("doctor")
    up = closing(Up(tmp_path / "up.log", *words("up"), cwd=home, embedded=True))
    up.await_patrol()
    assert "observe-only" in mayday(*words("drill"), cwd=home, embedded=True).stderr

    (allowed,) = re.findall(r'(?m)^config = "auto"', guide)
    settings, site = home / "mayday.toml", root / "conf.d/site.conf"
    # The one line that is not the guide's: it spares the test two soaks of 30 s.
    settings.write_text(settings.read_text().replace('config = "never"', f'{allowed}\nsoak = "1s"'))
    healthy = site.read_text()
    assert "Mayday healed conf.d/site.conf:3" in run("drill", input="y\n")
    assert site.read_text() == healthy and events(up.await_status("resolved"), "drill")

    up.await_patrol()
    meant = healthy.replace("    root", "    gzip on;\n    root")
    site.write_text(meant.replace("prices.html", "price-list.html"))
    subprocess.run([*command, "-s", "reload"], check=True, capture_output=True)
    up.await_status("resolved", number=2)
    assert site.read_text() == meant
    assert httpx2.get(f"{url}prices", trust_env=False).status_code == 200
    assert "+        alias html/prices.html;" in run("postmortem")
    steps = ("opened: ", "seated: ", "trial 1: proven", "committed: ")
    name = up.incident()["id"]
    said = [line for line in up.output().splitlines() if name in line]
    assert all(any(step in line for line in said) for step in steps), said
    assert "/logout" not in (root / "logs/access.log").read_text()
