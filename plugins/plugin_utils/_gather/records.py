# SPDX-License-Identifier: GPL-3.0-or-later
"""Meets a feature's needs from a cluster and from DNS."""

from __future__ import annotations

import socket

from ...module_utils._schema.fields import Values
from .._features.feature import FORBIDDEN, Feature, Read, ReadSecrets, Records, Resolve
from .._kube.reader import Forbidden
from .._kube.secrets import tls_secrets
from .._kube.sources.record import as_lasting
from .._kube.sources.registry import SOURCES
from .play import Play


class Gatherer:
    """Makes each list of records once, for however many features."""

    def __init__(self, play: Play, lasting: bool = False) -> None:
        """With `lasting`, the features share what they work out from a record. Jinja takes no such records."""
        self._play, self._lasting = play, lasting
        self._made: dict[object, list[Values]] = {}

    def complete(self, feature: Feature, settings: Values, given: Records) -> Values:
        """The given records, and all else that the feature needs."""
        records = dict(given)
        while needs := feature.unmet_needs(records, settings):
            for name, need in needs.items():
                if isinstance(need, Resolve):
                    records[name] = {hostname: _resolve(hostname) for hostname in need.hostnames}
                    continue
                if isinstance(need, ReadSecrets):
                    records[name] = tls_secrets(self._play.cluster, need.references)
                    continue
                try:
                    records[name] = self._read(need)
                except Forbidden as error:
                    if not need.may_be_forbidden:
                        raise
                    records[name] = []
                    records[FORBIDDEN] = {**records.get(FORBIDDEN, {}), name: str(error)}
        return records

    def _read(self, need: Read) -> list[Values]:
        key = need.source, need.selection
        if key not in self._made:
            found = SOURCES[need.source].read(self._play.cluster, need.selection)
            self._made[key] = list(map(as_lasting, found)) if self._lasting else found
        return list(map(need.condense, self._made[key])) if need.condense else self._made[key]


def _resolve(hostname: str) -> list[str]:
    try:
        return sorted({str(found[4][0]) for found in socket.getaddrinfo(hostname, None, type=socket.SOCK_STREAM)})
    except OSError:
        return []
