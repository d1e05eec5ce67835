import time
from datetime import timedelta

import pytest

from mayday.config import load
from mayday.rules.health import Health
from mayday.rules.parliament.motion import Claim, Limits, Motion
from mayday.rules.parliament.ruling import rule
from mayday.state import State
from mayday.store import services
from mayday.store.connection import Store
from mayday.store.incident import incidents
from mayday.store.parliament import rulings
from mayday.store.tables import Call, now
from tests.support.apps.shop import write_toml
from tests.support.processes import mayday


@pytest.fixture
def store(tmp_path):
    store = Store(State(tmp_path / "state").prepare().database_url)
    yield store
    store.engine.dispose()


def enter(store, *names, days_ago=0):
    at = time.time() - days_ago * 86400
    motion = Motion(at=at, limits=Limits(slots=1), claims=[Claim(incident=n, service=n, asked_at=at) for n in names])
    with store.write() as session:
        return rulings.append(session, "queue", motion, rule(motion))


def test_old_rulings_are_dropped_and_lone_ones_can_be_left_out(store):
    enter(store, "a", "b", days_ago=31)
    contested, lone = enter(store, "a", "b"), enter(store, "a")
    assert [entry.key for entry in rulings.latest(store, 9)] == [lone, contested]
    assert [entry.key for entry in rulings.latest(store, 9, contested=True)] == [contested]


def test_an_unknown_ruling_is_a_usage_error(store, tmp_path):
    done = mayday("ledger", "--state", tmp_path / "state", "nonesuch")
    assert (done.returncode, done.stderr) == (2, "mayday: the ledger has no ruling 'nonesuch'\n")


@pytest.mark.parametrize(
    ("table", "left"),
    [
        ("", None),
        ("tokens_per_day = 1000", 700),
        ("tokens_per_day = 100", 0),
        ("tokens_per_day = 100\nenabled = false", None),
    ],
)
def test_only_this_hosts_tokens_of_today_count(store, shop, tmp_path, table, left):
    services.register(store, "queue", {"shop": {}, "elsewhere": {}})
    for name in ("shop", "elsewhere"):
        incident = incidents.open_one(store, name, Health(checks=(), at=time.time()), "down")
        call = {"incident_id": incident, "life": 1, "investigator": "code", "kind": "model", "name": "m"}
        with store.write() as session:
            for days in (0, 1):
                session.add(Call(**call, id=str(days), outcome="done", tokens=300, at=now() - timedelta(days)))
    config = load(write_toml(tmp_path / "mayday.toml", [shop.settings()], f"[parliament]\n{table}\n"))
    assert rulings.tokens_left_today(store, config) == left
