"""Real containers, started by Compose on Podman."""

import os
import shutil
import subprocess
from pathlib import Path

import docker
import pytest

from mayday.onboarding.doctor import rights
from mayday.onboarding.init import managers
from mayday.tools.changes.applying import apply
from mayday.tools.changes.operations import revert
from tests.support.apps.deploys import diagnosed, healthy, rollback, write
from tests.support.servers.engine import Engine, load_image
from tests.support.tools import changer, order
from tests.support.waiting import until

pytestmark = pytest.mark.slow
IMAGE = "localhost/notes:latest"
COMPOSE = f"""\
services:
  web:
    image: {IMAGE}
    network_mode: host
    environment: [OWNER=ada]
    volumes: [./out:/out, /data]
"""
SCRIPT = 'echo $EDITION >>/data/starts; echo "$EDITION for $OWNER" $(cat /data/starts) >/out/status'


class Stack:
    def __init__(self, engine, root):
        self.program = shutil.which("docker-compose") or pytest.skip("docker-compose is not installed")
        self.client, self.root = engine.client, write(root, {"compose.yaml": COMPOSE, "out/status": ""})
        self.good = self.deploy("good")

    def up(self, *options):
        done = subprocess.run([self.program, *options, "up", "--detach"], cwd=self.root, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    def deploy(self, edition):
        image = load_image(self.client, IMAGE, SCRIPT, EDITION=edition)
        self.up()
        until(lambda: self.status.startswith(edition), "the container to start")
        return image

    @property
    def status(self):
        return (self.root / "out/status").read_text()

    @property
    def containers(self):
        return [(each["Names"][0], each["ImageID"], each["State"]) for each in self.client.containers(all=True)]

    def settings(self):
        check = {"name": "edition", "command": ["grep", "-q", "^good", "out/status"], "timeout": 60}
        timing = {"interval": "300ms", "quiet": "50ms", "settle": "2s", "policy": {"code": "auto", "soak": "200ms"}}
        return {"name": "notes", "root": str(self.root), "check": [check]} | timing


@pytest.fixture
def stack(tmp_path, closing, monkeypatch):
    engine = closing(Engine())
    monkeypatch.setenv("DOCKER_HOST", engine.address)
    monkeypatch.setenv("DOCKER_CONFIG", str(engine.folder))
    return Stack(engine, tmp_path / "notes")


def test_a_bad_image_under_the_same_tag_is_rolled_back_and_stays_back(stack, run_mayday):
    mayday = run_mayday(stack.settings())
    mayday.post("/api/services/notes/pause")
    stack.deploy("bad")
    mayday.post("/api/services/notes/resume")
    waiting = mayday.await_approval()  # `code = "auto"` alone gives no right over images
    assert f"moved from the image {IMAGE} ({stack.good[7:19]})" in waiting["diagnosis"]["summary"]
    mayday.decide(waiting)
    mayday.await_status("resolved")
    assert stack.status.startswith("good for ada good bad good")  # its variables and its unnamed volume are kept
    stack.up()
    assert stack.containers == [("/notes-web-1", stack.good, "running")]


def test_a_rollback_that_fails_halfway_is_undone_and_a_pruned_image_is_reported(stack, open_site, monkeypatch):
    site = healthy(open_site(stack.settings()))
    bad = stack.deploy("bad")
    given = order(rollback(site), approved=True)

    def refuse(*_):
        raise docker.errors.APIError("no space left on device")

    with monkeypatch.context() as patched:
        patched.setattr(docker.APIClient, "stop", refuse)
        assert apply(changer(site), given).failure == "write"
    assert len(stack.containers) == 2
    assert revert(changer(site), given.op).stuck is None
    assert stack.containers == [("/notes-web-1", bad, "running")]
    assert stack.client.inspect_image(IMAGE)["Id"] == bad
    stack.client.remove_image(stack.good)
    assert "may have been pruned" in diagnosed(site).next[0]


def test_the_reload_that_init_writes_starts_a_stopped_container_from_the_files_that_started_it(stack, open_site):
    shutil.which("docker") or pytest.skip("Docker's client is not installed")
    (plugins := Path(os.environ["DOCKER_CONFIG"], "cli-plugins")).mkdir()
    (plugins / "docker-compose").symlink_to(stack.program)
    write(stack.root, {"live.yaml": "services: {web: {environment: [OWNER=$WHO]}}", "live.env": "WHO=grace\n"})
    stack.up("-f", "compose.yaml", "-f", "live.yaml", "--env-file", "live.env")
    [container] = stack.client.containers()
    reload = managers.compose_of(container["Id"], stack.root).reload
    assert {each.level for each in rights.examine(open_site(stack.settings() | {"reload": list(reload)}))} == {"ok"}
    stack.client.stop(container["Id"])
    write(stack.root, {"out/status": ""})
    subprocess.run(reload, check=True, capture_output=True)
    until(lambda: stack.status.startswith("good for grace"), "the container to start")
