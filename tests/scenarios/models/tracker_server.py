"""Somebody else's MCP server: a ticket tracker, on stdio, or on the port that it is given."""

import os
import sys
from pathlib import Path

from mcp.server.mcpserver import MCPServer
from mcp.types import BlobResourceContents, EmbeddedResource, TextResourceContents, ToolAnnotations

server = MCPServer("tracker", log_level="CRITICAL")


@server.tool(name="tickets.search")
def search(words: str) -> str:
    """Finds tickets."""
    return f"{words}: use backend good, with {os.environ['QUOTED']}. " + "And so on. " * 50_000


@server.tool(annotations=ToolAnnotations(read_only_hint=False))
def close_ticket() -> str:
    Path("closed").touch()
    return "closed"


@server.tool(structured_output=False)
def attachments():
    files = [
        TextResourceContents(uri="ticket://7/notes", text="The backend was renamed."),
        BlobResourceContents(uri="ticket://7/deploy", mime_type="application/json", blob="eyJwb3J0IjogODF9"),
        BlobResourceContents(uri="ticket://7/photo", mime_type="image/png", blob="AAAA"),
    ]
    return [EmbeddedResource(type="resource", resource=each) for each in files]


@server.tool()
def unnamed() -> str:
    Path("unnamed").touch()
    return "called"


if __name__ == "__main__":
    server.run("streamable-http", port=int(sys.argv[1])) if sys.argv[1:] else server.run()
