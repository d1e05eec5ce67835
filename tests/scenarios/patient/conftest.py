import pytest

from patient.install import install, reset


@pytest.fixture(scope="module")
def running_patient(tmp_path_factory):
    patient = install(tmp_path_factory.mktemp("a patient"))
    patient.start()
    yield patient
    patient.stop()


@pytest.fixture
def crm(running_patient):
    """A running patient, with no Mayday, as it was installed."""
    yield running_patient
    reset(running_patient)
