"""Reads a certificate from a port or from a file."""

import os
import socket
import ssl
import time

from mayday.rules.value import Value

PATIENCE = 1.2


class Certificate(Value):
    names: tuple[str, ...]
    since: float
    until: float
    serial: str

    @property
    def is_valid(self) -> bool:
        return self.since <= time.time() < self.until


def _parsed(data: bytes) -> Certificate | None:
    """Of a chain, only the first certificate is read."""
    from cryptography import x509

    try:
        leaf = (x509.load_pem_x509_certificate if b"-----BEGIN" in data else x509.load_der_x509_certificate)(data)
        alternatives = (each.value for each in leaf.extensions if isinstance(each.value, x509.SubjectAlternativeName))
        names = [str(name.value) for each in alternatives for name in each]
    except (ValueError, x509.InvalidVersion, x509.DuplicateExtension, x509.UnsupportedGeneralNameType):
        return None
    return Certificate(
        names=tuple(sorted(names or [leaf.subject.rfc4514_string()])),
        since=leaf.not_valid_before_utc.timestamp(),
        until=leaf.not_valid_after_utc.timestamp(),
        serial=f"{leaf.serial_number:x}",
    )


def served(host: str, port: int) -> Certificate | None:
    """It verifies nothing, because the point is to see a certificate that fails. It sends nothing but the handshake."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    try:
        with (
            socket.create_connection((host, port), PATIENCE) as plain,
            context.wrap_socket(plain, server_hostname=host) as connection,
        ):
            return _parsed(connection.getpeercert(binary_form=True) or b"")
    except (OSError, ValueError):
        return None


def on_disk(path: str) -> Certificate | None:
    try:
        if not os.path.isfile(path):
            return None
        with open(path, "rb") as file:
            return _parsed(file.read(256 << 10))
    except OSError:
        return None
