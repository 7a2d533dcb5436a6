# SPDX-License-Identifier: GPL-3.0-or-later
"""Every source of records. Manifests, the lookups, the event source and the doctor know them only from here."""

from __future__ import annotations

from typing import Any

from ..kinds import ApiKind
from .declaration import DECLARATIONS
from .gateway import GATEWAY_ROUTES
from .ingress import INGRESSES
from .node import NODES
from .service import SERVICES
from .source import Source

_REGISTERED: list[Source[Any]] = [INGRESSES, SERVICES, NODES, GATEWAY_ROUTES, DECLARATIONS]
SOURCES = {source.name: source for source in _REGISTERED}


def all_kinds() -> set[ApiKind]:
    return {kind for source in SOURCES.values() for kind in (*source.kinds, *source.related_kinds)}
