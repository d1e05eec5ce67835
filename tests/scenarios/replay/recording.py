"""What the scripts that record fixtures share: a Temporal server of their own, and no trace of this machine."""

import contextlib
import os
import re
import socket
import sys
import tempfile
from pathlib import Path

from google.protobuf.message import Message

from mayday.state import State
from tests.support import PROJECT
from tests.support.api import TOKEN
from tests.support.waiting import until
from worker.launch.embedded import EmbeddedTemporal
from worker.launch.supervisor import Supervisor

PLACE = "/srv"  # stands for the folder in which a fixture was recorded
_LOCAL = re.compile(rb"/(?:tmp|home|root|Users|var/folders|usr/lib)/|site-packages|\d+@(?!host\b)[a-z]")


@contextlib.contextmanager
def studio():
    """Gives an empty folder. The vault learns every secret of the environment, so that is emptied first."""
    for name in set(os.environ) - {"PATH", "HOME", "XDG_CACHE_HOME"}:
        del os.environ[name]
    socket.gethostname = lambda: "host"  # it names identities and task queues
    with tempfile.TemporaryDirectory() as made:
        folder = Path(made).resolve()
        server = EmbeddedTemporal(State(folder / "temporal").prepare())
        supervisor = Supervisor([server.child()])
        try:
            until(lambda: supervisor.tend() or server.ready(), "Temporal")
            os.environ.update(TEMPORAL_ADDRESS=f"127.0.0.1:{server.ports['grpc']}", MAYDAY_TOKEN=TOKEN)
            yield folder
        finally:
            supervisor.stop()


def traces(data):
    """What in these bytes looks like a path or an identity of a real machine."""
    return [data[max(0, found.start() - 30) : found.end() + 60] for found in _LOCAL.finditer(data)]


def cleaned(data, folder):
    for path, stand_in in ((folder, PLACE), (sys.prefix, "/opt/python"), (PROJECT, "/opt/mayday")):
        data = data.replace(os.fsencode(path), stand_in.encode())
    assert not traces(data), traces(data)
    return data


def clean_message(message, folder):
    """In place, down to its payloads and stack traces."""
    for field, value in message.ListFields():
        if field.name == "stack_trace":
            message.ClearField(field.name)
        elif isinstance(value, bytes):
            setattr(message, field.name, cleaned(value, folder))
        elif isinstance(value, str):
            setattr(message, field.name, cleaned(value.encode(), folder).decode())
        elif field.message_type:
            held = [value] if isinstance(value, Message) else value.values() if hasattr(value, "values") else value
            for inner in held:
                if isinstance(inner, Message):
                    clean_message(inner, folder)
    return message
