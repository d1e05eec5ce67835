"""A state folder that an earlier Mayday wrote must go on working. record_state.py made these."""

import json
import os
import tarfile

import pytest
from temporalio.api.history.v1 import History

from mayday.config import load
from mayday.state import FORMAT, State
from mayday.store import views
from mayday.store.connection import Store
from mayday.store.incident import archive, incidents, learning
from mayday.tools.site import Site
from tests.scenarios.replay.recording import PLACE, traces
from tests.scenarios.upgrade.record_state import STATES, with_owner
from tests.support.apps.shop import CONF, SECRET
from tests.support.processes import mayday


@pytest.fixture(params=range(1, FORMAT + 1))
def old(request, tmp_path):
    """Unpacked as if it had been written here, by this user."""
    with tarfile.open(STATES / f"format-{request.param}.tar.xz") as packed:
        for member in packed:
            data, path = packed.extractfile(member).read(), tmp_path / member.name
            assert not traces(data)
            if path.suffix == ".json":
                moved = json.loads(data.replace(f"{PLACE}/".encode(), f"{tmp_path}/".encode()))
                data = json.dumps(with_owner(moved, [os.getuid(), os.getgid()])).encode()
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
            path.chmod(member.mode)
    return State(tmp_path / "state").prepare()


def test_its_store_gives_the_incident_its_case_file_and_its_history(old):
    store = Store(old.database_url)
    (incident,) = incidents.page(store, 10)
    shown = views.incident_with_events(store, incident)
    assert (shown["status"], shown["events"][0]["kind"]) == ("resolved", "opened")
    assert [case.incident for case in learning.precedents(store, "shop", incident.signature, "")] == [incident.id]
    history = History.FromString(archive.read(store, incident.id, f"incident-{incident.id}/latest"))
    assert history.events[-1].HasField("workflow_execution_completed_event_attributes")


def test_its_snapshots_and_its_vault_are_read(old, tmp_path):
    (tmp_path / "shop/conf/app.conf").unlink()
    site = Site(load(tmp_path / "mayday.toml").service[0], old, tmp_path / "mayday.toml")
    assert site.blobs.get(site.generations.newest_first[0].entries["conf/app.conf"].digest).decode() == CONF
    assert site.vault.redact(f"it said {SECRET}") == f"it said {site.vault.handle(SECRET)}"


def test_its_committed_fix_is_undone(old, tmp_path):
    (incident,) = incidents.page(Store(old.database_url), 10)
    assert (tmp_path / "shop/conf/app.conf").read_text() == CONF
    done = mayday("undo", incident.id, "--state", old.folder, cwd=tmp_path, embedded=True)
    assert done.returncode == 0, done.stderr
    for path in ("conf/app.conf", "run/loaded"):
        assert (tmp_path / "shop" / path).read_text() == CONF.replace(SECRET, "mistyped-Password-1")


def test_a_folder_of_a_later_format_is_refused(old, tmp_path):
    (old.folder / "format").write_text(str(FORMAT + 1))
    done = mayday("undo", "--state", old.folder, cwd=tmp_path)
    assert done.returncode == 2
    assert "from a newer Mayday" in done.stderr
