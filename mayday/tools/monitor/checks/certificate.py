"""The `certificate` check: a certificate that is served, or kept in a file, is not near its end."""

import ssl
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import urlsplit

from mayday.config import Check
from mayday.tools.monitor.checks.reading import Reading

LARGEST_FILE = 1 << 20


def validity(target: str, root: Path, timeout: float) -> tuple[datetime, datetime]:
    """When the certificate at an https:// address, or the first one in a PEM file, starts and ends."""
    from cryptography import x509

    if target.startswith("https://"):
        address = urlsplit(target)
        pem = ssl.get_server_certificate((address.hostname or "", address.port or 443), timeout=timeout).encode()
    else:
        with (root / target).open("rb") as file:
            pem = file.read(LARGEST_FILE)
    certificate = x509.load_pem_x509_certificates(pem)[0]
    return certificate.not_valid_before_utc, certificate.not_valid_after_utc


def ask(check: Check, root: Path) -> Reading:
    assert check.certificate
    try:
        start, end = validity(check.certificate, root, check.timeout)
    except ValueError:
        return Reading("certificate", f"{check.certificate} holds no PEM certificate")
    except OSError as error:
        if check.certificate.startswith("https://"):
            raise
        return Reading("certificate", f"cannot read {check.certificate}: {error.strerror}")
    now, subject = datetime.now(UTC), f"the certificate of {check.certificate}"
    if end < now:
        return Reading("certificate", f"{subject} expired on {end:%Y-%m-%d %H:%M} UTC")
    if start > now:
        return Reading("certificate", f"{subject} is not valid before {start:%Y-%m-%d %H:%M} UTC")
    if (end - now).total_seconds() < check.min_validity:
        limit = f"{check.min_validity / 86400:g} days"
        return Reading("certificate", f"{subject} ends on {end:%Y-%m-%d %H:%M} UTC, which is within {limit}")
    return Reading("ok")
