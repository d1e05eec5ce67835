"""Services for the kill test that the host breaks. The remedy of one can be undone, and that of the other cannot."""

import contextlib
import os
import time

from tests.scenarios.crashes.troubles import mount
from tests.scenarios.host.notes import DEAD
from tests.support.apps.deploys import contents, write


class Hosted:
    """It has no process. Its check is a script."""

    def __init__(self, root):
        self.name, self.root = root.name, root
        write(root, {"uploads/photo.jpg": "A person's photo\n", "logs/app.log": "", "serve.sh": self.script})

    def settings(self, policy):
        return {
            "name": self.name,
            "root": str(self.root),
            "interval": "1s",
            "settle": "100ms",
            "quiet": "50ms",
            "code": ["serve.sh"],
            "logs": ["logs/app.log"],
            "check": [{"name": "serve", "command": ["sh", "serve.sh"], "timeout": 60}],
            "policy": policy | {"host": "auto"},
        }


class Flagged(Hosted):
    script = 'if [ -e .maintenance ]; then echo "ERROR .maintenance is set"; exit 1; fi\n'

    def break_it(self):
        self.wanted = self.state()
        write(self.root, {".maintenance": f"{DEAD}\n"})

    def state(self):
        return contents(self.root)


class Filled(Hosted):
    script = "dd if=/dev/zero of=order bs=64k count=2; saved=$?; rm -f order; exit $saved\n"

    def __init__(self, root):
        super().__init__(mount(root, "4m"))
        write(root, {"logs/app.log.1": "The newest rotation stays.\n"})
        self.rotations = 1

    def break_it(self):
        self.wanted = self.state()
        with contextlib.suppress(OSError):
            while True:
                self.rotations += 1
                (old := self.root / f"logs/app.log.{self.rotations}").write_text("An old line.\n" * 5000)
                os.utime(old, (time.time() - 86400 - self.rotations,) * 2)

    def state(self):
        """What no clean-up may touch."""
        return [(self.root / path).read_text() for path in ("uploads/photo.jpg", "logs/app.log.1", "serve.sh")]
