import pytest

from activities.host import Ref
from mayday.store.incident import undoing
from tests.support.api import events
from tests.support.apps.shop import CONF


def healed(shop, mayday, number):
    shop.break_config()
    incident = mayday.await_status("resolved", number=number)
    mayday.await_patrol()
    return incident


@pytest.mark.slow
def test_an_undo_needs_a_request_is_recorded_once_and_tells_the_incident_whose_fix_it_removed(shop, run_mayday):
    mayday = run_mayday(shop.settings())
    old, new = healed(shop, mayday, 1), healed(shop, mayday, 2)
    mayday.post("/api/services/shop/pause")
    unasked = mayday.temporal.execute_workflow(
        "undo", Ref(incident=old["id"], service="shop"), id=f"unasked-{old['id']}", task_queue=mayday.state.task_queue
    )
    mayday.wait_for(unasked)
    assert (shop.read("conf/app.conf"), mayday.incident(1)["undone_at"]) == (CONF, None)

    assert undoing.request(mayday.store, old["id"], "on call")  # the first of two taps
    assert mayday.answer(old, "undo").status_code == 200
    assert not undoing.request(mayday.store, old["id"], "on call")
    old, new = mayday.incident(1), mayday.incident(2)
    assert [len(events(old, kind)) for kind in ("undo_requested", "undone")] == [1, 1]
    assert events(old, "undone")[0]["data"]["put_back"] == ["conf/app.conf"]
    assert events(new, "undone")[0]["data"]["with_incident"] == old["id"]
    assert old["undone_at"] and new["undone_at"]


def test_an_undo_that_a_later_edit_left_nothing_to_do_says_so(shop, run_mayday, terminal):
    mayday = run_mayday(shop.settings())
    incident = healed(shop, mayday, 1)
    mayday.post("/api/services/shop/pause")
    shop.edit("conf/app.conf", "backend = good", "backend = theirs")
    said = terminal("undo", incident["id"]).text
    assert "nothing was put back" in said and "reverted" not in said
    (undone,) = events(mayday.incident(), "undone")
    assert (undone["data"]["put_back"], undone["data"]["kept"]) == ([], ["conf/app.conf"])
