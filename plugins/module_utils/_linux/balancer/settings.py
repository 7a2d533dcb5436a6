# SPDX-License-Identifier: GPL-3.0-or-later
"""What the controller tells a balancer host."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any


@dataclass
class Balancer:
    """Every value has been validated on the controller. `texts` has each file, once it is rendered."""

    address: str
    port: int
    listener: str
    backends: list[dict[str, Any]]
    interface: str
    router_id: int
    peers: list[str]
    probe_address: bool
    allow_change: bool
    take_over: bool
    haproxy_config: str
    keepalived_config: str
    systemctl: str
    texts: dict[str, str] | None = None
