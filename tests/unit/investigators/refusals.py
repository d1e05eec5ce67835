"""What the real programs said of each slipped sample, recorded so that the tests need none of them.

To record again, with the programs on PATH and no network, as some would look up a misspelled word as a host:

    unshare --net python -m tests.unit.investigators.refusals [SAMPLE]...
"""

import json
import lzma
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from tests.unit.investigators import slips
from tests.unit.investigators.programs import COMMANDS, refusal, sample

RECORD = Path(__file__).with_name("refusals.json.xz")


class Refusal(NamedTuple):
    name: str
    family: str  # "marks" or "spellings"
    kind: str
    text: str
    error: str


def recorded():
    return [Refusal(*row) for row in json.loads(lzma.decompress(RECORD.read_bytes()))]


def _refusals(name):
    """A slip that the program takes is no fault, and is left out."""
    with tempfile.TemporaryDirectory() as root:
        assert not (error := refusal(name, sample(name), Path(root))), error
        for family in (slips.marks, slips.spellings):
            for text, kind in {text: kind for kind, text in family(sample(name))}.items():
                if error := refusal(name, text, Path(root)):
                    error = error.replace(root, "{root}").replace(sys.prefix, "/opt/venv")
                    yield Refusal(name, family.__name__, kind, text, error)


if __name__ == "__main__":
    names = sys.argv[1:] or list(COMMANDS)
    kept = [each for each in recorded() if each.name not in names] if sys.argv[1:] else []
    RECORD.write_bytes(lzma.compress(json.dumps(kept + [each for name in names for each in _refusals(name)]).encode()))
