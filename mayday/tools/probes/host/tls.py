"""Whether the service serves an expired certificate, and whether a newer one lies on disk."""

import contextlib
import os
import re
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import psutil

from mayday.rules.diagnosis.diagnosis import Finding
from mayday.rules.diagnosis.symptoms import Symptoms
from mayday.rules.host.wording import date
from mayday.tools.probes import processes, sockets
from mayday.tools.probes.host import certificates, family, layout
from mayday.tools.probes.host.certificates import Certificate
from mayday.tools.resources.host import paths, plans
from mayday.tools.resources.host.renewing import LoadCertificate
from mayday.tools.site import Site

MOST_ADDRESSES, MOST_FILES = 6, 40
_TLS = r"certificate|\bx509\b|\bSSL|\bTLS"
_FILE = re.compile(r"(?<![\w./@+-])[\w./@+-]{1,300}\.(?:pem|crt|cer|cert)\b")


def checked_addresses(site: Site) -> list[tuple[str, int]]:
    """Those that the checks ask over HTTPS."""
    urls = (urlsplit(check.url or "") for check in site.service.check)
    asked = ((url.hostname, url.port or 443) for url in urls if url.scheme == "https" and url.hostname)
    return list(dict.fromkeys(asked))[:MOST_ADDRESSES]


def _addresses(site: Site) -> list[tuple[str, int]]:
    """Those of the checks, and else the ports that the service's own processes listen on."""
    from_root = {
        port
        for port, each in (processes.healthy_listeners(site) or processes.listeners(site)).items()
        if each.from_root
    }
    own = (processes.own_ports(site) | from_root) & sockets.backlogs().keys()
    return checked_addresses(site) or [("127.0.0.1", port) for port in sorted(own)][:MOST_ADDRESSES]


def _mentions(site: Site) -> set[str]:
    """The certificate files that the service's settings, code or command name."""
    texts = [re.sub(r"(?m)^\s*[#;].*", "", text) for text in (*layout.settings(site), *layout.settings(site, "code"))]
    for member in family.healthy(site).members:
        with contextlib.suppress(psutil.Error):
            texts += psutil.Process(member.pid).cmdline()
    return {name for text in texts for name in _FILE.findall(text)}


def named_files(site: Site) -> list[str]:
    return [os.path.join(site.root, name) for name in sorted(_mentions(site))][:MOST_FILES]


def _files(site: Site) -> dict[str, bool]:
    """Each certificate file, with whether the service's settings or command name it."""
    mentions = _mentions(site)
    nearby = sorted(
        path for path in layout.survey(site, layout.places(site)) if _FILE.fullmatch(os.path.basename(path))
    )
    named = named_files(site) + [path for path in nearby if any(path.endswith(f"/{name}") for name in mentions)]
    return dict.fromkeys(named[:MOST_FILES], True) | {path: False for path in nearby[:MOST_FILES] if path not in named}


def find(site: Site, symptoms: Symptoms) -> Iterator[Finding]:
    if not symptoms.clues.says(_TLS):
        return
    addresses = _addresses(site)
    with ThreadPoolExecutor(MOST_ADDRESSES) as pool:
        served = list(pool.map(lambda address: certificates.served(*address), addresses))
    for (host, port), certificate in zip(addresses, served, strict=True):
        if certificate and not certificate.is_valid:
            yield _invalid(site, f"{host}:{port}", certificate)
            return


def _invalid(site: Site, address: str, served: Certificate) -> Finding:
    finding = Finding(
        layer="host",
        kind="certificate_expired",
        certainty=0.95,
        summary=f"The service is up at {address}, but its certificate expired on {date(served.until)}.",
        subject=address,
        reload_may_help=False,
        cure_words=("certif", "renew", "acme"),
        details={"served_until": served.until, "names": served.names[:10]},
    )
    if served.since > time.time():
        summary = f"The certificate at {address} is not valid before {date(served.since)}."
        steps = ("Check this host's clock with `timedatectl`.",)
        return finding.model_copy(update={"kind": "certificate_early", "summary": summary, "next": steps})
    files = _files(site)
    found = {
        path: each for path in files if (each := certificates.on_disk(path)) and set(each.names) & set(served.names)
    }
    newer = next((path for path, each in found.items() if each.is_valid and each.since >= served.since), None)
    is_named = any(files[path] for path in found)
    if newer is None or (is_named and not files[newer]):
        aside = f" {paths.short(site, newer)} is valid, but the settings do not name it." if newer else ""
        summary = f"{finding.summary}{aside or ' Mayday can read no newer one on disk.'}"
        steps = (f"{'Point the settings at it' if newer else 'Renew the certificate'}, and reload the service.",)
        return finding.model_copy(update={"summary": summary, "next": steps, "rules_out_edits": newer is None})
    remedy = LoadCertificate(subject=address, path=newer, newer=found[newer])
    renewed = f"{paths.short(site, newer)} is valid until {date(found[newer].until)}"
    update = {
        "kind": "certificate_not_loaded",
        "summary": f"{finding.summary} The newer one in {renewed}, and has not been loaded.",
        "next": ("Reload the service.", remedy.lasting_cure),
        "changed": (f"{paths.short(site, newer)} was renewed",),
        "rules_out_edits": True,
        "reload_may_help": True,
        "cure_words": ("reload", "restart"),
        "fix": plans.offer(site, remedy) if site.service.reload else None,
        "details": finding.details | {"disk_until": found[newer].until},
    }
    return finding.model_copy(update=update)
