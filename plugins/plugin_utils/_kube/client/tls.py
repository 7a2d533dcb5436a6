# SPDX-License-Identifier: GPL-3.0-or-later
"""TLS settings that accept the certificates which kubectl accepts."""

from __future__ import annotations

import re
import ssl
import tempfile
from contextlib import suppress

from ....module_utils._schema.errors import EdgeError
from ....module_utils._schema.text import decode
from .server import ApiServer

_CERTIFICATE = re.compile(r"-----BEGIN ((?:X509 )?CERTIFICATE)-----[^-]*-----END \1-----")
_KEY_LABEL = re.compile(rb"(?:(?<=-----BEGIN )|(?<=-----END ))(?:\w+ )?PRIVATE KEY")
_KEY_LABELS = (b"PRIVATE KEY", b"RSA PRIVATE KEY", b"EC PRIVATE KEY")


def server_context(server: ApiServer) -> ssl.SSLContext:
    context = _context(server)
    # urllib3 checks the name instead, by assert_hostname. Its version 1 cannot leave an IP address to OpenSSL.
    context.check_hostname = False
    if server.verify and not server.ca:
        context.load_default_certs()
    if server.client_cert:
        _load_client_certificate(context, server)
    return context


def proxy_context(server: ApiServer) -> ssl.SSLContext:
    """kubectl checks an HTTPS proxy against the cluster's CA. The system's CAs count too."""
    context = _context(server)
    context.load_default_certs()
    return context


def _context(server: ApiServer) -> ssl.SSLContext:
    # Not create_default_context: from Python 3.13 on it refuses the CAs of older clusters, which kubectl accepts.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    # Each given certificate is trusted by itself, so an intermediate CA needs no root.
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    if not server.verify:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    elif server.ca:
        _load_authorities(context, server)
    return context


def _load_authorities(context: ssl.SSLContext, server: ApiServer) -> None:
    what = f"The CA certificate for {server.url}"
    for block in _CERTIFICATE.finditer(decode(server.ca, what)[0].encode("ascii", "ignore").decode()):
        # One at a time, so that a damaged one does not spoil the bundle.
        with suppress(ssl.SSLError):
            context.load_verify_locations(cadata=block[0] + "\n")
    if not context.cert_store_stats()["x509"]:
        raise EdgeError(f"{what} is not a PEM certificate.", "Save it again.")


def _load_client_certificate(context: ssl.SSLContext, server: ApiServer) -> None:
    pair = server.client_cert + b"\n" + server.client_key
    # kubectl tries each format on a key, whatever its label says. OpenSSL goes by the label.
    for pem in (pair, *(_KEY_LABEL.sub(label, pair) for label in _KEY_LABELS)):
        # Python loads a key only from a file. This one is private and lasts for a moment.
        with tempfile.NamedTemporaryFile() as file, suppress(ssl.SSLError):
            file.write(pem)
            file.flush()
            context.load_cert_chain(file.name, password="")
            return
    raise EdgeError(
        f"The client certificate and key from {server.origin} cannot be used.",
        "They must be a matching PEM pair without a passphrase.",
    )
