import os

import pytest

from tests.support.apps.shop import SECRET, write_toml
from tests.support.ports import free_port
from tests.support.servers.scripted_model import ScriptedModel, call


@pytest.fixture
def doctor(tmp_path, terminal):
    def run(service, *words, more=""):
        write_toml(tmp_path / "mayday.toml", [service], more)
        said = terminal("doctor", "--json", *words)
        found = said.json["findings"]
        assert all(bool(each["remedy"]) == (each["level"] != "ok") for each in found)
        assert said.code == any(each["level"] == "fail" for each in found) and SECRET not in said.text
        return "\n".join("{level} {subject}: {text} -> {remedy}".format(**each) for each in found)

    return run


def test_a_sound_service_passes_and_nothing_is_changed(shop, temporal, doctor, tmp_path):
    before = shop.files()
    found = doctor(shop.settings())
    assert "fail " not in found and "has the namespace default" in found and "start `mayday up`" in found
    assert shop.files() == before and shop.runs("reload") == 1 and not (tmp_path / "state").exists()


def test_each_fault_of_a_service_gets_its_remedy(shop, doctor):
    shop.outage()
    (shop.root / "ctl").chmod(0o644)
    os.truncate(shop.write("conf/huge.conf", ""), 5 << 20)
    found = doctor(
        shop.settings(
            config=["conf/*", "cnof/*", "ct*"],
            logs=["log/*.log", {"command": ["sh", "-c", f"echo no journal for {SECRET}; exit 1"]}],
            action=[{"name": "flush", "command": ["no-such-program"]}],
            metrics=shop.url,
        )
    )
    for expected in (
        "fail shop: check home: answers 500",
        "warn shop: config: cnof/* matches no file",
        "never changed, as a check, reload or action runs it: ctl",
        "no fix can restore: conf/huge.conf",
        "warn shop: logs: log/*.log matches no file",
        "warn shop: logs: sh: exit 1: no journal for [secret:",
        "./ctl is not executable -> chmod +x",
        "no-such-program is not found",
        "warn shop: metrics",
    ):
        assert expected in found
    assert "fail shop: database" in doctor(shop.settings(database={"url": "sqlite:///absent.db"}))


def test_files_that_this_user_cannot_write_are_named(shop, doctor, monkeypatch):
    access = os.access  # root may write anything, so the answer is given here
    monkeypatch.setattr(
        os,
        "access",
        lambda path, mode, **more: (
            "/conf" not in str(path) and access(path, mode) if mode == os.W_OK else access(path, mode, **more)
        ),
    )
    assert "fail shop: config: cannot write conf/app.conf" in doctor(shop.settings())
    assert "warn shop: config: cannot write" in doctor(shop.settings(policy={"config": "never"}))


def test_a_temporal_that_is_away_or_lacks_the_namespace_fails(shop, temporal, doctor, monkeypatch):
    monkeypatch.setenv("TEMPORAL_NAMESPACE", "absent")
    assert "create the namespace" in doctor(shop.settings())
    monkeypatch.setenv("TEMPORAL_ADDRESS", f"127.0.0.1:{free_port()}")
    assert "correct TEMPORAL_ADDRESS" in doctor(shop.settings())


def test_each_model_and_each_notice_is_tried(shop, doctor, serve, closing):
    model = closing(ScriptedModel(lambda request: call("ready")))
    hooks = serve({"/good": "ok"})
    away = f'[model.roles.judge]\nname = "away"\nbase_url = "http://127.0.0.1:{free_port()}/v1"\n'
    notify = "".join(f'[[notify]]\nurl = "{hooks.url}/{path}"\n' for path in ("good", SECRET))
    found = doctor(shop.settings(), more=f"{model.toml()}\n{away}{notify}")
    assert "ok model " in found and "fail model away" in found
    assert "ok notify[0] (webhook)" in found and "fail notify[1] (webhook)" in found
    assert "not tried" in doctor(shop.settings(), "--no-notices", more=notify) and len(hooks.asked) == 2
