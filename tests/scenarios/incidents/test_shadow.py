import psutil

from tests.support.api import events, verdicts
from tests.support.apps.shadow import shadowed


def live_changes(incident):
    return [event["data"]["diff"] for event in events(incident, "applied") if not event["data"]["shadow"]]


def test_production_sees_only_the_winner_and_the_approval_arrives_proven(shop, run_mayday):
    mayday = run_mayday(shadowed(shop))
    shop.edit("app/view.txt", "header\nrender ok\nfooter", "header, new\nrender o\nfooter, new")
    stamp = (shop.root / "app/view.txt").stat().st_ctime_ns
    incident = mayday.await_approval()
    assert (incident["approval"]["verdict"], live_changes(incident)) == ("proven", [])
    assert (shop.root / "app/view.txt").stat().st_ctime_ns == stamp
    mayday.decide(incident)
    assert live_changes(mayday.await_status("resolved")) == [incident["approval"]["diff"]]
    assert shop.read("app/view.txt") == "header, new\nrender ok\nfooter, new\n"
    assert not any(psutil.pid_exists(int(pid)) for pid in shop.read("run/copies").split())
    assert not list(mayday.state.folder.glob("services/shop/shadow"))


def test_a_copy_that_does_not_show_the_failure_proves_nothing(shop, run_mayday):
    mayday = run_mayday(shadowed(shop))
    shop.break_config()  # this copy reads no config, so it is healthy
    incident = mayday.await_status("resolved")
    assert events(incident, "shadow")[0]["data"]["usable"] is False
    assert (verdicts(incident), len(live_changes(incident))) == (["proven"], 2)


def test_nothing_runs_on_a_copy_under_the_policy_never(shop, run_mayday):
    mayday = run_mayday(shadowed(shop, code="never"))
    shop.break_code()
    mayday.await_status("inconclusive")
    assert shop.read("run/copies") == ""
