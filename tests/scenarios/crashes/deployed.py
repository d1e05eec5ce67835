"""Services for the kill test that break by a deploy. Each must be rolled back, and its fix sent for review once."""

from tests.support.apps.deploys import Origin, contents, git, point, write


class Deployed:
    """It has no process. Its check reads the file `edition`, which each bad deploy spoils."""

    def __init__(self, folder, forge):
        folder.mkdir()
        self.name, self.root, self.forge = folder.name, folder / "live", forge
        self.origin, self.deploys = Origin(folder / "origin"), 0
        self.origin.commit("Begin", {"edition": "good\n"})
        self.deploy()

    def settings(self, policy):
        return {
            "name": self.name,
            "root": str(self.root),
            "interval": "1s",
            "settle": "100ms",
            "quiet": "300ms",
            "code": [self.edition],
            "reload": ["sleep", "0.15"],  # slow enough for a kill to land inside
            "check": [{"name": "edition", "command": ["grep", "-qx", "good", self.edition], "timeout": 60}],
            "policy": policy | {"code": "auto", "rollback": "auto"},
            "git": {"remote": str(self.origin.folder), "forge": "github", "api": self.forge.api}
            | {"repository": "dev/notes"},
        }

    def break_by_a_deploy(self):
        """It brings many files, so that a kill can land between two of them."""
        self.deploys += 1
        pages = {f"pages/{number}": f"{self.deploys}\n" for number in range(20)}
        self.origin.commit("Spoil the edition", pages | {"edition": f"bad {self.deploys}\n"})
        self.wanted = self.deploy()

    def is_delivered_once(self, incident):
        branch = f"mayday/{incident['id']}"
        if [each["source"] for each in self.forge.opened].count(branch) != 1:
            return False
        is_one_commit = git(self.origin.folder, "rev-list", "--count", f"main..{branch}") == "1"
        return is_one_commit and git(self.origin.folder, "show", f"{branch}:edition") == "good"


class InWorkTree(Deployed):
    edition = "edition"

    def deploy(self):
        """Returns the state that a rollback must leave."""
        if not self.root.exists():
            return write(self.origin.clone(self.root), {"untracked": "A person's note\n"})
        before = self.state()
        git(self.root, "pull", "-q", "--ff-only")
        return before

    def state(self):
        status = git(self.root, "--no-optional-locks", "status", "--porcelain=2", "--branch", "--no-ahead-behind")
        return [line for line in status.splitlines() if "branch.ab" not in line], contents(self.root)


class InReleases(Deployed):
    edition = "current/edition"

    def deploy(self):
        """Returns the state that a rollback must leave."""
        revision = {"REVISION": git(self.origin.folder, "rev-parse", "HEAD")}
        write(self.root / f"releases/{self.deploys}", contents(self.origin.folder) | revision)
        before = self.state() if self.deploys else None
        point(self.root / "current", f"releases/{self.deploys}")
        return before

    def state(self):
        return (self.root / "current").readlink(), sorted(self.root.iterdir()), contents(self.root / "releases")
