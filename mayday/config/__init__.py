"""mayday.toml."""

from mayday.config.check import Check
from mayday.config.load import ConfigError, LiveConfig, load
from mayday.config.schema import Config
from mayday.config.service import Action, Service

__all__ = ["Action", "Check", "Config", "ConfigError", "LiveConfig", "Service", "load"]
