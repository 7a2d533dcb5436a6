# SPDX-License-Identifier: GPL-3.0-or-later
"""What one object's annotations say about names: ours, and those of external-dns."""

from __future__ import annotations

from collections.abc import Mapping

from ...module_utils._schema.values import parse_list

OURS = "dns.pfsense.org/"
# Newest first: external-dns 0.22 changed its prefix.
EXTERNAL_DNS = ("external-dns.kubernetes.io/", "external-dns.alpha.kubernetes.io/")
_CONTROLLER = "dns-controller"
_CONTROLLER_KEYS = [f"{prefix}controller" for prefix in EXTERNAL_DNS]


class DnsAnnotations:
    def __init__(self, annotations: Mapping[str, str], external_dns: bool) -> None:
        self._annotations = annotations
        newer, older = _CONTROLLER_KEYS
        controller = annotations.get(newer, annotations.get(older, _CONTROLLER)) if external_dns else _CONTROLLER
        self._prefixes = EXTERNAL_DNS if external_dns and controller == _CONTROLLER else ()
        # external-dns skips such an object. One of our annotations says that it is meant for us.
        self.is_for_another_controller = controller != _CONTROLLER and not any(
            key.startswith(OURS) for key in annotations
        )

    def ours(self, key: str) -> list[str]:
        return parse_list(self._annotations[OURS + key]) if OURS + key in self._annotations else []

    def theirs(self, key: str) -> list[str]:
        for prefix in self._prefixes:
            if prefix + key in self._annotations and (found := parse_list(self._annotations[prefix + key])):
                return found
        return []

    def either(self, key: str) -> list[str]:
        return self.ours(key) or self.theirs(key)

    @property
    def hostnames(self) -> list[str]:
        return [*self.ours("hostname"), *self.theirs("hostname")]
