# SPDX-License-Identifier: GPL-3.0-or-later
"""Opens a cluster or manifest files for reading."""

from __future__ import annotations

from collections.abc import Mapping

from .access import Access
from .client.cluster import ClusterReader
from .client.credentials import find_server
from .client.transport import Transport
from .manifests import ManifestReader
from .reader import Reader


def open_reader(access: Access, environ: Mapping[str, str]) -> Reader:
    """Manifests, if there are any, stand in for the cluster, whatever else is set."""
    if access.manifests:
        return ManifestReader(access.manifests)
    return ClusterReader(connect(access, environ))


def connect(access: Access, environ: Mapping[str, str]) -> Transport:
    return Transport(find_server(access, environ), access.timeout)
