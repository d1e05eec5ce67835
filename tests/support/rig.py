"""Mayday's real tool server, worker and web app on one thread of the test's process: quick to start, never killed."""

import asyncio
import contextlib
import threading
from concurrent.futures import Future

from mayday.config import LiveConfig
from mayday.state import State
from mayday.store.connection import Store
from mayday.tools.server import serving
from mayday.tools.server.sites import Sites
from temporal_client.connection import connect
from tests.support.api import Api
from web.server import serve
from worker.launch.ports import listen
from worker.run import working


class Rig(Api):
    def __init__(self, config_path, state_folder):
        self.config_path, self.state = config_path, State(state_folder).prepare()
        self.store = Store(self.state.database_url)
        self.sites = Sites(LiveConfig(config_path), self.state)
        self._listener = listen("127.0.0.1", 0)
        super().__init__(self._listener.getsockname()[1])
        self._started = Future()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._run()), daemon=True)
        self._thread.start()
        self._started.result(60)

    async def _run(self):
        self._loop, self._stop = asyncio.get_running_loop(), asyncio.Event()
        try:
            config, servers_stop = LiveConfig(self.config_path), asyncio.Event()
            self.temporal = await connect(self.state)
            servers = asyncio.gather(
                serving.serve(self.sites, servers_stop), serve(config, self.state, self._listener, servers_stop)
            )
            async with working(config, self.state, self.temporal, self.store) as self.host:
                self._started.set_result(None)
                await self._stop.wait()
            servers_stop.set()
            await servers
        except BaseException as error:
            with contextlib.suppress(Exception):
                self._started.set_exception(error)
            raise

    def wait_for(self, coroutine):
        """Runs a coroutine, such as a call of `self.temporal`, on Mayday's loop."""
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(90)

    def close(self):
        self.http.close()
        if self._thread.is_alive():
            self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join(20)
        self.store.engine.dispose()
