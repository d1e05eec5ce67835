"""A real PostgreSQL server on loopback, in a folder of its own."""

import contextlib
import os
import secrets
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import psutil
import psycopg
import pytest

from tests.support.ports import free_port
from tests.support.waiting import until


def _programs():
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return Path(found).resolve().parent if found else pytest.skip("PostgreSQL is not installed")


class Postgres:
    def __init__(self, *options):
        self._options = options
        self._programs, self.port = _programs(), free_port()
        self._folder = Path(tempfile.mkdtemp(prefix="mayday-postgres-"))  # pytest's own is closed to other users
        self._as = {"cwd": self._folder}
        if os.getuid() == 0:  # PostgreSQL refuses to run as root
            shutil.chown(self._folder, "postgres")
            self._as |= {"user": "postgres", "group": "postgres", "extra_groups": []}
        create = [self._programs / "initdb", "-D", "data", "-U", "mayday", "-A", "trust", "-E", "UTF8", "--no-locale"]
        subprocess.run([*create, "--no-sync"], capture_output=True, check=True, **self._as)
        self.start()

    def start(self):
        command = [self._programs / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", "", "-F"]
        command += ["-c", "timezone=Asia/Kolkata", "-c", "shared_buffers=16MB"]  # a zone that shows a naive time up
        command += self._options
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **self._as)
        until(self._answers, "PostgreSQL")

    def _answers(self):
        with contextlib.suppress(psycopg.OperationalError):
            return self.sql(self._url("postgres"), "select 1")

    def _url(self, name):
        return f"postgresql://mayday@127.0.0.1:{self.port}/{name}"

    def database(self):
        """The address of a new, empty one."""
        name = f"test_{secrets.token_hex(4)}"
        self.sql(self._url("postgres"), f"create database {name}")
        return self._url(name)

    @staticmethod
    def sql(url, statement):
        with psycopg.connect(url, autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    @contextlib.contextmanager
    def frozen(self):
        """It keeps its connections, and answers nothing."""
        server = psutil.Process(self.process.pid)
        server.suspend()
        processes = server.children()
        try:
            for process in processes:
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.suspend()
            yield
        finally:
            for process in (*processes, server):
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.resume()

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        self.process.wait()

    def close(self):
        self.stop()
        shutil.rmtree(self._folder)


@contextlib.contextmanager
def pgbouncer(server):
    """Yields the port of a pooler that gives every transaction the same connection."""
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin") or pytest.skip("PgBouncer is missing")
    port, file = free_port(), server._folder / "pgbouncer.ini"
    file.write_text(
        f"[databases]\n* = host=127.0.0.1 port={server.port} user=mayday\n[pgbouncer]\nlisten_addr = 127.0.0.1\n"
        f"listen_port = {port}\nunix_socket_dir =\nauth_type = any\npool_mode = transaction\ndefault_pool_size = 1\n"
    )

    def answers():
        with contextlib.suppress(psycopg.OperationalError):
            return server.sql(f"postgresql://mayday@127.0.0.1:{port}/postgres", "select 1")

    with subprocess.Popen([program, "-q", file], **server._as) as process:
        try:
            until(answers, "PgBouncer")
            yield port
        finally:
            process.kill()


@pytest.fixture(scope="session")
def postgres():
    """Import it into a folder's conftest.py."""
    with contextlib.closing(Postgres()) as server:
        yield server
