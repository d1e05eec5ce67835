"""What `mayday doctor` finds out about models and other MCP servers."""

import asyncio
from collections.abc import Iterator
from pathlib import Path

from mayday.config import Config
from mayday.models.chain import chains, key_warning
from mayday.onboarding.doctor.finding import Finding
from mayday.state import State
from mayday.tools.site import Site


def examine_models(settings: Config) -> Iterator[Finding]:
    if not chains(settings):
        yield Finding("ok", "model", "none is set, so the built-in investigators work alone")
        return
    from mayday.models.probe import probe  # slow to import

    warnings = (key_warning(endpoints[0]) for endpoints in chains(settings).values())
    for text, remedy in dict.fromkeys(filter(None, warnings)):
        yield Finding("warn", "model key", text, remedy)
    for each in asyncio.run(probe(settings)):
        yield Finding("ok" if each.ok else "fail", f"model {each.title}", each.detail, each.remedy)


def examine_servers(settings: Config, config: Path, state: State) -> Iterator[Finding]:
    """Connects to each `[[mcp]]` server and lists its tools. No tool is called."""
    for server in settings.mcp:
        from mayday.tools.server.other_servers import offered  # slow to import

        subject, service = f"mcp {server.name}", next((s for s in settings.service if server.serves(s.name)), None)
        if service is None:
            yield Finding("warn", subject, "it serves no service", "name one in its `services`, or remove that key")
            continue
        found = asyncio.run(offered(Site(service, state, config, writable=False), server))
        if found.problems:
            yield Finding("fail", subject, "; ".join(found.problems), "correct its [[mcp]] table, or start the server")
        else:
            yield Finding("ok", subject, f"it offers {', '.join(server.tools)}")
