# SPDX-License-Identifier: GPL-3.0-or-later
"""Reads certificates, with the openssl command."""

from __future__ import annotations

import re
import ssl
from collections.abc import Iterable
from pathlib import Path

from .. import urls
from ..system import NodeError, run


def names_in(pem: str) -> list[str]:
    text = run(["openssl", "x509", "-noout", "-text"], pem)
    line = re.search(r"Subject Alternative Name:.*\n(.*)", text)
    return [urls.normal(name) for name in re.findall(r"(?:DNS|IP Address):([^,\s]+)", line[1] if line else "")]


def uncovered(wanted: Iterable[str], present: list[str]) -> list[str]:
    return [name for name in wanted if name not in present and f"*.{name.partition('.')[2]}" not in present]


def node_name(pem: str) -> str:
    subject = run(["openssl", "x509", "-noout", "-subject", "-nameopt", "RFC2253"], pem)
    found = re.search(r"CN=system:node:([^,\s]+)", subject)
    if not found:
        raise NodeError("The client certificate in kubelet.conf is not a node's. Let the node join the cluster again.")
    return found[1]


def certificates_in(pem: str) -> list[bytes]:
    blocks = re.findall(r"-----BEGIN CERTIFICATE-----.*?-----END CERTIFICATE-----", pem, re.DOTALL)
    return [ssl.PEM_cert_to_DER_cert(block) for block in blocks]


def is_pair(certificate: Path, key: Path) -> bool:
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, key)
    except OSError:
        return False
    return True
