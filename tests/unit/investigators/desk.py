"""An investigator's desk over the tool server's real functions, with no broker and no Temporal."""

import asyncio
import re

from pydantic_core import to_jsonable_python

from mayday.config import load
from mayday.investigators import BUILT_IN
from mayday.rules.diagnosis.categories import classify
from mayday.rules.fixes.fix import Edit
from mayday.rules.investigation.hypothesis import Brief
from mayday.state import State
from mayday.tools.api.client import result_of
from mayday.tools.monitor import patrols
from mayday.tools.planning import drafts
from mayday.tools.resources.errors import Refused
from mayday.tools.server import bindings
from mayday.tools.site import Site
from tests.support.apps.shop import write_toml
from tests.unit.investigators.programs import CODE

TOOLS = {tool.__name__: tool for tool in bindings.READING}


class Desk:
    def __init__(self, site, allowed):
        self.site, self.allowed, self.calls = site, allowed, []

    async def call(self, tool, **arguments):
        assert tool.__name__ in self.allowed
        try:
            result = TOOLS[tool.__name__](self.site, **arguments)
        except Refused:
            return None
        self.calls.append(f"call-{len(self.calls)}")
        return result_of(tool, to_jsonable_python(result))

    async def draft(self, parts):
        return drafts.draft_fix(self.site, list(parts)).fix

    async def rebase(self, fix):
        return drafts.rebase_fix(self.site, fix).fix


def investigate(site, name="errors", **more):
    """Its hypotheses, likeliest first."""
    seen = patrols.survey(site)
    told = {"health": seen.health, "errors": seen.errors, "changed": seen.changed, "round": 1} | more
    brief = Brief(incident="it", service="it", category=classify(seen.health, seen.errors), **told)
    found = asyncio.run(BUILT_IN[name].investigate(brief, Desk(site, BUILT_IN[name].tools)))
    return sorted(found, key=lambda hypothesis: -hypothesis.confidence)


def edited(text, fix):
    lines = text.splitlines(keepends=True)
    for part in sorted((part for part in fix.parts if isinstance(part, Edit)), key=lambda part: -part.start):
        lines[part.start : part.end] = [part.text]
    return "".join(lines)


def refused(folder, files, error, **more):
    """A service that was never healthy, whose one check prints this error and fails."""
    root = folder / "service"
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    (folder / "said").write_text(error.replace("{root}", str(root)))
    check = {"name": "starts", "command": ["sh", "-c", "cat ../said; exit 1"], "timeout": "60s"}
    keys = {"name": "it", "root": str(root), "quiet": 0, "config": ["**/*"], "code": [f"**/*{end}" for end in CODE]}
    config = write_toml(folder / "mayday.toml", [keys | {"check": [check]} | more])
    return Site(load(config).service[0], State(folder / "state").prepare(), config)


def repairs_of(folder, name, text, error):
    """The file as each proposed fix would leave it."""
    return [edited(text, each.fix) for each in investigate(refused(folder, {name: text}, error))]


def alike(one, other):
    """The same but for the spaces between tokens."""
    token = re.compile(r""""[^"\n]*"|'[^'\n]*'|\w+|\S""")
    return token.findall(one) == token.findall(other)
