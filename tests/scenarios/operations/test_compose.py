"""No Docker engine is needed: Compose reads the file, and Mayday's own commands in it run as plain processes."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib

import pytest

from tests.support import PROJECT
from tests.support.processes import Process, Up
from tests.support.waiting import until

ROOT = PROJECT
SECRETS = {"POSTGRES_PASSWORD": "a-password", "MAYDAY_TOKEN": "a-token"}


def compose(**variables):
    program = shutil.which("docker-compose") or pytest.skip("docker-compose is not installed")
    command = [program, "--env-file", ".env.example", "config", "--format", "json"]
    return subprocess.run(command, cwd=ROOT, env={"PATH": os.defpath} | variables, capture_output=True, text=True)


@pytest.fixture(scope="module")
def parts():
    done = compose(**SECRETS)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)["services"]


@pytest.mark.parametrize("missing", SECRETS)
def test_there_is_no_default_password(missing):
    done = compose(**{name: value for name, value in SECRETS.items() if name != missing})
    assert (done.returncode != 0, missing in done.stderr) == (True, True)


def test_images_are_pinned_ports_are_on_loopback_volumes_are_named_and_servers_are_checked(parts):
    assert {"postgres", "temporal", "temporal-ui", "worker", "web", "patient"} <= parts.keys()
    images = [part["image"] for part in parts.values() if "build" not in part]
    for image in images + re.findall(r"^FROM (\S+)", (ROOT / "Dockerfile").read_text(), re.M):
        assert re.search(r":\d+\.\d+", image)
    assert [port["host_ip"] for part in parts.values() for port in part.get("ports", [])] == ["127.0.0.1"] * 2
    volumes = [volume for part in parts.values() for volume in part.get("volumes", [])]
    assert {(volume["type"], "source" in volume) for volume in volumes} == {("volume", True)}
    assert {name for name, part in parts.items() if "healthcheck" not in part} == {
        "temporal-schema",
        "temporal-namespace",
    }


def test_the_image_is_given_every_package_of_the_wheel():
    wheel = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]["targets"]["wheel"]
    copied = set(" ".join(re.findall(r"^COPY (.+) \S+$", (ROOT / "Dockerfile").read_text(), re.M)).split())
    assert copied >= set(wheel["packages"])
    assert copied == set(re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.M))


@pytest.mark.slow
def test_its_patient_worker_and_page_heal_a_fault_as_plain_processes(parts, temporal, postgres, tmp_path, closing):
    def command(name):
        moved = [
            f"{tmp_path}{word}".replace("/state", f"/{name}") if word[0] == "/" else word
            for word in parts[name]["command"]
        ]
        return moved[1 : moved.index("--host") if "--host" in moved else None]

    store = {"MAYDAY_DATABASE_URL": postgres.database()}
    with subprocess.Popen(
        [sys.executable, *command("patient")], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as patient:
        assert patient.stdout.readline()
        worker = closing(Process(tmp_path / "worker.log", *command("worker"), **store))
        web = closing(Up(tmp_path / "web.log", *command("web"), **store))
        web.await_patrol("crm")
        until(lambda: web.get("/healthz"), "health")
        subprocess.run(["./ctl", "stop"], cwd=tmp_path / "demo/crm", check=True)
        web.await_status("resolved")
        worker.close()
