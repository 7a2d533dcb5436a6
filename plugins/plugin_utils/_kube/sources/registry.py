# SPDX-License-Identifier: GPL-3.0-or-later
"""Every source of records. Manifests, the lookups, the event source and the doctor know them only from here."""

from __future__ import annotations

from typing import Any

from ..kinds import ApiKind
from .declaration import DECLARATIONS
from .dns_endpoint import DNS_ENDPOINTS
from .endpoint_slice import ENDPOINT_SLICES
from .gateway import GATEWAY_ROUTES
from .gateway_object import GATEWAYS
from .ingress import INGRESSES
from .node import NODES
from .service import SERVICES
from .source import Source
from .traefik import TRAEFIK_ROUTES

_REGISTERED: list[Source[Any]] = [
    INGRESSES,
    SERVICES,
    NODES,
    GATEWAY_ROUTES,
    DECLARATIONS,
    DNS_ENDPOINTS,
    GATEWAYS,
    TRAEFIK_ROUTES,
    ENDPOINT_SLICES,
]
SOURCES = {source.name: source for source in _REGISTERED}


def default_kinds() -> set[ApiKind]:
    """Those of the sources that are on without being listed."""
    return {kind for source in SOURCES.values() if source.on_by_default for kind in source.all_kinds}
