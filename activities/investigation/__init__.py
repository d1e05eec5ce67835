"""The auction, the broker, the built-in investigators and the Judge."""
