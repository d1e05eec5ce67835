"""File contents, stored once each under their digest."""

import hashlib
import secrets
import time
from collections.abc import Iterable
from pathlib import Path

from mayday.disk import sync, write_durably

YOUNG_SECONDS = 600  # a blob may be in use before anything on disk names it


def create_store(home: Path) -> None:
    (home / "blobs").mkdir(mode=0o700, exist_ok=True)
    if not (home / "key").exists():
        write_durably(home / "key", secrets.token_bytes(32), replace=False)


class Blobs:
    def __init__(self, home: Path, writable: bool) -> None:
        self._folder = home / "blobs"
        self._writable = writable
        self._unstored: dict[str, bytes] = {}  # in a read-only server, or while the disk is full
        if writable:
            create_store(home)
        self._key = (home / "key").read_bytes() if (home / "key").exists() else secrets.token_bytes(32)

    def digest(self, data: bytes) -> str:
        """Keyed, because digests travel, and a plain one would let a short secret be guessed."""
        return hashlib.blake2b(data, key=self._key, digest_size=12).hexdigest()

    def put(self, data: bytes) -> str:
        digest = self.digest(data)
        path = self._folder / digest
        try:
            if not path.exists() or path.stat().st_size != len(data):
                if not self._writable:
                    raise PermissionError
                write_durably(path, data, flush=False)
        except OSError:
            self._unstored[digest] = data
        return digest

    def get(self, digest: str) -> bytes:
        """Raises LookupError if it is gone or damaged."""
        if digest in self._unstored:
            return self._unstored[digest]
        try:
            data = (self._folder / digest).read_bytes() if digest.isalnum() else b""
        except FileNotFoundError:
            raise LookupError("that version is no longer stored") from None
        if self.digest(data) != digest:
            raise LookupError("the stored copy of that version is damaged")
        return data

    def make_durable(self, digests: Iterable[str]) -> None:
        for digest in digests:
            if digest in self._unstored:
                write_durably(self._folder / digest, self._unstored[digest])
                del self._unstored[digest]
            sync(self._folder / digest)
        sync(self._folder)

    def keep_only(self, wanted: set[str]) -> None:
        for path in self._folder.iterdir():
            if path.name not in wanted and path.stat().st_mtime < time.time() - YOUNG_SECONDS:
                path.unlink(missing_ok=True)
