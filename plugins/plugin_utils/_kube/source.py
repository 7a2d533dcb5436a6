# SPDX-License-Identifier: GPL-3.0-or-later
"""Opens a cluster or manifest files for reading. Private to the collection, like the rest of this package."""

from __future__ import annotations

from collections.abc import Mapping

from .access import Access
from .base import Source
from .cluster import ClusterSource
from .credentials import find_endpoint
from .manifests import ManifestSource
from .selection import Selection
from .transport import Transport

__all__ = ["Access", "Selection", "Source", "open_source"]


def open_source(access: Access, environ: Mapping[str, str]) -> Source:
    """Manifests, if there are any, stand in for the cluster, whatever else is set."""
    if access.manifests:
        return ManifestSource(access.manifests)
    return ClusterSource(Transport(find_endpoint(access, environ), access.timeout))
