import contextlib
import time

import httpx2
import pytest
from pydantic import BaseModel

from activities.host import Host, Ref, current_host
from activities.models.asking import ask
from mayday.config import LiveConfig
from mayday.rules.health import Health
from mayday.state import State
from mayday.store.connection import Store
from mayday.store.incident import calls, incidents
from mayday.store.tables import Service
from mayday.tools.api.client import Tools
from mayday.tools.server import serving
from mayday.tools.server.sites import Sites
from tests.support.apps.shop import write_toml
from tests.support.servers.scripted_model import ScriptedModel


class Count(BaseModel):
    count: int


class Bench:
    """An open incident with a real store and tool server, and no Temporal."""

    def __init__(self, host):
        self.host, self.store = host, host.store
        with self.store.write() as session:
            session.add(Service(name="shop", task_queue="none"))
        self.id = incidents.open_one(self.store, "shop", Health(checks=(), at=time.time()), "it fails")
        self.ref = Ref(incident=self.id, service="shop")

    async def ask(self, question="How many?", role="reviewer"):
        answer = await ask(self.ref, role, "Count.", question, Count)
        return answer and answer.count

    def events(self, kind):
        return [event for event in incidents.events(self.store, self.id) if event.kind == kind]

    def calls(self):
        return calls.of_incident(self.store, self.id)


@pytest.fixture
def scripted(closing):
    return lambda *script, **roles: closing(ScriptedModel(*script, **roles))


@pytest.fixture
def bench(tmp_path, shop):
    @contextlib.asynccontextmanager
    async def start(more="", **keys):
        config = LiveConfig(write_toml(tmp_path / "mayday.toml", [shop.settings(**keys)], more))
        state = State(tmp_path / "state").prepare()
        sites, store = Sites(config, state), Store(state.database_url)
        sites.get("shop").tracker.look()
        async with httpx2.AsyncClient(transport=httpx2.ASGITransport(serving.build(sites))) as client:
            current_host.set(host := Host(config=config, store=store, tools=Tools(client), state=state))
            yield Bench(host)
        store.engine.dispose()

    return start


@pytest.fixture
def models_alone(shop, run_mayday):
    """Mayday with no built-in investigator, on a shop whose config was broken before the first patrol."""

    def start(model, off=(), more="", service=None, **keys):
        shop.break_config()
        silent = ", ".join(f'"{name}"' for name in ("changes", "errors", "recall", *off))
        settings = shop.settings(**{"policy": {"action": "ask-first"}} | (service or {}))
        return run_mayday(settings, more=f"{model.toml(**keys)}[investigators]\noff = [{silent}]\n{more}", cold=True)

    return start
