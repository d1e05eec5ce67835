import pytest

from mayday.tools.changes.applying import apply
from mayday.tools.changes.operations import revert
from mayday.tools.monitor.patrols import patrol
from mayday.tools.planning.preview import preview
from mayday.tools.probes import finders
from mayday.tools.probes.diagnosing import diagnose
from mayday.tools.probes.systemd import systemctl as client
from mayday.tools.probes.systemd import units
from mayday.tools.probes.systemd.finding import systemd_inspect
from tests.support.apps.units import TOKEN, UnitService, systemctl
from tests.support.servers.systemd import inside
from tests.support.tools import applied, changer, order, undoing_everything
from tests.support.waiting import until

inside()


@pytest.fixture
def app(closing, monkeypatch):
    monkeypatch.setattr(finders, "PATIENCE", 60)
    monkeypatch.setattr(client, "PATIENCE", 60)
    return closing(UnitService())


@pytest.fixture
def watch(app, open_site):
    def start(**keys):
        site = open_site(app.settings(settle=0, **keys))
        assert patrol(site).recorded
        return site

    return start


def approved(site, fix, **more):
    shown = preview(site, fix)
    assert shown.gate.level == "ask-first" and TOKEN not in shown.diff
    given = order(fix, approved=True, result=shown.result, **{"commit": True} | more)
    return given.op, lambda: apply(changer(site), given)


def test_a_unit_that_was_stopped_is_told_from_one_that_was_killed(app, watch):
    site = watch()
    systemctl("stop", app.name)
    stopped = diagnose(site).diagnosis.leading
    assert "stopped on purpose" in stopped.summary and stopped.gets_grace and stopped.fix is None
    app.restart()
    systemctl("kill", "--signal=KILL", app.name)
    app.await_failure()
    killed = diagnose(site).diagnosis.leading
    assert "killed by SIGKILL" in killed.summary and not killed.gets_grace
    assert approved(site, killed.fix)[1]().outcome == "applied"
    until(app.answers, "the service")


def test_a_unit_at_its_start_limit_is_restarted(app, watch):
    site = watch()
    for _ in range(4):
        systemctl("restart", app.name, check=False)
    app.await_failure()
    finding = diagnose(site).diagnosis.leading
    assert "started too often" in finding.summary
    assert approved(site, finding.fix)[1]().outcome == "applied"
    until(app.answers, "the service")


def test_a_restart_is_dropped_if_somebody_has_dealt_with_the_unit_since_the_approval(app, watch):
    site = watch()
    systemctl("kill", "--signal=KILL", app.name)
    app.await_failure()
    _, carry_out = approved(site, diagnose(site).diagnosis.leading.fix)
    systemctl("reset-failed", app.name)
    assert carry_out().outcome == "moved" and app.show("ActiveState") == "inactive"


def test_a_bad_drop_in_is_named_taken_away_and_put_back_by_a_revert(app, watch):
    site = watch()
    bad, meant = app.drop_in("a-user.conf", "User=nobody-at-all"), app.drop_in("b-nice.conf", "Nice=3")
    bad.chmod(0o640)
    app.restart()
    app.await_failure()
    finding = diagnose(site).diagnosis.leading
    assert "`User=nobody-at-all`" in finding.summary and "its User does not exist" in finding.summary
    op, carry_out = approved(site, finding.fix)
    assert carry_out().outcome == "applied"
    until(app.answers, "the service")
    assert not bad.exists() and meant.exists()
    assert not revert(changer(site), op).stuck
    app.await_failure()
    assert "nobody-at-all" in bad.read_text() and bad.stat().st_mode & 0o777 == 0o640


def test_a_unit_that_is_edited_again_after_the_approval_is_left_alone(app, watch):
    site = watch()
    app.unit.write_text(app.unit.read_text().replace("site.py", "sight.py"))
    app.restart()
    app.await_failure()
    _, carry_out = approved(site, diagnose(site).diagnosis.leading.fix)
    app.unit.write_text(again := app.unit.read_text().replace("sight.py", "cite.py"))
    assert carry_out().outcome == "moved" and app.unit.read_text() == again
    assert approved(site, diagnose(site).diagnosis.leading.fix)[1]().outcome == "applied"
    until(app.answers, "the service")


def test_a_change_that_no_start_has_read_is_not_learned_as_healthy(app, watch):
    site = watch()
    app.drop_in("folder.conf", "WorkingDirectory=/nowhere")
    systemctl("daemon-reload")
    units.learn(site)
    app.restart()
    app.await_failure()
    assert "WorkingDirectory is missing" in (finding := diagnose(site).diagnosis.leading).summary and finding.fix


def test_trials_trip_no_start_limit_and_a_changed_environment_file_is_read(app, watch):
    site = watch(reload=["systemctl", "reload-or-restart", app.name])
    (app.root / "site.env").write_text("MODE=lvie\n")
    app.restart()
    app.await_failure()
    (unit,) = until(lambda: (found := systemd_inspect(site).units) and "lvie" in str(found[0].journal) and found)
    assert (unit.result, unit.status, unit.at_boot) == ("exit-code", 1, "disabled") and TOKEN not in str(unit)
    for _ in range(3):
        op = applied(site, undoing_everything(site))
        until(app.answers, "the service")
        revert(changer(site), op)
        app.await_failure()  # a reload alone would have left it running
        assert app.show("Result") == "exit-code"


def test_a_unit_that_is_not_enabled_is_named_after_a_boot(app, watch, monkeypatch):
    site = watch()
    systemctl("stop", app.name)  # systemd then forgets the unit, as it has after a boot
    monkeypatch.setattr(units, "boot", lambda: "another")
    finding = diagnose(site).diagnosis.leading
    assert finding.kind == "not_enabled" and finding.fix
