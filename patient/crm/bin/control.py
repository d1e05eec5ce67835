"""What `./ctl` runs: control.py PORT VERB [ARGUMENTS], in the CRM's folder."""

import fcntl
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

PID, LOG = Path("run/crm.pid"), Path("logs/crm.log")
LARGEST_LOG = 5 << 20
# -B: Python would trust the bytecode of a file that was edited twice in one second.
APP = [sys.executable, "-B", "-m", "app"]
USAGE = "usage: ./ctl start | stop | restart | status | migrate | clear-cache | unlock-jobs | purge-outbox"


def running() -> int | None:
    """The server holds a lock on its pid file, so a number that outlived it is never taken for it."""
    with PID.open("a+") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return int(PID.read_text())
    return None


def stop() -> None:
    if pid := running():
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)  # it keeps nothing in memory, and a frozen process hears nothing else
        while running():
            time.sleep(0.002)


def listen(port: int) -> socket.socket:
    """The socket is opened for the server, so that requests wait while it starts and are not refused."""
    deadline = time.monotonic() + 1
    while True:
        try:
            return socket.create_server(("127.0.0.1", port), backlog=128)
        except OSError as error:
            if time.monotonic() > deadline:
                sys.exit(f"cannot listen on port {port}: {error.strerror}")
            time.sleep(0.005)


def start(port: int) -> None:
    if running():
        return
    if LOG.exists() and LOG.stat().st_size > LARGEST_LOG:
        LOG.replace(LOG.with_suffix(".log.1"))
    with listen(port) as listener, PID.open("w") as pid, LOG.open("ab") as log:
        fcntl.flock(pid, fcntl.LOCK_EX)
        offset = log.tell()
        server = subprocess.Popen(
            [*APP, str(listener.fileno())],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=log,
            pass_fds=(listener.fileno(), pid.fileno()),
            start_new_session=True,
            preexec_fn=lambda: os.write(pid.fileno(), b"%d" % os.getpid()),  # even if this script is killed now
        )
    if not (server.stdout and server.stdout.readline()):
        server.wait()
        sys.exit(f"the CRM did not start:\n{LOG.read_bytes()[offset:].decode(errors='replace')}")


def shadow(folder: str, port: str) -> None:
    """A copy in the foreground. It runs no jobs, which would send real invoices a second time."""
    listener = listen(int(port))
    listener.set_inheritable(True)
    os.chdir(folder)
    os.makedirs("var/cache", exist_ok=True)
    os.execv(APP[0], [*APP, str(listener.fileno()), "--no-jobs"])


def on_database(verb: str) -> None:
    import sqlite3
    from configparser import ConfigParser

    ini = ConfigParser(interpolation=None)
    ini.read("config/app.ini")
    with closing(sqlite3.connect(f"file:{ini['database']['path']}?mode=rw", uri=True)) as database, database:
        if verb == "purge-outbox":
            print(f"deleted {database.execute('delete from outbox where sent is null').rowcount} unsent invoices")
            return
        for table, column, default in (("orders", "channel", "web"), ("users", "team", "Head office")):
            if column not in [row[1] for row in database.execute(f"pragma table_info({table})")]:
                database.execute(f"alter table {table} add column {column} text not null default '{default}'")
                print(f"added {table}.{column}")


def main(port: int, arguments: list[str]) -> None:
    if len(arguments) == 3 and arguments[0] == "shadow":
        shadow(*arguments[1:])
    with open("run/ctl.lock", "w") as one_at_a_time:
        fcntl.flock(one_at_a_time, fcntl.LOCK_EX)
        match arguments:
            case ["start"]:
                start(port)
            case ["stop"]:
                stop()
            case ["restart"]:
                stop()
                start(port)
            case ["status"]:
                print(running() or sys.exit("not running"))
            case ["clear-cache"]:
                for path in Path("var/cache").glob("*.json"):
                    path.unlink()
            case ["unlock-jobs"]:
                Path("var/invoices.lock").unlink(missing_ok=True)
            case ["migrate" | "purge-outbox" as verb]:
                on_database(verb)
            case _:
                sys.exit(f"{USAGE} | shadow FOLDER PORT")


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2:])
