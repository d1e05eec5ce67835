"""For each driver, how a person sets one of its resources by hand, and reads it. A new driver gets an entry here."""

import contextlib
import json
import os
import sqlite3
from hashlib import sha256

import docker

from mayday.config import load
from mayday.rules.fixes.fix import Draft
from mayday.state import State
from mayday.tools.planning.drafts import draft_fix
from mayday.tools.site import Site
from tests.support.apps.deploys import Origin, git, point, write
from tests.support.apps.shop import write_toml
from tests.support.servers.engine import load_image
from tests.support.tools import undoing_everything


class Kind:
    keys = "ab"  # the resources that a test changes
    area = "config"
    shows_values = True  # its diff holds the lines `bad` and `good`
    seen_without_holder = []  # noqa: RUF012

    def undoing(self, site):
        return undoing_everything(site)

    def __init__(self, folder, root="service"):
        self.folder, self.root = folder, folder / root
        self.root.mkdir(exist_ok=True)

    def open(self):
        """The service as a tool server that has just started sees it. It fails while the file `broken` exists."""
        check = {"name": "whole", "command": ["test", "!", "-e", str(self.folder / "broken")], "timeout": "60s"}
        keys = {"name": "it", "root": str(self.root), "quiet": 0, "settle": 0, "check": [check]} | self.settings
        config = write_toml(self.folder / "mayday.toml", [keys])
        return Site(load(config).service[0], State(self.folder / "state").prepare(), config)


class FileKind(Kind):
    settings = {"config": ["conf/*"]}  # noqa: RUF012
    holder = "conf"  # what must be readable for the driver to see its resources

    def set(self, key, value):
        (self.root / "conf").mkdir(exist_ok=True)
        (self.root / "conf" / key).write_text(f"{value}\n")

    def get(self, key):
        return (self.root / "conf" / key).read_text().removesuffix("\n")


class RowKind(Kind):
    settings = {"database": {"url": "sqlite:///it.db", "settings": {"table": "settings"}}}  # noqa: RUF012
    holder = "it.db"

    def _sql(self, statement, *values):
        with contextlib.closing(sqlite3.connect(self.root / "it.db")) as database, database:
            database.execute("create table if not exists settings (name text primary key, value text)")
            return database.execute(statement, values).fetchone()

    def set(self, key, value):
        self._sql("replace into settings values (?, ?)", key, value)

    def get(self, key):
        return self._sql("select value from settings where name = ?", key)[0]


class DialKind(Kind):
    settings = {}  # noqa: RUF012
    holder = "panel.json"

    def _panel(self):
        return json.loads((self.root / self.holder).read_text()) if (self.root / self.holder).exists() else {}

    def set(self, key, value):
        (self.root / self.holder).write_text(json.dumps(self._panel() | {key: value}))

    def get(self, key):
        return self._panel()[key]


class DeployKind(Kind):
    def undoing(self, site):
        now, healthy = site.tracker.look()[0], site.generations.newest_first[0].entries
        moved = [path for path in sorted(healthy) if not site.resources.is_file(path) and healthy[path] != now[path]]
        return draft_fix(site, [Draft(path=path, new=healthy[path].digest[:12]) for path in moved]).fix


class ReleaseKind(DeployKind):
    settings = {"config": ["links/a/*", "links/b/*"]}  # noqa: RUF012
    holder = "links"

    def set(self, key, value):
        name = f"{key}/releases/{sha256(value.encode()).hexdigest()[:8]}"
        release = write(self.folder / f"{self.root.name}-store" / name, {"value": f"{value}\n"})
        (self.root / "links").mkdir(exist_ok=True)
        point(self.root / "links" / key, release)

    def get(self, key):
        return (self.root / "links" / key / "value").read_text().removesuffix("\n")


class GitKind(DeployKind):
    settings = {"config": ["conf/*"]}  # noqa: RUF012
    holder, keys = ".git", "a"
    seen_without_holder = ["conf/a"]  # noqa: RUF012 (without the repository, the pull is a plain edit)

    def set(self, key, value):
        origin = Origin(self.folder / f"{self.root.name}-origin")
        origin.commit("Change the value", {f"conf/{key}": f"{value}\n"})
        if (self.root / ".git").exists():
            git(self.root, "pull", "-q", "--ff-only")
        else:
            origin.clone(self.root)

    def get(self, key):
        assert git(self.root, "--no-optional-locks", "status", "--porcelain", "--untracked-files=no") == ""
        return (self.root / "conf" / key).read_text().removesuffix("\n")


class ImageKind(DeployKind):
    settings = {"policy": {"code": "auto", "rollback": "auto"}}  # noqa: RUF012
    area, shows_values = "code", False

    def __init__(self, folder, root="service"):
        super().__init__(folder, root)
        self.client = docker.APIClient(os.environ["DOCKER_HOST"], version="auto")
        self.project = sha256(bytes(self.root)).hexdigest()[:8]
        self.holder = os.environ["DOCKER_HOST"].removeprefix("unix://")

    def open(self):
        (self.root / "compose.yaml").touch()
        return super().open()

    def set(self, key, value):
        name = f"{self.project}-{key}"
        load_image(self.client, f"localhost/{name}:latest", VALUE=value, NAME=name)
        with contextlib.suppress(docker.errors.NotFound):
            self.client.remove_container(name, force=True)
        labels = {"project": self.project, "service": key, "project.working_dir": str(self.root)}
        self.client.create_container(
            f"localhost/{name}:latest",
            name=name,
            labels={f"com.docker.compose.{label}": text for label, text in labels.items()},
            host_config=self.client.create_host_config(network_mode="host"),
        )

    def get(self, key):
        [container] = self.client.containers(all=True, filters={"name": f"{self.project}-{key}"})
        variables = self.client.inspect_container(container["Id"])["Config"]["Env"]
        return dict(each.split("=", 1) for each in variables)["VALUE"]


KINDS = {
    "releases": ReleaseKind,
    "git": GitKind,
    "images": ImageKind,
    "files": FileKind,
    "rows": RowKind,
    "dials": DialKind,
}
