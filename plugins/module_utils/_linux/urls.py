# SPDX-License-Identifier: GPL-3.0-or-later
"""The names, addresses and URLs of an API server."""

from __future__ import annotations

import ipaddress
from urllib.parse import urlsplit

from .system import NodeError


def normal(host: str) -> str:
    """One spelling for each name or address, so that they can be compared."""
    try:
        return str(ipaddress.ip_address(host))
    except ValueError:
        return host.lower()


def host_and_port(host: str, port: object) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def join(host: str, port: object) -> str:
    return f"https://{host_and_port(host, port)}"


def split(url: str, default_port: int = 443) -> tuple[str, int]:
    try:
        parts = urlsplit(url)
        if parts.scheme == "https" and parts.hostname:
            return normal(parts.hostname), parts.port or default_port
    except ValueError:
        pass
    raise NodeError(f"{url!r} is not the URL of an API server. Correct it to the form https://host:port.")


def same(first: str, second: str) -> bool:
    """Either may be empty, for no URL."""
    return split(first) == split(second) if first and second else first == second


def is_loopback(url: str) -> bool:
    host = split(url)[0]
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
