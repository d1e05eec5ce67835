"""A private authority, a certificate from it, and a server that shows it."""

import contextlib
import ipaddress
import ssl
import threading
from datetime import UTC, datetime, timedelta
from http.server import ThreadingHTTPServer

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

PEM = serialization.Encoding.PEM


def issue(folder, days):
    """Writes ca.pem, and server.pem with its key, for 127.0.0.1. Returns the path of server.pem."""
    now, authority_key, key = datetime.now(UTC), *(ec.generate_private_key(ec.SECP256R1()) for _ in range(2))

    def signed(name, own_key, end, *extensions):
        issuer, subject = (x509.Name.from_rfc4514_string(f"CN={each}") for each in ("authority", name))
        builder = x509.CertificateBuilder(
            issuer,
            subject,
            own_key.public_key(),
            x509.random_serial_number(),
            now - timedelta(30),
            now + timedelta(end),
        )
        for extension in (*extensions, x509.SubjectKeyIdentifier.from_public_key(own_key.public_key())):
            builder = builder.add_extension(extension, critical=isinstance(extension, x509.BasicConstraints))
        return builder.sign(authority_key, hashes.SHA256()).public_bytes(PEM)

    signs = x509.KeyUsage(*[False] * 5, True, True, False, False)
    (folder / "ca.pem").write_bytes(signed("authority", authority_key, 365, x509.BasicConstraints(True, None), signs))
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    signer = x509.AuthorityKeyIdentifier.from_issuer_public_key(authority_key.public_key())
    private = key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (folder / "server.pem").write_bytes(signed("server", key, days, address, signer) + private)
    return folder / "server.pem"


@contextlib.contextmanager
def served(handler, certificate=None):
    """Yields the port of a server on 127.0.0.1, which speaks TLS if it is given a certificate."""
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()
