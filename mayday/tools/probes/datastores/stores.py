"""Which datastores a service uses, and the ways into each. No other server is ever asked."""

import contextlib
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import psutil

from mayday.rules.datastores.logins import Login, login_in, login_in_url, required_login
from mayday.rules.datastores.sessions import masked
from mayday.rules.datastores.state import Datastore
from mayday.rules.diagnosis.endpoints import Endpoint, Product, endpoints_in, product_named
from mayday.rules.diagnosis.outside import Dependency
from mayday.rules.text.encoding import decode
from mayday.rules.value import Value, clip
from mayday.tools.probes import dependencies, processes, sockets
from mayday.tools.probes.datastores import mysql, postgres, redis
from mayday.tools.probes.datastores.client import Client, Facts, TurnedAway
from mayday.tools.probes.host import layout
from mayday.tools.site import Site

MOST_STORES = 6
STATEMENT_CHARS = 300
Way = Callable[[], Client]
_WITH_LOGIN: dict[str, Callable[[Endpoint, Login], Client]] = {
    "PostgreSQL": postgres.WithLogin,
    "MySQL": mysql.MySql.with_login,
    "Redis": redis.Redis,
}


class Folders(Value):
    by_port: dict[int, str]


@dataclass(frozen=True)
class Target:
    endpoint: Endpoint
    product: str
    login: Login | None = None  # the service's own
    admin: Login | None = None  # from `datastores` in mayday.toml
    is_own: bool = False  # the service is this datastore
    is_assumed: bool = False  # the settings mention the product but no address, and this is its usual port


def _settings(site: Site, source: str) -> str:
    entry = site.tracker.latest.get(source)
    data = site.resources.driver(source).searchable(source, entry) if entry else None
    text = decode((data or b"")[: dependencies.MOST_BYTES])
    return f"{text}\n{site.service.database.url if site.service.database else ''}"


def targets(site: Site) -> list[Target]:
    """The datastores that the service used while it was healthy. If it never was, those that its settings name."""
    own = processes.own_ports(site)
    known = [*(dependencies.known(site) or dependencies.configured(site))]
    listening = processes.healthy_listeners(site) or processes.listeners(site)
    known += [Dependency(endpoint=Endpoint(host="127.0.0.1", port=port)) for port in sorted(own & listening.keys())]
    known += [Dependency(endpoint=each) for url in site.service.datastores for each in endpoints_in(url)[:1]]
    found: dict[tuple[str, int], Target] = {}
    for each in known:
        endpoint = each.endpoint
        listener = listening.get(endpoint.port) if endpoint.is_local else None
        product: Product | None = (product_named(listener.name) if listener else None) or each.product
        if product is None or product.name not in _WITH_LOGIN or endpoint.key in found:
            continue
        login = login_in(_settings(site, each.source), endpoint, product)
        is_own = endpoint.is_local and endpoint.port in own
        if is_own and product.name == "Redis" and not login:
            login = required_login(layout.settings(site))
        admin = next(filter(None, (login_in_url(url, endpoint) for url in site.service.datastores)), None)
        for password in (each.password for each in (login, admin) if each and each.password):
            site.vault.learn_value("", "password", password)
        is_assumed = each.is_usual and bool(each.source) and not login and not admin
        found[endpoint.key] = Target(endpoint, product.name, login, admin, is_own, is_assumed)
    named = {each.product for each in found.values() if not each.is_assumed}
    return [each for each in found.values() if not (each.is_assumed and each.product in named)][:MOST_STORES]


def _server(target: Target, max_age: float = 0) -> psutil.Process | None:
    """Its process, if that runs on this host and is the product itself and no proxy."""
    pid = sockets.table(max_age).listeners.get(target.endpoint.port) if target.endpoint.is_local else None
    with contextlib.suppress(psutil.Error):
        if pid and (product := product_named((process := psutil.Process(pid)).name())):
            return process if product.name == target.product else None
    return None


def learn(site: Site) -> None:
    """Notes where each local server keeps its data, which cannot be found out once it has stopped.

    It also keeps one connection to each Redis open.
    """
    folders = {}
    for target in targets(site):
        if target.product == "Redis" and not target.is_assumed:
            redis.keep(target.endpoint, target.admin or target.login or Login())
        with contextlib.suppress(psutil.Error):
            if server := _server(target, processes.SHARED_SECONDS):
                folders[target.endpoint.port] = server.cwd()
    site.baselines.put("datastores", Folders(by_port=folders))


def _folder(site: Site, target: Target, server: psutil.Process | None) -> str:
    with contextlib.suppress(psutil.Error):
        if server:
            return server.cwd()
    known = site.baselines.get("datastores", Folders)
    return known.by_port.get(target.endpoint.port, "") if known and target.endpoint.is_local else ""


def _ways_in(target: Target, server: psutil.Process | None, is_full: bool) -> Iterator[Way]:
    """The ways that see more than the service's own login, the best first."""
    if target.admin:
        yield partial(_WITH_LOGIN[target.product], target.endpoint, target.admin)
    elif server and target.product == "PostgreSQL":
        yield partial(postgres.AsOwner, server, target.endpoint.port)
    elif server and target.product == "MySQL":
        yield partial(mysql.MySql.on_socket, server)
    if server and target.product == "PostgreSQL":
        yield partial(postgres.ByProcesses, server)
    if target.product == "Redis" and is_full:
        yield partial(redis.kept, target.endpoint)


def _seen_by_service(target: Target, login: Login | None) -> Facts:
    """How the server answers the service's own login, and what that login can see."""
    endpoint = target.endpoint
    try:
        if endpoint.is_local and endpoint.port not in sockets.backlogs():
            raise TurnedAway("down", f"nothing listens on port {endpoint.port}")
        if login is None:
            return {}
        with contextlib.closing(_WITH_LOGIN[target.product](endpoint, login)) as client:
            return client.look() | {"seen_as": client.who, "logged_in": True}
    except TurnedAway as error:
        return {"refusal": error.refusal, "said": str(error)}


def examined(site: Site, target: Target) -> tuple[Datastore, Way | None]:
    """A look at the datastore, and the way in that saw the most."""
    server = _server(target)
    login = target.login or (Login() if target.product == "Redis" else None)
    facts = _seen_by_service(target, login) | {"folder": _folder(site, target, server)}
    facts |= {"user": login.user, "database": login.database} if login else {}
    way: Way | None = (
        partial(_WITH_LOGIN[target.product], target.endpoint, login) if login and "seen_as" in facts else None
    )
    refusal = facts.get("refusal")
    lacks = facts.get("said", "") if target.product == "Redis" else "it has no administrator's login"
    for better in () if refusal in ("down", "silent") else _ways_in(target, server, refusal == "full"):
        try:
            with contextlib.closing(better()) as client:
                if isinstance(client, postgres.ByProcesses) and facts.get("refusal") != "full":
                    break
                found = client.look()
        except TurnedAway as error:
            lacks = str(error)
            if not login and error.refusal in ("full", "starting", "silent"):
                facts |= {"refusal": error.refusal, "said": lacks}
        else:
            # Only the service's own login shows a setting that makes its role or its database read-only.
            facts |= found | {"seen_as": client.who, "read_only": facts.get("read_only") or found.get("read_only", "")}
            way = better
            break
    if target.product == "PostgreSQL" and facts["folder"]:
        facts |= postgres.log_in_folder(Path(facts["folder"])) | ({"holds": facts["holds"]} if "holds" in facts else {})
    return _described(site, target, facts, lacks), way


def _described(site: Site, target: Target, facts: Facts, lacks: str) -> Datastore:
    if facts.get("unseen"):
        facts["unseen"] = f"The user {facts['unseen']}. Give Mayday a login in `datastores`."
    elif "seen_as" not in facts and facts.get("refusal") not in ("down", "silent", "starting"):
        hint = "" if facts.get("refusal") == "full" else " Give it a login in `datastores`."
        facts["unseen"] = f"Mayday cannot look inside: {lacks}.{hint}"
    facts["sessions"] = [
        each.model_copy(update={"statement": clip(site.vault.redact(masked(each.statement)), STATEMENT_CHARS)})
        for each in facts.get("sessions", ())
    ]
    return Datastore(product=target.product, address=target.endpoint.address, **facts)


def look(site: Site, target: Target) -> Datastore:
    return examined(site, target)[0]


def is_disk_full(folder: str) -> bool:
    try:
        usage = os.statvfs(folder)
    except OSError:
        return False
    return usage.f_bavail * usage.f_frsize < min(256 << 20, max(17 << 20, usage.f_blocks * usage.f_frsize * 0.02))
