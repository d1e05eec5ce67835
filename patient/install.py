"""Making a copy of the patient, putting it back as it was made, and keeping it running."""

import json
import random
import secrets
import shlex
import shutil
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from patient.instance import CHECKS, FIRST_DATABASE, Patient, PatientError
from patient.seed import create_database
from patient.upstream import Upstream

SOURCE = Path(__file__).parent
SHIPPED = ("app/*.py", "bin/control.py", "config/*", "templates/*", "runbooks/*.md")
SECRETS = ("BILLING_API_KEY", "SESSION_SECRET", "MONITOR_TOKEN")
# Below the range that the kernel gives to outgoing connections, one of which could take the port during a restart.
PORTS = range(9000, 12000)


def _free_port(wanted: int | None = None, taken: int | None = None) -> int:
    for port in [*filter(None, [wanted]), *random.SystemRandom().sample(PORTS, 200)]:
        try:
            socket.create_server(("127.0.0.1", port)).close()
        except OSError:
            continue
        if port != taken:
            return port
    raise PatientError(f"found no free port from {PORTS[0]} to {PORTS[-1]}")


def _claim(patient: Patient) -> None:
    """Nothing that somebody else put in the folder is ever written over."""
    if not patient.private.exists():
        for path in (patient.root, patient.config, patient.upstream):
            if path.exists():
                raise PatientError(f"{path} is not the patient's; choose an empty folder")
    patient.private.mkdir(mode=0o700, parents=True, exist_ok=True)


def _write_ctl(patient: Patient, port: int) -> None:
    run = f'exec {shlex.quote(sys.executable)} -I -S bin/control.py {port} "$@"'
    patient.write("ctl", f'#!/bin/sh\nunset PYTHONSAFEPATH\ncd "$(dirname "$0")" && {run}\n', 0o755)


def _write_config(patient: Patient) -> None:
    checks = ""
    for name, (path, text) in CHECKS.items():
        checks += f'\n[[service.check]]\nname = "{name}"\nurl = "{patient.url}{path}"\n'
        checks += f'contains = "{text}"\ntimeout = "4s"\n'
        if path not in ("/", "/login"):
            checks += f'headers = {{ Authorization = "Bearer {patient.facts["MONITOR_TOKEN"]}" }}\n'
    text = (SOURCE / "mayday.toml.in").read_text()
    patient.write(patient.config, text.replace("@PORT@", str(patient.facts["port"])).replace("@CHECKS@", checks), 0o600)


def _lay_out(patient: Patient, facts: dict[str, object]) -> None:
    for folder in (patient.root / "data", patient.root / "var", patient.upstream / "invoices"):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
    for name in ("logs", "run", "var/cache"):
        (patient.root / name).mkdir(exist_ok=True)
    for source in (path for pattern in SHIPPED for path in (SOURCE / "crm").glob(pattern)):
        text = source.read_text().replace("@UPSTREAM_PORT@", str(facts["upstream_port"]))
        patient.write(source.relative_to(SOURCE / "crm"), text, 0o644)
    patient.write("config/secrets.env", "".join(f"{name}={facts[name]}\n" for name in SECRETS), 0o600)
    create_database(patient.root / FIRST_DATABASE)
    patient.set_account({"key": str(facts["BILLING_API_KEY"]), "version": "v1", "outage": "", "hold": ""})


def install(folder: Path) -> Patient:
    """Makes a copy in the folder, with a mayday.toml beside it. A copy that is there already is left as it is."""
    patient = Patient(folder)
    _claim(patient)
    if not (patient.private / "copy.json").exists():
        port = _free_port()
        facts: dict[str, object] = {"port": port, "upstream_port": _free_port(taken=port)}
        facts |= {name: secrets.token_hex(16) for name in SECRETS}
        _lay_out(patient, facts)
        patient.write(patient.private / "copy.json", json.dumps(facts))  # last: a copy without it is made again
    if not (patient.root / "bin/control.py").exists():
        _lay_out(patient, patient.facts)
    _write_ctl(patient, patient.facts["port"])  # every time, as Python may have moved
    if not patient.config.exists():
        _write_config(patient)
    return patient


def reset(patient: Patient) -> None:
    """Puts the files, the data and the upstream back as they were installed."""
    facts = patient.facts
    with patient.lock("change", patience=60):
        patient.ctl("stop")
        _lay_out(patient, facts)
        patient.ctl("restart")


def _move_off_busy_ports(patient: Patient) -> None:
    old = patient.facts
    port = _free_port(old["port"], taken=old["upstream_port"])
    new = old | {"port": port, "upstream_port": _free_port(old["upstream_port"], taken=port)}
    for key, path in (("port", patient.config), ("upstream_port", patient.root / "config/app.ini")):
        if new[key] != old[key] and path.exists():
            patient.write(path, patient.read(path).replace(f"127.0.0.1:{old[key]}/", f"127.0.0.1:{new[key]}/"))
    patient.write(patient.private / "copy.json", json.dumps(new))
    _write_ctl(patient, port)


@contextmanager
def running(folder: Path) -> Iterator[Patient]:
    """The upstream runs in this process, and the CRM as a daemon, which its control script may replace."""
    _claim(Patient(folder))
    with Patient(folder).lock("run", patience=10):
        patient = install(folder)
        patient.ctl("stop")  # one may be left from a run that was killed
        _move_off_busy_ports(patient)
        with Upstream(patient.upstream, patient.facts["upstream_port"]) as upstream:
            threading.Thread(target=upstream.serve_forever, args=[0.1], daemon=True).start()
            try:
                patient.ctl("start")  # it fails if the CRM was left broken, which is for the responder to find
                yield patient
            finally:
                patient.ctl("stop")
                upstream.shutdown()
