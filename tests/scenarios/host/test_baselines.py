"""What the probes learn when a deploy begins just after the checks have passed."""

import contextlib
import subprocess
import sys

import pytest

from mayday.tools.monitor.patrols import patrol
from mayday.tools.probes import learning, processes, sockets
from mayday.tools.probes.host import family, layout

DEPLOY = """
import socket, sys
held = open(sys.argv[1], "w"), [socket.create_server(("127.0.0.1", int(port))) for port in sys.argv[2:]]
input("\\n")
"""


@pytest.fixture
def deploy(base):
    """Starts a deployer that holds a lock in a folder of its own, and listens on the ports that it is given."""
    (base / "deploys").mkdir()

    @contextlib.contextmanager
    def running(*ports, cwd):
        command = [sys.executable, "-uc", DEPLOY, base / "deploys/deploy.lock", *map(str, ports)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(command, cwd=cwd, start_new_session=True, **pipes) as deployer:
            deployer.stdout.readline()
            yield deployer
            deployer.communicate(b"\n")

    return running


def renew(site):
    """Learns with no new checks, as the end of a patrol does."""
    site.baselines.learned = (None, 0)
    learning.learn(site)


def known(site):
    return family.healthy(site), layout.places(site), processes.healthy_listeners(site)


def test_a_restart_leaves_the_baselines_as_they_were_until_the_next_patrol(start, watch, deploy):
    site = watch(notes := start())
    checked = known(site)
    notes.kill()
    with deploy(notes.port, cwd="/"):
        renew(site)
    assert known(site) == checked
    assert notes.restart()
    assert patrol(site).recorded
    assert notes.main.pid in family.healthy(site).serving


def test_a_job_that_began_in_the_services_folder_after_the_checks_is_not_learned(start, watch, deploy):
    site = watch(notes := start())
    places = layout.places(site)
    with deploy(cwd=notes.root) as deployer:
        renew(site)
    assert deployer.pid not in [each.pid for each in family.healthy(site).members]
    assert layout.places(site) == places


def test_a_service_that_restarts_after_every_patrol_is_learned_at_the_second(start, watch):
    site, was_learned = watch(notes := start()), []
    for _ in range(2):
        assert notes.restart()
        renew(site)
        was_learned.append(notes.main.pid in family.healthy(site).serving)
    assert was_learned == [False, True]


def test_a_new_worker_beside_an_old_main_process_is_no_restart(start, watch):
    site = watch(notes := start())
    notes.get("export")
    (export,) = (each for each in notes.main.children(recursive=True) if each.name() == "sleep")
    sockets.table().listeners[notes.port] = export.pid  # the table names any one of a socket's holders
    renew(site)
    assert export.pid in family.healthy(site).serving
