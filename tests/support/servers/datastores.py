"""Real MariaDB and Redis servers on loopback, and a service whose one check asks a datastore."""

import contextlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pymysql
import pytest
import redis

from mayday.tools.monitor.patrols import patrol
from tests.support.ports import free_port
from tests.support.waiting import until

QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def _program(name):
    return shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin") or pytest.skip(f"{name} is not installed")


class MariaDb:
    def __init__(self):
        self.port, self._folder = free_port(), Path(tempfile.mkdtemp(prefix="mayday-mariadb-"))
        self._socket = str(self._folder / "socket")
        common = ["--no-defaults", f"--datadir={self._folder}/data", "--innodb-log-file-size=4M"]
        common += ["--innodb-buffer-pool-size=16M", *(["--user=root"] if os.getuid() == 0 else [])]
        subprocess.run([_program("mariadb-install-db"), *common, "--skip-test-db"], check=True, **QUIET)
        own = [f"--port={self.port}", "--bind-address=127.0.0.1", f"--socket={self._socket}", "--max-connections=10"]
        self.process = subprocess.Popen([_program("mariadbd"), *common, *own, "--log-bin=binlog"], **QUIET)
        until(self._answers, "MariaDB")

    def _answers(self):
        with contextlib.suppress(pymysql.Error):
            return self.sql("select 1")

    def sql(self, *statements):
        with pymysql.connect(unix_socket=self._socket, autocommit=True) as connection, connection.cursor() as cursor:
            for statement in statements:
                cursor.execute(statement)
            return cursor.fetchall()

    def close(self):
        self.process.kill()
        self.process.wait()
        shutil.rmtree(self._folder)


class Redis:
    def __init__(self, folder, password):
        self.port = free_port()
        options = ["--port", str(self.port), "--bind", "127.0.0.1", "--save", "", "--requirepass", password]
        self.process = subprocess.Popen([_program("redis-server"), *options], cwd=folder, **QUIET)
        self.admin = redis.Redis("127.0.0.1", self.port, password=password, single_connection_client=False)
        until(self._answers, "Redis")

    def _answers(self):
        with contextlib.suppress(redis.ConnectionError):
            return self.admin.ping()

    def close(self):
        self.admin.close()
        self.process.kill()
        self.process.wait()


@pytest.fixture
def using(tmp_path, open_site, serve):
    """Starts a web service with these settings, whose page calls `work` and logs what it raises."""

    def start(settings, work, timeout="20s", **keys):
        root = tmp_path / "app"
        root.mkdir()
        (root / "app.env").write_text(settings)

        def page():
            try:
                work()
            except Exception as error:
                with (root / "app.log").open("a") as log:
                    print(f"ERROR {type(error).__module__}.{type(error).__name__}: {error}", file=log)
                return 500, "", {}
            return "fine"

        check = {"name": "page", "url": serve({"/": page}).url, "timeout": timeout}
        table = {"name": "app", "root": str(root), "config": ["app.env"], "logs": ["*.log"], "check": [check]}
        site = open_site(table | {"quiet": 0, "settle": 0} | keys)
        until(lambda: patrol(site).recorded, "a healthy patrol")
        return site

    return start
