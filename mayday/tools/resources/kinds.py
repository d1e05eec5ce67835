"""The kinds of resource that Mayday knows, and one service's driver for each."""

from mayday.rules.fixes.fix import Draft, Fix
from mayday.tools.resources.containers.driver import ComposeImages
from mayday.tools.resources.deploy_driver import DeployDriver
from mayday.tools.resources.driver import Context, Driver
from mayday.tools.resources.errors import Refused
from mayday.tools.resources.files.driver import Files
from mayday.tools.resources.git.driver import GitWorkTree
from mayday.tools.resources.releases.driver import ReleaseLinks
from mayday.tools.resources.rows.driver import SettingsRows
from mayday.tools.snapshots.history import Write
from mayday.tools.snapshots.tracker import Scan

# A path that has none of these drivers' prefixes names a file.
PREFIXED: list[type[Driver]] = [SettingsRows, ReleaseLinks, GitWorkTree, ComposeImages]


def label(path: str) -> str:
    """What people call the resource at a path."""
    return next((kind.label(path) for kind in PREFIXED if path.startswith(kind.prefix)), "") or path


class Resources:
    def __init__(self, context: Context) -> None:
        self.files = Files(context)
        self._prefixed = [kind(context) for kind in PREFIXED]
        self._prefixes = tuple(driver.prefix for driver in self._prefixed)
        self.rows = next(driver for driver in self._prefixed if isinstance(driver, SettingsRows))
        self.deploys = [driver for driver in self._prefixed if isinstance(driver, DeployDriver)]
        self.drivers = [*self._prefixed, self.files]

    def driver(self, path: str) -> Driver:
        return self.files if self.is_file(path) else next(d for d in self._prefixed if path.startswith(d.prefix))

    def is_file(self, path: str) -> bool:
        return not path.startswith(self._prefixes)

    def driver_of(self, write: Write) -> Driver:
        """Returns the driver that made the write. Raises LookupError if this version of Mayday lacks that driver."""
        driver = self.driver(write.path)
        if write.driver not in ("", driver.name):
            raise LookupError(f"this Mayday knows no resource of the kind `{write.driver}`")
        return driver

    def scan(self) -> dict[str, Scan]:
        """Each driver's scan, by its prefix. A file that is named like another kind of resource is not watched."""
        files = self.files.scan()
        for path in [path for path in files.found if not self.is_file(path)]:
            del files.found[path]
        return {"": files} | {driver.prefix: driver.scan() for driver in self._prefixed}

    def drafted_path(self, draft: Draft) -> str:
        for driver in self.drivers:
            if path := driver.drafted_path(draft):
                return path
        raise Refused("a part names exactly one of path, row and action")

    def need_reload(self, fix: Fix) -> bool:
        """A fix with no parts is the reload alone."""
        return not fix.parts or any(self.driver(part.path).needs_reload for part in fix.changes)
