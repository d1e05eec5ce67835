import pytest

from tests.scenarios.models.test_investigating import CURE, READ
from tests.scenarios.models.test_society import by_seat
from tests.support.api import events
from tests.support.servers.scripted_model import call, submit


@pytest.mark.slow
def test_everyone_who_named_the_cure_is_right_however_they_wrote_it(shop, scripted, run_mayday):
    """The model writes an edit, and `changes` restores the line."""
    debate = [call("attack", argument="No."), call("hold", argument="Yes.")]
    model = by_seat(scripted, [READ, submit("No such backend.", CURE, confidence=0.9), *debate], [])
    more = f'{model.toml(when="always", patience="10m")}[investigators]\noff = ["code", "data"]\n'
    mayday = run_mayday(shop.settings(policy={"action": "never"}), more=more)
    shop.break_config()
    trust = events(mayday.await_status("resolved"), "trust")
    assert {"changes", "ops"} <= {event["data"]["investigator"] for event in trust if event["data"]["right"]}
