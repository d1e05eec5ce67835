"""Runs the other files of this folder under a real systemd, in namespaces of its own."""

import contextlib
from pathlib import Path

import pytest

from tests.support.servers.systemd import Systemd
from worker.launch.binary import temporal_binary

pytestmark = [pytest.mark.slow, pytest.mark.timeout(600)]
HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def systemd(tmp_path_factory):
    with contextlib.closing(Systemd(tmp_path_factory.mktemp("systemd"))) as booted:
        yield booted


def test_the_probe_and_its_remedies(systemd):
    systemd.run_tests(HERE / "inside_probe.py")


def test_mayday_runs_from_its_published_unit_as_an_ordinary_user(systemd):
    temporal_binary()  # there is no network inside
    systemd.run_tests(HERE / "inside_mayday.py")
