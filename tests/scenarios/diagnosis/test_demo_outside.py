"""The demo's faults that no fix on the host can cure."""

import pytest

from patient import ledger
from patient.faults import inject
from patient.install import install
from tests.support.api import events, story
from tests.support.rig import Rig

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("fault", "status", "advice"),
    [
        ("provider-outage", 503, "status page"),
        ("revoked-key", 401, "key or login is still valid"),
        ("retired-api", 410, "address that replaces it"),
        ("refused-invoices", 402, "Settle the account"),
    ],
)
def test_the_provider_is_named_and_nothing_is_tried(tmp_path, temporal, closing, request, fault, status, advice):
    patient = install(tmp_path / "demo")
    patient.start()
    request.addfinalizer(patient.stop)
    mayday = closing(Rig(patient.config, tmp_path / "state"))
    mayday.await_patrol()
    mayday.post("/api/services/crm/pause")
    broken = inject(patient, fault).broken
    mayday.post("/api/services/crm/resume")

    incident = mayday.await_status("inconclusive", "awaiting_approval")
    diagnosis = incident["diagnosis"]
    assert (incident["status"], events(incident, "applied")) == ("inconclusive", []), story(incident)
    assert diagnosis["layer"] == "dependency"
    assert (
        f"127.0.0.1:{patient.facts['upstream_port']} answers the service's requests with {status}"
        in diagnosis["summary"]
    )
    assert advice in diagnosis["next"][0]
    assert ledger.snapshot(patient).files == broken.files
