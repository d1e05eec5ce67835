"""The triggers, on real files and processes."""

import os
import re
import signal
import socket
import subprocess
import threading

import pytest

from mayday.tools.monitor.triggers import listener as listening
from mayday.tools.monitor.triggers.changes import Changes
from mayday.tools.monitor.triggers.errors import Errors
from mayday.tools.monitor.triggers.exit_status import exit_status
from mayday.tools.monitor.triggers.exits import Exits
from mayday.tools.probes import sockets
from mayday.tools.probes.host.family import member
from tests.support.waiting import until


@pytest.fixture
def listener(closing):
    return closing(listening.Listener())


@pytest.fixture
def catch_up(tmp_path_factory, listener):
    """Returns once the listener has heard all that happened before. The kernel reports events in order."""

    def wait():
        folder, heard = tmp_path_factory.mktemp("marker"), threading.Event()
        listener.watch_path(str(folder), listening.FOLDER, lambda _: heard.set())
        (folder / "file").touch()
        assert heard.wait(60)

    return wait


def replace(path):
    (draft := path.with_name("draft")).write_text("new")
    draft.replace(path)


WAYS_TO_CHANGE = {
    "write": lambda path: path.write_text("new"),
    "rename over": replace,
    "delete": lambda path: path.unlink(),
    "chmod": lambda path: path.chmod(0o600),
    "move the folder away": lambda path: path.parent.rename(path.parent.with_name("old")),
    "add a file": lambda path: path.with_name("more.conf").touch(),
}


@pytest.fixture
def followed(tmp_path, listener):
    (path := tmp_path / "conf/app.ini").parent.mkdir()
    path.write_text("old")
    heard = []
    changes = Changes(listener, lambda: heard.append(1))
    changes.follow([str(path)], lambda name: name.endswith(".conf"))
    return path, changes, heard


@pytest.mark.parametrize("way", WAYS_TO_CHANGE)
def test_each_way_to_change_a_file_is_heard(followed, way):
    path, _, heard = followed
    WAYS_TO_CHANGE[way](path)
    until(lambda: heard)


def test_other_files_in_the_folder_and_reads_are_not_heard(followed, catch_up):
    path, _, heard = followed
    path.with_name("app.db-journal").write_text("busy")
    path.read_text()
    catch_up()
    assert not heard


def test_a_flooded_folder_loses_its_watch_until_it_is_mended(followed, catch_up, monkeypatch):
    monkeypatch.setattr(listening, "FLOOD", 3)
    path, changes, heard = followed
    for number in range(100):
        path.with_name(f"upload{number}").touch()
    catch_up()
    path.write_text("unheard")
    catch_up()
    assert not heard
    changes.mend()
    path.write_text("heard")
    until(lambda: heard)


def test_two_services_share_a_folder_and_one_may_leave(followed, listener):
    path, _, heard = followed
    other = Changes(listener, lambda: None)
    other.follow([str(path)], lambda _: False)
    other.follow([], lambda _: False)
    path.write_text("new")
    until(lambda: heard)


@pytest.fixture
def log(tmp_path, listener):
    """Returns a function that appends to a log, and says whether that counted as a new error."""
    (path := tmp_path / "app.log").write_text("ERROR from before Mayday looked\n")
    heard = []
    errors = Errors(listener, lambda: heard.append(1))
    errors.follow([str(path)])

    def append(text, mode="a"):
        heard.clear()
        rested, done = errors._rests_until, threading.Event()
        with path.open(mode) as file:
            file.write(text)
        until(lambda: errors._rests_until != rested and (mode == "a" or errors._read_to[str(path)] == len(text)))
        listener.call_at(0, done.set)
        path.with_name("wake").touch()
        assert done.wait(60)
        return bool(heard)

    listener.watch_path(str(tmp_path), listening.FOLDER, lambda _: None)
    append.errors = errors
    return append


def test_only_an_error_of_a_new_kind_is_heard(log):
    assert not log('12:00:01 "GET / HTTP/1.1" 200 15\n')
    assert log("12:00:02 ERROR order 17 has no price\n")
    assert not log("12:00:03 ERROR order 18 has no price\n")
    log.errors.forget()
    assert log("12:00:04 ERROR order 19 has no price\n")


def test_half_a_line_waits_for_its_end_and_a_truncated_log_is_read_from_its_start(log):
    assert not log("12:00:01 ERR")
    assert log("OR the pool is empty\n")
    assert log("ERROR full\n", mode="w")


@pytest.mark.parametrize(
    ("name", "number", "is_dead"),
    [
        ("sleep", signal.SIGKILL, True),
        ("sleep", signal.SIGABRT, True),
        ("sleep", signal.SIGTERM, False),
        ("docker-proxy", signal.SIGKILL, False),
    ],
)
def test_every_exit_is_heard_but_a_stop_or_a_port_forwarders_end_proves_no_death(
    listener, tmp_path, name, number, is_dead
):
    heard = []
    exits = Exits(listener, lambda: heard.append(1))
    with subprocess.Popen(["sleep", "300"], cwd=tmp_path) as process:
        exits.follow([member(process.pid).model_copy(update={"name": name})])
        process.send_signal(number)
        until(lambda: heard)
    assert (exits.death is not None, exits.is_outdated) == (is_dead, True)


def test_the_status_of_a_collected_process_is_right_or_unknown():
    process = subprocess.Popen(["sh", "-c", "read line; exit 3"], stdin=subprocess.PIPE)
    pidfd = os.pidfd_open(process.pid)
    process.communicate(b"\n")
    is_kept = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) >= (6, 15)
    assert exit_status(process.pid, pidfd) in ((3,) if is_kept else (3, None))
    os.close(pidfd)


def test_a_port_is_not_booked_to_a_process_that_has_ended_but_is_not_yet_collected():
    with socket.create_server(("127.0.0.1", 0)) as first:
        port = first.getsockname()[1]
        old = subprocess.Popen(["sleep", "300"], pass_fds=[first.fileno()])
    with old:
        booked = sockets.table().listeners[port]
        old.kill()
        os.waitid(os.P_PID, old.pid, os.WEXITED | os.WNOWAIT)
        with socket.create_server(("127.0.0.1", port)):
            assert (booked, sockets.table(max_age=3600).listeners[port]) == (old.pid, os.getpid())


def test_a_closed_listener_keeps_no_file_open(tmp_path):
    def kernel_files():
        links = (f"/proc/self/fd/{name}" for name in os.listdir("/proc/self/fd"))
        return {link for link in links if any(kind in os.path.realpath(link) for kind in ("inotify", "pidfd"))}

    before, listener = kernel_files(), listening.Listener()
    listener.watch_process(os.getpid(), lambda _: None)
    opened = kernel_files() - before
    assert len(opened) == 2
    listener.close()
    until(lambda: not opened & kernel_files())
