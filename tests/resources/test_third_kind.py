from tests.resources.kinds import DialKind
from tests.support.api import events, verdicts


def test_a_fault_is_healed_through_a_kind_of_resource_that_one_file_adds(shop, run_mayday, monkeypatch):
    panel = DialKind(shop.root.parent, shop.root.name)
    panel.set("pressure", "low")
    panel.set("colour", "red")
    monkeypatch.setattr(shop, "error", lambda: None if panel.get("pressure") == "low" else "the pressure is wrong")
    mayday = run_mayday(shop.settings(policy={"action": "never"}))
    reloads = shop.runs("reload")
    mayday.post("/api/services/shop/pause")
    panel.set("pressure", "high")
    panel.set("colour", "blue")
    mayday.post("/api/services/shop/resume")

    incident = mayday.await_status("resolved")
    assert (panel.get("pressure"), panel.get("colour"), verdicts(incident)[-1]) == ("low", "blue", "proven")
    kept = events(incident, "kept")[0]["data"]
    assert (kept["fix"], shop.runs("reload")) == ("restore dial pressure", reloads)
    assert "-pressure = high\n+pressure = low\n" in kept["diff"]
