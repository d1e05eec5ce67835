import sys

import pytest

from mayday.delivery import drift, steps
from mayday.tools.changes.operations import keep
from mayday.tools.changes.tending import tend_operation
from mayday.tools.monitor.patrols import patrol
from tests.support.apps.deploys import VIEWS, App, Origin, git
from tests.support.tools import applied, changer, drafted
from tests.support.waiting import until


class Production:
    """A work tree that pulls from a developer's repository, with the tool server's view of it."""

    def __init__(self, folder, open_site, files, shadow, keys):
        self.origin = Origin(folder / "origin")
        self.good = self.origin.commit("Begin", {"views.py": VIEWS, ".gitignore": "__pycache__\n.env\n"} | files)
        self.root = self.origin.clone(folder / "notes")
        self.app = App(folder, self.root).restart()
        if shadow:
            keys["shadow"] = {"command": [sys.executable, "-S", str(self.app.run / "server.py"), "{port}", "{dir}/pid"]}
        self.site = open_site(self.app.settings(self.root, **{"git": {}} | keys))
        self.await_healthy()

    def await_healthy(self):
        until(lambda: patrol(self.site).recorded, "a healthy generation")

    def pull(self):
        git(self.root, "pull", "-q", "--ff-only")
        self.app.restart()

    def heal(self, *drafts, incident="notes-1"):
        """Commits a fix, by default the rollback, and returns the drift that it begins."""
        errors = [(self.app.get(), (self.app.run / "app.log").read_text())[1]]
        fix = drafted(self.site, *drafts or [{"path": "git:HEAD", "new": self.good}])
        op = applied(self.site, fix, commit=True, approved=True, incident=incident)
        tend_operation(changer(self.site), op, "passing")
        self.kept, self.errors = keep(changer(self.site), op), errors
        assert self.kept.kept
        self.await_healthy()
        return drift.drift_of(self.site, op).drift

    def with_culprit(self, begun):
        found = steps.find_culprit(changer(self.site), begun, self.errors)
        assert not found.problem
        return begun.model_copy(update={"culprit": found.culprit})

    def state_of(self, begun):
        return drift.drift_states(self.site, [begun]).states[0]

    def pushed(self, name):
        return git(self.origin.folder, "show", f"mayday/notes-1:{name}") + "\n"

    def branches(self):
        return git(self.origin.folder, "branch", "--format=%(refname:short)").split()

    def close(self):
        self.app.close()


@pytest.fixture
def production(tmp_path, open_site, closing):
    return lambda files=None, shadow=False, **keys: closing(Production(tmp_path, open_site, files or {}, shadow, keys))
