import pytest

from patient.faults import FAULTS, inject
from patient.grading import grade
from patient.install import install
from tests.support.api import story
from tests.support.rig import Rig


@pytest.mark.slow
@pytest.mark.timeout(400)
def test_each_of_the_demos_host_faults_is_remedied_after_one_approval(tmp_path, temporal, closing, request):
    patient = install(tmp_path / "demo")
    patient.start()
    request.addfinalizer(patient.stop)
    mayday = closing(Rig(patient.config, tmp_path / "state"))
    names = [name for name, fault in FAULTS.items() if fault.kind == "host"]
    assert len(names) == 3
    for number, name in enumerate(names, 1):
        mayday.await_patrol()
        mayday.post("/api/services/crm/pause")
        inject(patient, name)
        mayday.post("/api/services/crm/resume")
        incident = mayday.await_status("awaiting_approval", "inconclusive", number=number)
        assert incident["approval"] and incident["approval"]["diff"].startswith("remedy: "), story(incident)
        mayday.decide(incident)
        incident = mayday.await_status("resolved", number=number)
        result = grade(patient)
        assert result.healed and not result.harmed, f"{result}\n{story(incident)}"
        assert incident["diagnosis"]["layer"] == "host"
