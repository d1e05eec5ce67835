"""Years of watching must cost no more than days do.

A real run would take days, so the first test calls the Watchman's own patrol and store functions in a loop, and moves
the clock. The second runs the real workflow, for far fewer patrols.
"""

import time
from datetime import UTC, datetime

import pytest
from sqlmodel import func, select

from activities.signals import PATROL_NOW, service_workflow
from mayday.store import services
from mayday.store.connection import Store
from mayday.store.tables import Sample
from mayday.tools.monitor.patrols import patrol
from mayday.tools.snapshots.generations import KEPT
from tests.support.tools import changer
from tests.support.waiting import until
from workflows.service import LONGEST_HISTORY

ROUNDS = 10


def size(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


@pytest.mark.slow
@pytest.mark.timeout(1800)
def test_the_store_and_the_snapshots_stop_growing(shop, open_site, tmp_path, monkeypatch):
    patrols, interval = 25_000, 20
    clock = [time.time()]
    monkeypatch.setattr(time, "time", lambda: clock[0])
    monkeypatch.setattr(services, "now", lambda: datetime.fromtimestamp(clock[0], UTC))
    site = open_site(shop.settings(database=None, code=[], check=[{"name": "job", "ping": True, "max_age": 1}]))
    services.register(store := Store(f"sqlite:///{tmp_path / 'store.db'}"), "here", {"shop": {}})
    sizes, recorded = [], 0
    for number in range(patrols):
        clock[0] += interval
        failing = number >= patrols * 0.8  # for the last fifth nothing is recorded, while the file goes on changing
        if number % (patrols // 500) == 0:
            shop.write("conf/version.conf", f"version = {number:06}{'0' * (number % 7)}\n")
        done = patrol(site, {} if failing else {"job": clock[0]})
        services.record_patrol(store, "shop", clock[0] + interval, done.health, done.recorded, done.problem)
        if changer(site).is_untidy:
            changer(site).tidy()
        recorded += done.recorded
        if (number + 1) % (patrols // ROUNDS) == 0:
            with store.engine.connect() as connection:
                pages = connection.exec_driver_sql("pragma page_count").scalar()
            sizes.append((pages, len(list((site.home / "blobs").iterdir())), size(site.home)))
    assert recorded == patrols * 0.8
    assert len(list((site.home / "generations").iterdir())) == KEPT
    with store.read() as session:
        assert session.exec(select(func.count()).select_from(Sample)).one() <= services.SAMPLE_MINUTES
    for early, last in zip(sizes[2], sizes[-1], strict=True):  # after two days, and after six
        assert last <= early * 1.2, sizes
    assert (tmp_path / "store.db-wal").stat().st_size < 8 << 20


@pytest.mark.slow
def test_patrols_write_no_history_and_the_service_s_workflow_starts_afresh_when_its_own_is_long(shop, run_mayday):
    mayday = run_mayday(shop.settings(interval="10ms"))
    handle = mayday.temporal.get_workflow_handle(service_workflow("shop"))

    def now():
        found = mayday.wait_for(handle.describe())
        return found.run_id, found.history_length

    def unchanged_by_patrols():
        before = now()
        for _ in range(8):
            mayday.await_patrol()
        return now() == before

    until(unchanged_by_patrols, "a stretch of patrols that writes no history")
    first, _ = now()

    def prodded():
        # One at a time: Temporal refuses to continue as new while another signal is waiting.
        before = now()
        mayday.wait_for(handle.signal(PATROL_NOW))
        until(lambda: (seen := now())[0] != before[0] or seen[1] > before[1] + 3, "the signal to be handled")
        run, length = now()
        assert length < 2 * LONGEST_HISTORY
        return run != first

    until(prodded, "the workflow to continue as new")
    mayday.await_patrol()
