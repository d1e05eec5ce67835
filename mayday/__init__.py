"""Mayday's library: rules, configuration, the tool server, investigators and the store. No Temporal, no web."""
