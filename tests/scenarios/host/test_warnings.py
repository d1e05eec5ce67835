import contextlib

import pytest

from mayday.rules import renewals
from mayday.tools.monitor.patrols import patrol
from tests.scenarios.host.notes import learned
from tests.support.apps.shop import write_toml
from tests.support.rig import Rig
from tests.support.servers.https import issue
from tests.support.servers.receivers import Hook
from tests.support.waiting import until


@pytest.mark.slow
def test_a_certificate_near_its_end_is_told_once_with_no_incident(
    base, start, tmp_path, temporal, closing, monkeypatch
):
    monkeypatch.setattr(renewals, "USUAL_SECONDS", 0)
    (certs := base / "notes/certs").mkdir(parents=True)
    issue(certs, days=2)
    notes, hook = start(certificate="certs/server.pem"), closing(Hook((503, {})))
    settings = notes.settings(check=[{"name": "home", "url": notes.url, "ca": "certs/ca.pem", "timeout": "20s"}])
    config = write_toml(tmp_path / "mayday.toml", [settings], hook.toml())
    with contextlib.closing(Rig(config, tmp_path / "state")) as mayday:
        [notice] = until(lambda: hook.taken, "the warning")
        assert (notice["event"], notice["incident"]["service"]) == ("warning", "notes")
        assert f"The certificate at 127.0.0.1:{notes.port} expires on" in notice["incident"]["summary"]
        assert until(lambda: mayday.services()["notes"]["warnings"]) == [notice["incident"]["summary"]]
        mayday.http.get(f"/login?token={mayday.token}")
        assert notice["incident"]["summary"] in mayday.http.get("/").text

    mayday = closing(Rig(config, tmp_path / "state"))
    mayday.await_patrols(5, "notes")
    assert (hook.events(), mayday.incidents()) == (["warning"], [])


def test_with_no_check_over_https_the_certificate_that_the_settings_name_is_read(start, watch):
    notes = start()
    notes.configure(proxy_certificate="run/server.pem")
    issue(notes.root / "run", days=2)
    [warning] = patrol(site := watch(notes)).warnings
    assert "in run/server.pem expires on" in warning.text
    issue(notes.root / "run", days=90)
    assert patrol(learned(site)).warnings == ()
