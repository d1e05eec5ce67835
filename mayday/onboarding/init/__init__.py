"""`mayday init`: reads a folder and the running service, and writes the first mayday.toml."""
