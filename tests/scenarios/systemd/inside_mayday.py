import contextlib
import json
import re
import shutil
import subprocess
import sys
import sysconfig
import urllib.request
from pathlib import Path

import psutil

from tests.support import PROJECT
from tests.support.apps.shop import write_toml
from tests.support.apps.units import UnitService, systemctl
from tests.support.servers.systemd import inside
from tests.support.waiting import until
from worker.launch.binary import temporal_binary

inside()
HOME, PAGE, TOKEN = Path("/opt/mayday"), "http://127.0.0.1:8700", "a-token-for-this-test-only"
PYTHON = f"python{sysconfig.get_python_version()}"
LAUNCHER = f"#!{HOME}/.venv/bin/python -P\nfrom cli.main import main\nmain()\n"


def install(app):
    """Follows docs/systemd.md. Python and the checkout are mounted under /opt, as they may lie in a private home."""
    subprocess.run(["useradd", "--system", "--groups", "systemd-journal", "mayday"], check=True)
    for name, source in {
        "python": Path(sys.base_prefix),
        f".venv/lib/{PYTHON}/site-packages": sysconfig.get_path("purelib"),
        "source": PROJECT,
        "temporal": temporal_binary().resolve().parent,
    }.items():
        (HOME / name).mkdir(parents=True)
        subprocess.run(["mount", "--bind", "-o", "ro", source, HOME / name], check=True)
    (HOME / ".venv/bin").mkdir()
    (HOME / ".venv/bin/python").symlink_to(HOME / "python/bin" / PYTHON)
    (HOME / ".venv/pyvenv.cfg").write_text(f"home = {HOME}/python/bin\n")
    (HOME / ".venv/bin/mayday").write_text(LAUNCHER)
    (HOME / ".venv/bin/mayday").chmod(0o755)
    Path("/etc/mayday").mkdir()
    variables = f"MAYDAY_TOKEN={TOKEN}\nPYTHONPATH={HOME}/source\nPATH={HOME}/temporal:/usr/bin:/bin\n"
    Path("/etc/mayday/environment").write_text(f"{variables}LD_LIBRARY_PATH={HOME}/python/lib\n")
    rule = re.search(r"(?s)```js\n(.*?)```", (PROJECT / "docs/systemd.md").read_text())[1]
    Path("/etc/polkit-1/rules.d/50-mayday.rules").write_text(rule.replace("shop.service", f"{app.name}.service"))
    for path in (app.root, app.root / "site.env"):
        shutil.chown(path, "mayday", "mayday")
    logs = [{"command": ["journalctl", "--unit", app.name, "--lines", "200", "--output", "short-precise"]}]
    keys = {"reload": ["systemctl", "restart", app.name], "logs": logs, "interval": "1s", "settle": "8s"}
    write_toml(Path("/etc/mayday/mayday.toml"), [app.settings(policy={"soak": "1s"}, **keys)])
    shutil.copy(PROJECT / "docs/mayday.service", "/etc/systemd/system")
    systemctl("enable", "--now", "mayday")


def ask(path):
    request = urllib.request.Request(f"{PAGE}/api/{path}", headers={"Authorization": f"Bearer {TOKEN}"})
    with contextlib.suppress(OSError), urllib.request.urlopen(request, timeout=20) as answer:
        return json.load(answer)[path]
    return []


def journal():
    return subprocess.run(["journalctl", "--lines=60", "--output=cat"], capture_output=True, text=True).stdout


def test_mayday_heals_a_unit_through_polkit_and_stops_cleanly(closing):
    app = closing(UnitService())
    install(app)
    until(lambda: any(each["last_healthy_snapshot"] for each in ask("services")), journal, patience=180, every=0.5)
    assert psutil.Process(int(systemctl("show", "--value", "-p", "MainPID", "mayday"))).username() == "mayday"
    (app.root / "site.env").write_text("MODE=lvie\n")
    app.restart()
    until(lambda: [each["status"] for each in ask("incidents")] == ["resolved"], journal, patience=180, every=0.5)
    assert (app.root / "site.env").read_text() == "MODE=live\n"
    systemctl("stop", "mayday")
    assert systemctl("show", "--value", "-p", "Result", "mayday") == "success" and app.answers()
