# SPDX-License-Identifier: GPL-3.0-or-later
"""What this cluster knows about its kubernetes-pfsense-controller (kpc): whether it runs, and what it has made."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection, Iterator
from typing import Any

from ...module_utils._model.kind import namespace_of
from ...module_utils._model.request import KEEPING_CAUSES
from ...module_utils._schema.errors import EdgeError
from ...module_utils._schema.fields import Values
from ...module_utils._schema.tree import dig, rows, text
from .._features.skips import Skips
from .._kube.documents import parse
from .._kube.kinds import CONFIG_MAP, INGRESS
from .._kube.names import is_namespace
from .._kube.reader import Reader
from .installation import kpc_deployments, require_stopped, where_else

# By feature: the keys of kpc's store, each with the path to a map of names.
_STORE_PATHS = {
    "dns": [(f"pfsense-dns-{plugin}", "managed_hosts") for plugin in ("services", "ingresses")],
    "services": [("haproxy-declarative", "managed_backends"), ("haproxy-declarative", "managed_frontends")],
    "ingress": [("haproxy-ingress-proxy", "managed_frontends")],
    "bgp": [("metallb", "frr/managed_neighbors"), ("metallb", "openbgp/managed_neighbors")],
}


class Kpc:
    def __init__(self, cluster: Reader, shared: Values, warn: Callable[[str], None]) -> None:
        self._cluster = cluster
        deployments = kpc_deployments(cluster, warn)
        require_stopped(deployments)
        namespace, name = shared["kpc_controller"].split("/")
        maps = {text(raw, "metadata/name"): raw.get("data") for raw in cluster.objects(CONFIG_MAP, namespace)}
        self.store = maps.get(f"{name}-store")
        if not self.store:
            warn(
                f"kpc's store {namespace}/{name}-store is not there, so only what this cluster wants now is adopted. "
                + where_else(cluster, deployments, shared["kpc_controller"])
            )
        config = parse(text(maps.get(f"{name}-config"), "config"), f"The ConfigMap {namespace}/{name}-config")
        self.controller_id = shared["kpc_controller_id"] or text(list(config), "0/controller-id")

    def adoption(self, part: Values, trusted: Collection[str]) -> Values:
        """The options that adoption sets in one feature's part. Declarations are read in the `trusted` namespaces."""
        feature, skips = part["scope"], Skips(part.get("skipped", []))
        if feature not in _STORE_PATHS:
            return {}
        listed = [
            name.removeprefix("kpc-") if feature == "bgp" else name
            for key, path in _STORE_PATHS[feature]
            for name in self._map(key, path)
        ]
        if feature == "dns":
            listed = [name.lower() for name in (*listed, *self._aliases())]
            for source, name in self._names_of(_faulty(skips)):
                skips.note(source, "pending", "it keeps kpc's record until it is mended", name.lower())
        if feature == "services":
            unread = self._unread_declarations(part, skips, trusted)
            listed = [name for name in listed if name not in unread]
        return {
            "skipped": skips,
            "adopt_kpc": {
                "listed": listed if self.store else None,
                "controller_id": self.controller_id,
                "declared": feature == "services",
            },
        }

    def _aliases(self) -> list[str]:
        by_override = self._map("pfsense-dns-haproxy-ingress-proxy", "managed_hosts")
        return [str(alias) for aliases in by_override.values() for alias in aliases or []]

    def _names_of(self, sources: set[str]) -> Iterator[tuple[str, str]]:
        """Each name that kpc has published for one of these objects, after that object."""
        for kind, key in (("Service", "pfsense-dns-services"), ("Ingress", "pfsense-dns-ingresses")):
            for name, stored in self._map(key, "managed_hosts").items():
                source = f"{kind}/{text(stored, 'resource/namespace')}/{text(stored, 'resource/name')}"
                if source in sources:
                    yield source, name
        # The store does not say whose an alias is.
        aliases = set(self._aliases())
        namespaces = {namespace_of(source) for source in sources if aliases and source.startswith("Ingress/")}
        for namespace in sorted(filter(is_namespace, namespaces)):
            for raw in self._cluster.objects(INGRESS, namespace):
                source = f"Ingress/{namespace}/{text(raw, 'metadata/name')}"
                hosts = {text(rule, "host") for rule in rows(raw, "spec/rules")} if source in sources else set()
                yield from ((source, host) for host in sorted(hosts & aliases))

    def _unread_declarations(self, part: Values, skips: Skips, trusted: Collection[str]) -> set[str]:
        """The store's names whose ConfigMap this run does not read. Once adopted, they would be pruned."""
        faulty, unread = _faulty(skips), set()
        for kind in ("backend", "frontend"):
            wanted = {entry.get("name") for entry in part.get(f"haproxy_{kind}s", [])}
            for name, stored in self._map("haproxy-declarative", f"managed_{kind}s").items():
                namespace = text(stored, "resource/namespace")
                source = f"ConfigMap/{namespace}/{text(stored, 'resource/name')}"
                if name in wanted or (namespace in trusted and source not in faulty):
                    continue
                unread.add(name)
                if namespace not in trusted:
                    reason = (
                        f"kpc's {kind} stays as it is, as its ConfigMap is not read; list the namespace in "
                        "pfsense_services_trusted_namespaces and declarations in pfsense_services_sources, "
                        "and adopt again"
                    )
                    skips.note(source if namespace else "", "denied", reason, name)
        return unread

    def _map(self, key: str, path: str) -> dict[str, Any]:
        try:
            found = dig(json.loads(text(self.store, key) or "{}"), path)
        except ValueError as error:
            raise EdgeError(f"The key {key} of kpc's store is not JSON ({error}). Correct or remove it.") from None
        # PHP writes an empty map as a list.
        return found if isinstance(found, dict) else {}


def _faulty(skips: Skips) -> set[str]:
    """The objects that are skipped as a whole, and keep what they last published."""
    return {skip["source"] for skip in skips if skip["cause"] in KEEPING_CAUSES and not skip.get("name")}
