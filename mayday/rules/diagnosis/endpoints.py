"""The network addresses that a service's settings name, and whether an error is about one."""

import ipaddress
import re
from typing import NamedTuple

from mayday.rules.approval.cover_ups import active
from mayday.rules.value import Value

LONGEST_LINE = 2000


class Product(NamedTuple):
    name: str
    port: int
    words: tuple[str, ...]  # what its schemes, processes, clients and units are called


PRODUCTS = (
    Product("PostgreSQL", 5432, ("postgres", "postmaster", "psycopg", "pgsql", "pg_ctl", "asyncpg")),
    Product("PgBouncer", 6432, ("pgbouncer",)),
    Product("MySQL", 3306, ("mysql", "mariadb")),
    Product("Redis", 6379, ("redis", "valkey")),
    Product("Memcached", 11211, ("memcache",)),
    Product("MongoDB", 27017, ("mongo",)),
    Product("RabbitMQ", 5672, ("amqp", "rabbitmq")),
    Product("Elasticsearch", 9200, ("elasticsearch", "opensearch")),
    Product("the mail server", 25, ("smtp", "postfix", "exim")),
)
_HOST = r"(?P<host>[A-Za-z0-9][\w.-]{0,252}|\[[0-9a-fA-F:]{2,45}\])"
_URL = re.compile(rf"(?<![\w+])(?P<scheme>[a-z][\w+]{{1,30}})://(?:[^\s/@]{{0,256}}@)?{_HOST}(?::(?P<port>\d{{1,5}}))?")
_PAIR = re.compile(rf"(?<![\w.:/@\[-]){_HOST}:(?P<port>\d{{2,5}})(?![\w.:])")
_KEYED = re.compile(
    r"""(?i)(?<![\w.-])[\w.-]{0,40}?(?P<key>host(?:name)?|port)["']?\]?\s{0,20}(?:=>|[=:,\s])\s{0,20}["']?(?P<value>[\w.-]{1,253})"""
)
_LISTENS = re.compile(r"(?i)\s*(?:listen|bind)\b")


class Endpoint(Value):
    host: str  # of a Unix socket, its path
    port: int = 0
    scheme: str = ""

    @property
    def is_socket_file(self) -> bool:
        return self.host.startswith("/")

    @property
    def address(self) -> str:
        if self.is_socket_file:
            return self.host
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def is_local(self) -> bool:
        return self.is_socket_file or is_local(self.host)

    @property
    def key(self) -> tuple[str, int]:
        """The same for every spelling of this machine."""
        return "" if is_local(self.host) else self.host.lower(), self.port

    def is_named_in(self, text: str) -> bool:
        by_port = re.search(rf"(?:[\w\]]:|port[ =:\"']{{1,3}}|', |\.PGSQL\.){self.port}(?!\d)", text, re.IGNORECASE)
        return bool(by_port) if is_local(self.host) else self.host.lower() in text.lower()


def is_local(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.lower() == "localhost"
    return address.is_loopback or address.is_unspecified


def product_named(text: str) -> Product | None:
    lower = text.lower()
    return next((product for product in PRODUCTS if any(word in lower for word in product.words)), None)


def _default_port(scheme: str) -> int | None:
    product = product_named(scheme)
    return {"http": 80, "https": 443}.get(scheme) or (product.port if product else None)


def endpoints_in(text: str) -> list[Endpoint]:
    """From URLs, from `host:port`, and from a key for a port together with the nearest key for a host before it."""
    found: list[tuple[str, int | None, str]] = []
    host = "127.0.0.1"
    for line in active(line[:LONGEST_LINE] for line in text.splitlines()):
        if _LISTENS.match(line):
            continue
        for url in _URL.finditer(line):
            found.append(
                (url["host"], int(url["port"]) if url["port"] else _default_port(url["scheme"]), url["scheme"])
            )
        found += [
            (pair["host"], int(pair["port"]), "") for pair in _PAIR.finditer(line) if pair["host"].lower() != "port"
        ]
        for keyed in _KEYED.finditer(line):
            if keyed["key"].lower() != "port":
                host = keyed["value"]
            elif keyed["value"].isdecimal():
                found.append((host, int(keyed["value"][:6]), ""))
    usable = ((name.strip("[]"), port, scheme) for name, port, scheme in found if not name.isdecimal())
    endpoints = [
        Endpoint(host=name, port=port, scheme=scheme) for name, port, scheme in usable if port and port < 65536
    ]
    return list({endpoint.key: endpoint for endpoint in reversed(endpoints)}.values())[::-1]
