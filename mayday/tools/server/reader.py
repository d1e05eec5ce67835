"""`mayday mcp --read-only`: the reading tools for an editor or assistant, served by the MCP SDK."""

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from mayday.tools.server.bindings import READING
from mayday.tools.server.record_tools import add_record_tools
from mayday.tools.server.serving import exposed
from mayday.tools.server.sites import Sites


def build(sites: Sites) -> MCPServer:
    server = MCPServer("mayday", log_level=None)  # with a level, the SDK loads `rich` wherever that is installed
    for tool in READING:
        server.add_tool(exposed(tool, sites, ToolError), annotations=ToolAnnotations(read_only_hint=True))
    add_record_tools(server, sites.config, sites.state)
    return server
