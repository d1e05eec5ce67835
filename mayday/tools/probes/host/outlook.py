"""Looks ahead while the service is healthy, for a disk that is filling and a certificate near its end."""

import shlex
import time
from collections.abc import Iterator

from mayday.plain import span
from mayday.rules.host import outlook
from mayday.rules.host.outlook import EarlyWarning, Sample
from mayday.rules.host.space import Room
from mayday.rules.host.wording import counted, date, size
from mayday.rules.value import Value, short_hash
from mayday.tools.probes.host import certificates, disk, tls
from mayday.tools.resources.host import paths
from mayday.tools.site import Site

SPACING, WINDOW = 55, 3600
CERTIFICATE_SECONDS = 3600


class Trend(Value):
    bytes: tuple[Sample, ...] = ()
    inodes: tuple[Sample, ...] = ()


class Outlook(Value):
    trends: dict[str, Trend] = {}  # noqa: RUF012 (by mount; pydantic copies defaults)
    disks: tuple[EarlyWarning, ...] = ()
    certificates: tuple[EarlyWarning, ...] = ()
    certificates_at: float = 0


def warnings(site: Site) -> tuple[EarlyWarning, ...]:
    known = site.baselines.get("outlook", Outlook) or Outlook()
    return tuple(
        EarlyWarning(key=short_hash(each.key), text=site.vault.redact(each.text))
        for each in known.disks + known.certificates
    )


def learn(site: Site) -> None:
    known, now = site.baselines.get("outlook", Outlook) or Outlook(), time.time()
    trends, disks = {}, []
    for room in (site.baselines.get("disks", disk.Rooms) or disk.Rooms()).every:
        old = known.trends.get(room.mount, Trend())
        trend = Trend(bytes=_with(old.bytes, now, room.free), inodes=_with(old.inodes, now, room.free_inodes))
        trends[room.mount] = trend
        if text := _filling(room, trend):
            disks.append(EarlyWarning(key=f"disk {room.mount}", text=text))
    ending, looked_at = known.certificates, known.certificates_at
    if ending or not 0 <= now - looked_at < CERTIFICATE_SECONDS:
        ending, looked_at = tuple({each.key: each for each in _ending(site, now)}.values()), now
    learned = Outlook(trends=trends, disks=tuple(disks), certificates=ending, certificates_at=looked_at)
    site.baselines.put("outlook", learned)


def _with(samples: tuple[Sample, ...], now: float, free: int) -> tuple[Sample, ...]:
    kept = tuple(each for each in samples if now - WINDOW <= each.at <= now)
    return kept if kept and now < kept[-1].at + SPACING else (*kept, Sample(now, free))


def _filling(room: Room, trend: Trend) -> str | None:
    place = f"--max-depth=3 {shlex.quote(room.mount)}"
    if (left := outlook.fills_soon(trend.bytes)) is not None:
        return (
            f"The disk at {room.mount} will be full in about {span(left)}: {size(room.free)} are free, and it gains "
            f"{size(outlook.steady_loss(trend.bytes) * 3600)} an hour. "
            f"See what takes the space: `du -xh {place} | sort -h | tail`"
        )
    if room.inodes and (left := outlook.fills_soon(trend.inodes)) is not None:
        return (
            f"The disk at {room.mount} will run out of inodes in about {span(left)}: {room.free_inodes:,} are free, "
            f"and it gains {counted(round(outlook.steady_loss(trend.inodes) * 3600), 'file')} an hour. "
            f"See where they are: `du -x --inodes {place} | sort -n | tail`"
        )
    return None


def _ending(site: Site, now: float) -> Iterator[EarlyWarning]:
    """What is served counts, because a renewal may not have been loaded. No port is asked that no check asks."""
    found = {f"at {host}:{port}": certificates.served(host, port) for host, port in tls.checked_addresses(site)}
    if not found:
        found = {f"in {paths.short(site, path)}": certificates.on_disk(path) for path in tls.named_files(site)}
    for where, certificate in found.items():
        if certificate and outlook.ends_soon(certificate.since, certificate.until, now):
            yield EarlyWarning(
                key=f"certificate {certificate.serial}",
                text=f"The certificate {where} expires on {date(certificate.until)}. Renew it, and reload the service.",
            )
