"""The deterministic story of a service and its incidents."""
