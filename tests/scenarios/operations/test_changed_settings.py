from mayday.config import LiveConfig
from tests.support.api import events
from tests.support.apps.shop import UNJAM, write_toml
from tests.support.waiting import until


def test_an_open_incident_outlives_a_broken_file_and_uses_a_changed_one(shop, run_mayday, terminal, caplog):
    mayday = run_mayday(shop.settings(reload=None))
    shop.jam()
    incident = mayday.await_status("inconclusive")

    mayday.config_path.write_text("[[service]]\nname = shop\n")
    until(lambda: "stay in force" in caplog.text)
    assert "not valid TOML" in terminal("status").text
    patrolled = mayday.services()["shop"]["patrolled_at"]
    until(lambda: mayday.services()["shop"]["patrolled_at"] > patrolled)

    checks = [*shop.settings()["check"], {"name": "added", "command": ["true"]}]
    write_toml(mayday.config_path, [shop.settings(reload=None, action=[UNJAM], check=checks)])
    until(lambda: len(mayday.services()["shop"]["checks"]) == 2)
    assert terminal("reinvestigate", incident["id"]).code == 0
    assert events(mayday.await_status("resolved"), "kept")[0]["data"]["fix"] == "run unjam"
    assert len(mayday.incidents()) == 1


def test_half_a_file_retires_no_service_but_a_removal_that_stands_does(shop, tmp_path):
    both = [shop.settings(), shop.settings(name="till")]
    live = LiveConfig(write_toml(tmp_path / "mayday.toml", both))
    write_toml(live.path, both[:1])
    assert live.current.service_named("till")
    write_toml(live.path, [both[0], both[1] | {"impact": 9}])
    assert live.current.service_named("till").impact == 9
    write_toml(live.path, both[:1])
    until(lambda: live.current.service_named("till") is None)
