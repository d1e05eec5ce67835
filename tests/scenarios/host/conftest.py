import shutil
import tempfile
from pathlib import Path

import pytest

from mayday.tools.probes import finders
from mayday.tools.probes.host import certificates, disk
from tests.scenarios.host.notes import Notes, learned


@pytest.fixture(autouse=True)
def patient_probes(monkeypatch):
    """On a starved machine a probe may take longer than a diagnosis waits for it."""
    monkeypatch.setattr(finders, "PATIENCE", 60)
    monkeypatch.setattr(disk, "WALK_SECONDS", 60)
    monkeypatch.setattr(certificates, "PATIENCE", 60)


@pytest.fixture
def base():
    """A folder that other users can enter, which pytest's own is not."""
    folder = Path(tempfile.mkdtemp(prefix="mayday-host-")).resolve()
    folder.chmod(0o755)
    yield folder
    shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture
def start(base, closing):
    return lambda name="notes", **conf: closing(Notes(base / name, **conf))


@pytest.fixture
def watch(open_site):
    """The tool server's view of a service, after one healthy patrol."""
    return lambda notes, policy=None, **keys: learned(open_site(notes.settings(policy, **keys)))
