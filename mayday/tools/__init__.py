"""The MCP tool server: the only code that touches a watched service."""
