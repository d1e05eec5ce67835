"""The MCP tool server, through which an incident reads and changes a watched service."""
