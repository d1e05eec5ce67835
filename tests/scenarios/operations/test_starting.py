import errno
import socket
import subprocess
import sys

import pytest

from mayday.errors import UsageError
from mayday.state import State
from tests.support.waiting import until
from worker.launch.embedded import EmbeddedTemporal
from worker.launch.ports import Reservation, listen
from worker.launch.supervisor import Child, Supervisor


def is_kept(port):
    with socket.socket() as stranger:
        try:
            stranger.bind(("127.0.0.1", port))
        except OSError as error:
            return error.errno == errno.EADDRINUSE
    return False


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux keeps a port for a child")
def test_nobody_else_gets_temporals_ports_before_it_starts(tmp_path):
    server = EmbeddedTemporal(State(tmp_path).prepare())
    assert [is_kept(port) for port in set(server.ports.values())] == [True] * 4
    supervisor = Supervisor([server.child()])
    try:
        until(lambda: supervisor.tend(starting=True) or server.ready(), "Temporal")
    finally:
        supervisor.stop()


def test_a_wanted_port_is_given_only_if_it_is_free():
    with listen("127.0.0.1", 0) as taken:
        port = taken.getsockname()[1]
        assert Reservation(port).port != port
    assert Reservation(port).port == port


@pytest.mark.parametrize(("refusal", "starts"), [(2, 1), (None, 4)])
def test_a_child_that_cannot_start_is_quoted(tmp_path, refusal, starts):
    log = tmp_path / "log"
    supervisor = Supervisor([Child("server", ["sh", "-c", "echo no room; exit 2"], log=log, refusal=refusal)])
    with pytest.raises(UsageError, match="the server could not start: no room; see "):
        until(lambda: supervisor.tend(starting=True), "it to give up")
    assert log.read_text().count("no room") == starts


@pytest.mark.parametrize(("prefix", "stops"), [([], "True"), (["nohup"], "False")])
def test_a_closed_terminal_stops_mayday_except_under_nohup(prefix, stops):
    program = "import signal, worker.launch.supervisor as s; print(signal.SIGHUP in s.stop_signals())"
    command = ["env", "--default-signal=HUP", *prefix, sys.executable, "-c", program]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip() == stops


def test_a_temporal_older_than_its_stored_file_is_refused(tmp_path):
    state = State(tmp_path / "state").prepare()
    (state.private("temporal") / "temporal.db").touch()
    (state.private("temporal") / "version").write_text("99.0")
    with pytest.raises(UsageError, match=r"holds Temporal 1\.\d+, but Temporal 99\.0 wrote"):
        EmbeddedTemporal(state)
