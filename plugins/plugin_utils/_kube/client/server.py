# SPDX-License-Identifier: GPL-3.0-or-later
"""Everything that is needed to talk to one API server."""

from __future__ import annotations

import ipaddress
from dataclasses import dataclass, field

from ....module_utils._schema.errors import EdgeError


@dataclass(frozen=True)
class ApiServer:
    url: str
    # Where the credentials came from, for messages.
    origin: str
    authorization: str = field(default="", repr=False)
    # PEM text. Without a CA, the system's are trusted.
    ca: bytes = field(default=b"", repr=False)
    client_cert: bytes = field(default=b"", repr=False)
    client_key: bytes = field(default=b"", repr=False)
    verify: bool = True
    server_name: str = ""
    proxy: str = field(default="", repr=False)
    # As user:password, for an HTTP proxy whose URL has none.
    proxy_login: str = field(default="", repr=False)
    # Header names and values.
    impersonation: tuple[tuple[str, str], ...] = ()


def is_loopback(host: str) -> bool:
    return host == "localhost" or is_within(host, "127.0.0.0/8") or is_within(host, "::1")


def is_within(host: str, network: str) -> bool:
    try:
        return ipaddress.ip_address(host) in ipaddress.ip_network(network, strict=False)
    except ValueError:
        return False


def read_file(path: str | None, what: str) -> bytes:
    """A certificate, key or token. No path gives no bytes."""
    if not path:
        return b""
    try:
        with open(path, "rb") as file:
            data = file.read(4 * 1024 * 1024)
    except OSError as error:
        # Someone may have given the key itself where its path belongs.
        name = "given" if "\n" in path or "-----" in path or len(path) > 255 else path
        raise EdgeError(f"The {what} file {name} cannot be read: {error.strerror}.", "Check the path.") from None
    if not data.strip():
        raise EdgeError(f"The {what} file {path} is empty.", "Save it again.")
    return data
