"""The files under config/, which are read once, at start."""

import json
from configparser import ConfigParser
from dataclasses import dataclass
from pathlib import Path

SECRETS = Path("config/secrets.env")
TAX = Path("config/tax.json")


class ConfigError(Exception):
    pass


@dataclass(frozen=True)
class Config:
    title: str
    database: str
    pool_size: int
    pool_reserved: int
    pool_timeout: float
    billing_url: str
    billing_timeout: float
    session_hours: int
    routes: dict[str, str]
    secrets: dict[str, str]
    tax: dict[str, float]


def _ini(path: str) -> ConfigParser:
    parser = ConfigParser(interpolation=None)
    parser.read_string(Path(path).read_text(), path)
    return parser


def _secrets() -> dict[str, str]:
    if SECRETS.stat().st_mode & 0o077:
        raise ConfigError(f"permissions {SECRETS.stat().st_mode & 0o777:o} of {SECRETS} are too open")
    lines = [line for line in SECRETS.read_text().splitlines() if "=" in line and not line.startswith("#")]
    return {name.strip(): value.strip() for name, _, value in (line.partition("=") for line in lines)}


def _tax() -> dict[str, float]:
    try:
        return dict(json.loads(TAX.read_text()))
    except json.JSONDecodeError as error:
        raise ConfigError(f"{TAX}, line {error.lineno}: {error.msg}") from None


def load() -> Config:
    ini = _ini("config/app.ini")
    return Config(
        title=ini.get("site", "title"),
        database=ini.get("database", "path"),
        pool_size=ini.getint("database", "pool_size"),
        pool_reserved=ini.getint("database", "pool_reserved"),
        pool_timeout=ini.getfloat("database", "pool_timeout"),
        billing_url=ini.get("billing", "url"),
        billing_timeout=ini.getfloat("billing", "timeout"),
        session_hours=ini.getint("site", "session_hours"),
        routes=dict(_ini("config/routes.ini").items("routes")),
        secrets=_secrets(),
        tax=_tax(),
    )
