"""Learns what a healthy service talks to. When the service fails, it probes those addresses and no others."""

import os
import re
import socket
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache

from mayday.rules.diagnosis import outside
from mayday.rules.diagnosis.diagnosis import Finding
from mayday.rules.diagnosis.endpoints import PRODUCTS, Endpoint, endpoints_in, product_named
from mayday.rules.diagnosis.outside import Dependency, Reach
from mayday.rules.diagnosis.symptoms import Symptoms
from mayday.rules.text.encoding import decode
from mayday.rules.value import Value
from mayday.tools.probes import processes, sockets
from mayday.tools.site import Site

MOST_FILES, MOST_BYTES, MOST_DEPENDENCIES = 100, 256 << 10, 20
PATIENCE = 1.2  # seconds to connect, and as many again for an answer
_SETTINGS_IN_CODE = re.compile(r"(?:^|/)(?:[\w.-]*(?:settings|config|database)[\w.-]*)(?:/[\w.-]+)?$", re.IGNORECASE)
# The shortest request that each kind of server answers without a login, and without logging an error.
_GREETINGS = {"PostgreSQL": b"\0\0\0\x08\x04\xd2\x16\x2f", "Redis": b"PING\r\n", "MySQL": b""}


class Dependencies(Value):
    every: tuple[Dependency, ...]


@lru_cache(maxsize=256)
def _named_in(text: str) -> tuple[list[Endpoint], set[int]]:
    """The addresses in a text, and the usual ports of the products that it mentions."""
    lower = text.lower()
    return endpoints_in(text), {each.port for each in PRODUCTS if any(word in lower for word in each.words)}


def configured(site: Site) -> list[Dependency]:
    """The addresses that the watched settings name now. The service's own are left out."""
    now, own = site.tracker.latest, processes.own_ports(site)
    listening = sockets.table(processes.SHARED_SECONDS).listeners
    paths = [path for path in now if site.area(path) == "config" or _SETTINGS_IN_CODE.search(path)][:MOST_FILES]
    texts = {
        path: decode((site.resources.driver(path).searchable(path, now[path]) or b"")[:MOST_BYTES]) for path in paths
    }
    if site.service.database:
        texts["mayday.toml"] = site.service.database.url
    found: dict[tuple[str, int], Dependency] = {}
    for path, text in texts.items():
        endpoints, usual_ports = _named_in(text)
        for endpoint in [
            *endpoints,
            *(Endpoint(host="127.0.0.1", port=port) for port in usual_ports & listening.keys()),
        ]:
            if not (endpoint.is_local and endpoint.port in own):
                found.setdefault(endpoint.key, Dependency(endpoint=endpoint, source=path))
    return list(found.values())


def learn(site: Site) -> None:
    listeners, own = processes.healthy_listeners(site), processes.own_ports(site)
    found = {each.endpoint.key: each for each in configured(site)}
    table = sockets.table(processes.SHARED_SECONDS)
    connected = set()
    for process in processes.own_processes(site, processes.SHARED_SECONDS):
        for host, port in sorted(table.connections.get(process.pid, ())):
            endpoint = Endpoint(host=host, port=port)
            if not (endpoint.is_local and port in own):
                connected.add(endpoint.key)
                found.setdefault(endpoint.key, Dependency(endpoint=endpoint))
    every = []
    for key, each in found.items():
        listener = listeners.get(each.endpoint.port) if each.endpoint.is_local else None
        behind = {"process": listener.name, "from_root": listener.from_root} if listener else {}
        every.append(each.model_copy(update={"worked": listener is not None or key in connected} | behind))
    every.sort(key=lambda each: not each.worked)
    site.baselines.put("dependencies", Dependencies(every=tuple(every[: 5 * MOST_DEPENDENCIES])))


def known(site: Site) -> tuple[Dependency, ...]:
    """What the service talked to, or was set to talk to, when it was last healthy."""
    learned = site.baselines.get("dependencies", Dependencies)
    return learned.every if learned else ()


def reach(dependency: Dependency) -> Reach:
    endpoint, product = dependency.endpoint, dependency.product
    if endpoint.is_local and endpoint.port not in sockets.backlogs():
        return "refuses"
    greeting = (
        b"HEAD / HTTP/1.0\r\n\r\n" if endpoint.scheme == "http" else _GREETINGS.get(product.name if product else "")
    )
    try:
        with socket.create_connection((endpoint.host, endpoint.port), PATIENCE) as connection:
            if greeting is not None:
                connection.sendall(greeting)
                connection.recv(1)
    except (socket.gaierror, UnicodeError):
        return "unresolved"
    except TimeoutError:
        return "silent"
    except ConnectionResetError:
        return "answers"
    except OSError:
        return "refuses"
    return "answers"


def _closed_socket_files(site: Site, said: str) -> Iterator[Dependency]:
    """The Unix sockets that errors name, and on which the kernel's table shows no listener."""
    healthy, covered = (
        processes.healthy_socket_files(site),
        {*sockets.socket_files(), *processes.own_socket_files(site)},
    )
    for path in sorted(outside.refused_socket_files(said))[:MOST_DEPENDENCIES]:
        if (real := os.path.realpath(path)) not in covered:
            was = healthy.get(real)
            # The path tells the product where the process is unknown, as in /run/mysqld/mysqld.sock.
            named = product_named(path)
            process = was.name if was and was.name else named.words[0] if named else ""
            yield Dependency(endpoint=Endpoint(host=path), worked=bool(was), process=process)


def find(site: Site, symptoms: Symptoms) -> Iterator[Finding]:
    before, now = known(site), {each.endpoint.key: each for each in configured(site)}
    # An address that an edit took out of the settings is no longer needed.
    kept = [
        each
        for each in before
        if not each.source or each.endpoint.key in now or not symptoms.differences or each.is_usual
    ]
    keys = {each.endpoint.key for each in before}
    new = [each.model_copy(update={"new": bool(before)}) for key, each in now.items() if key not in keys]
    said = symptoms.clues.said
    candidates = [*kept, *new]
    # A setting may name a host that the service never contacts, so that takes an error or a connection as a reason.
    due = [each for each in candidates if each.worked or each.is_named_in(said) or product_named(each.endpoint.scheme)]
    with ThreadPoolExecutor(MOST_DEPENDENCIES) as pool:
        probed = list(zip(due, pool.map(reach, due[:MOST_DEPENDENCIES]), strict=False))
    probed += [(each, "refuses") for each in _closed_socket_files(site, said)]
    yield from outside.findings(symptoms, probed, candidates)
    # A default port is in no setting. The kernel's table shows it closed, so nothing needs to be asked.
    listening, healthy = sockets.backlogs(), processes.healthy_listeners(site)
    covered = {each.endpoint.port for each in candidates} | processes.own_ports(site) | listening.keys()
    if not symptoms.seen_healthy:  # a check that runs a script shows the service's own port only by being refused there
        refused = (check.detail for check in symptoms.health.failing if check.symptom == "down")
        covered |= outside.refused_local_ports("\n".join(refused))
    for port in outside.refused_local_ports(said) - covered:
        was = healthy.get(port)
        unlisted = Dependency(
            endpoint=Endpoint(host="127.0.0.1", port=port), worked=bool(was), process=was.name if was else ""
        )
        yield outside.unreachable(symptoms, unlisted, "refuses")
