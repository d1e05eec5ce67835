import pytest

from mayday.tools.changes.applying import apply
from mayday.tools.planning.preview import preview
from mayday.tools.probes import finders
from mayday.tools.probes.diagnosing import diagnose
from tests.support.servers.datastores import using  # noqa: F401
from tests.support.tools import changer, order
from tests.support.waiting import until


@pytest.fixture(autouse=True)
def _patient_probes(monkeypatch):
    """A starved machine must not turn a slow look into a missing one."""
    monkeypatch.setattr(finders, "PATIENCE", 60)
    for module in ("postgres", "mysql", "redis"):
        monkeypatch.setattr(f"mayday.tools.probes.datastores.{module}.PATIENCE", 30)


@pytest.fixture
def leading():
    """Waits for a diagnosis that a finding of this kind leads."""

    def wait(site, kind, with_fix=False):
        def look():
            found = diagnose(site).diagnosis.leading
            return found if found and found.kind == kind and (found.fix or not with_fix) else None

        return until(look, f"the finding {kind}")

    return wait


@pytest.fixture
def approved():
    """Approves a fix as it is previewed now, and returns a function that carries it out."""

    def approve(site, fix):
        shown = preview(site, fix)
        assert shown.gate.level == "ask-first" and "cannot be undone" in shown.diff
        return lambda: apply(changer(site), order(fix, commit=True, approved=True, result=shown.result))

    return approve
