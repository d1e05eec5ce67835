"""Packs a whole state folder after one real incident: `python -m tests.scenarios.upgrade.record_state`.

It replaces the fixture of the current format, so never run it for a format that has been released.
"""

import contextlib
import io
import json
import sqlite3
import tarfile
from pathlib import Path

from sqlmodel import col, select
from temporalio.api.history.v1 import History

from mayday.state import FORMAT
from mayday.store.incident import archive, incidents
from mayday.store.tables import Document
from tests.scenarios.replay.recording import clean_message, cleaned, studio
from tests.support.apps.shop import SECRET, Shop, write_toml
from tests.support.rig import Rig
from tests.support.waiting import until

STATES = Path(__file__).with_name("states")
LOADED = f"grep -q {SECRET[:6]} run/loaded && grep -q 'backend = good' run/loaded"


def heal(folder):
    """The fix restores a secret, so that the vault has something to hold."""
    with contextlib.closing(Shop(folder / "shop")) as shop:
        settings = shop.settings(root="shop", check=[{"name": "loaded", "command": ["sh", "-c", LOADED]}])
        with contextlib.closing(Rig(write_toml(folder / "mayday.toml", [settings]), folder / "state")) as mayday:
            mayday.await_patrol()
            shop.edit("conf/app.conf", SECRET, "mistyped-Password-1")
            shop.reload()
            if mayday.await_status("awaiting_approval", "resolved")["approval"]:
                mayday.decide(mayday.await_approval())
            incident = mayday.await_status("resolved")["id"]
            until(lambda: incidents.get(mayday.store, incident).archived, "the archive")
            with mayday.store.read() as session:
                names = session.exec(select(Document.name).where(col(Document.name).startswith("history/"))).all()
            for name in (name.removeprefix("history/") for name in names):
                history = clean_message(History.FromString(archive.read(mayday.store, incident, name)), folder)
                archive.keep(mayday.store, incident, name, history.SerializeToString())


def rebuilt(path, folder):
    """The same database with no log beside it, and no old text in its free pages."""
    with contextlib.closing(sqlite3.connect(path)) as old, contextlib.closing(sqlite3.connect(":memory:")) as new:
        new.executescript(cleaned("\n".join(old.iterdump()).encode(), folder).decode())
        return new.serialize()


def with_owner(value, owner):
    """Gives every file's entry in a journal or a generation this owner."""
    if isinstance(value, dict):
        return {key: with_owner(item, owner) for key, item in value.items()}
    if not isinstance(value, list):
        return value
    if len(value) > 3 and isinstance(value[1], int) and isinstance(value[2], list) and value[3] != "row":
        return [*value[:2], owner, *value[3:]]
    return [with_owner(item, owner) for item in value]


def pack(folder, target):
    paths = [folder / "mayday.toml", *(folder / "shop").rglob("*"), *(folder / "state").rglob("*")]
    with tarfile.open(target, "w:xz") as packed:
        for path in sorted(paths):
            name = str(path.relative_to(folder))
            if not path.is_file() or name.startswith("state/run/") or name.endswith(("-wal", "-shm")):
                continue
            if path.name == "listeners.json":  # it lists the recording machine's own processes
                continue
            data = rebuilt(path, folder) if path.name == "mayday.db" else cleaned(path.read_bytes(), folder)
            if path.suffix == ".json":
                data = json.dumps(with_owner(json.loads(data), [1000, 1000])).encode()
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(data), path.stat().st_mode & 0o777
            packed.addfile(member, io.BytesIO(data))


if __name__ == "__main__":
    STATES.mkdir(exist_ok=True)
    with studio() as place:
        heal(place)
        pack(place, fixture := STATES / f"format-{FORMAT}.tar.xz")
    print(f"wrote {fixture.name}, {fixture.stat().st_size // 1000} kB")
