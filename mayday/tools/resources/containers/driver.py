"""A Compose service has the path `image:SERVICE`, and holds the id of the image that its containers run."""

import contextlib
import os
import re
import shlex
from collections.abc import Iterator
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mayday.rules.deploys.deploy import Deploy
from mayday.rules.value import Value
from mayday.tools.resources.deploy_driver import DeployDriver
from mayday.tools.resources.driver import Context
from mayday.tools.resources.errors import Untouched
from mayday.tools.snapshots.entry import Entry, same
from mayday.tools.snapshots.history import Write
from mayday.tools.snapshots.tracker import Scan

if TYPE_CHECKING:
    from docker import APIClient

LABEL = "com.docker.compose."
COMPOSE_FILES = ("compose.yaml", "compose.yml", "docker-compose.yaml", "docker-compose.yml")
READ_PATIENCE, WRITE_PATIENCE = 5, 120
Listed = dict[str, Any]


class EnginePlace(Value):
    socket: str
    folders: tuple[str, ...]  # the root as it is named, and where it really lies


@contextlib.contextmanager
def _connected(place: EnginePlace, patience: int) -> Iterator["APIClient"]:
    from docker import APIClient  # only a service with containers pays for this import
    from docker.errors import DockerException

    try:
        with APIClient(f"unix://{place.socket}", version=_api_version(place.socket), timeout=patience) as client:
            yield client
    except DockerException as error:
        raise OSError(str(getattr(error, "explanation", None) or error)) from None


@lru_cache(maxsize=4)
def _api_version(socket: str) -> str:
    from docker import APIClient

    with APIClient(f"unix://{socket}", version="auto", timeout=READ_PATIENCE) as client:
        return str(client.api_version)


def _containers(client: "APIClient", place: EnginePlace) -> dict[str, list[Listed]]:
    """The containers of each Compose service that was started from the root, the oldest first."""
    found: dict[str, list[Listed]] = {}
    for folder in place.folders:
        listed = client.containers(all=True, filters={"label": f"{LABEL}project.working_dir={folder}"})
        for each in sorted(listed, key=lambda each: (each["Created"], each["Names"])):
            if each["Labels"].get(f"{LABEL}oneoff") != "True":
                found.setdefault(each["Labels"].get(f"{LABEL}service", ""), []).append(each)
    # Two projects from one folder, such as staging and production, cannot be told apart.
    return {
        name: containers
        for name, containers in found.items()
        if name and len({each["Labels"].get(f"{LABEL}project") for each in containers}) == 1
    }


class ComposeImages(DeployDriver):
    name, prefix, noun = "images", "image:", "the image of"
    needs_reload = False  # a new container is a restart, and a reload that pulls or builds would undo the rollback
    retries_revert = False  # each attempt may stop the container

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._entries: dict[str, Entry] = {}  # by container

    @cached_property
    def _place(self) -> EnginePlace | None:
        """Mayday asks the engine only about a service that shows signs of Compose, and only on this host."""
        service, address = self.context.service, os.environ.get("DOCKER_HOST") or "unix:///var/run/docker.sock"
        words = " ".join(word for command in service.commands for word in command)
        uses_compose = re.search(r"\b(docker|podman)\b", words) or any(
            os.path.isfile(service.root / name) for name in COMPOSE_FILES
        )
        folders = tuple(dict.fromkeys([str(service.root), os.path.realpath(service.root)]))
        is_local = address.startswith("unix://")
        return (
            EnginePlace(socket=address.removeprefix("unix://"), folders=folders) if uses_compose and is_local else None
        )

    @property
    def place(self) -> str:
        return self._place.model_dump_json() if self._place else ""

    def short(self, entry: Entry) -> str:
        return f"{self.extra(entry)} ({self.text(entry).removeprefix('sha256:')[:12]})"

    def _held(self, client: "APIClient", container: Listed) -> Entry:
        """The list of containers stops naming a tag once that tag has moved, so each container is inspected once."""
        if container["Id"] not in self._entries:
            inspected = client.inspect_container(container["Id"])
            image_id = "sha256:" + inspected["Image"].removeprefix("sha256:")
            self._entries = dict(list(self._entries.items())[-200:])
            self._entries[container["Id"]] = self.entry(image_id, inspected["Config"]["Image"])
        return self._entries[container["Id"]]

    def scan(self) -> Scan:
        if (place := self._place) is None:
            return Scan()
        try:
            Path(place.socket).stat()
            with _connected(place, READ_PATIENCE) as client:
                services = _containers(client, place)
                return Scan({self.prefix + name: self._held(client, each[0]) for name, each in services.items()})
        except OSError:
            newest = self.context.generations.newest_first[:1]
            known = tuple(path for old in newest for path in old.entries if path.startswith(self.prefix))
            return Scan(unread=known, problem=f"Mayday cannot ask {place.socket} for the images" if known else None)

    def deploy(self, path: str, old: Entry, new: Entry) -> Deploy:
        image_id, name = self.text(old), self.extra(old)
        retagged = name != self.extra(new)
        caution = f"the Compose file now names {self.extra(new)}, so the next `compose up` will bring that back"
        tagging = shlex.join(["docker", "tag", image_id.removeprefix("sha256:")[:12], name])
        return Deploy(
            kind="image",
            subject=self.key(path),
            old=self.short(old),
            new=self.short(new),
            complete=False,
            obstacle=self._obstacle(image_id),
            cautions=(caution,) if retagged else (),
            command=f"{tagging} && {shlex.join(['docker', 'compose', 'up', '-d', '--no-build', self.key(path)])}",
            retagged=retagged,
        )

    def _obstacle(self, image_id: str) -> str | None:
        if self._place is None:
            return "the service no longer uses Compose"
        try:
            with _connected(self._place, READ_PATIENCE) as client:
                client.inspect_image(image_id)
        except OSError as error:
            return f"the engine cannot find the old image, which may have been pruned ({error})"
        return None

    def swap(self, place: str, path: str, expected: Entry | None, new: Entry | None) -> Entry | None:
        from mayday.tools.resources.containers import recreating

        assert new
        where, began = EnginePlace.model_validate_json(place), False
        try:
            with _connected(where, WRITE_PATIENCE) as client:
                containers = _containers(client, where).get(self.key(path), [])
                held = self._held(client, containers[0]) if containers else None
                for each in containers if same(held, expected) else ():
                    began = True
                    recreating.recreate(client, each["Id"], self.extra(new), self.text(new))
                return held
        except OSError as error:
            raise (error if began else Untouched(str(error))) from None

    def take_back(self, write: Write, interrupted: bool) -> bool:
        """A write that was cut short may have left a parked container, and some of the replicas on each image."""
        from mayday.tools.resources.containers import recreating

        assert write.before
        where, key, kept = EnginePlace.model_validate_json(write.place), self.key(write.path), False
        with _connected(where, WRITE_PATIENCE) as client:
            for each in _containers(client, where).get(key, []):
                if each["Names"][0].endswith(recreating.PARKED):
                    recreating.unpark(client, each["Id"])
            for each in _containers(client, where).get(key, []):
                if same(held := self._held(client, each), write.after):
                    recreating.recreate(client, each["Id"], self.extra(write.before), self.text(write.before))
                else:
                    kept |= not same(held, write.before)
        return kept
