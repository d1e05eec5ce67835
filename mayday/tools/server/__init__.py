"""The process of the tool server, the services that it holds, and other MCP servers."""
