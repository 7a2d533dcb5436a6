# SPDX-License-Identifier: GPL-3.0-or-later
"""What this cluster knows about its kubernetes-pfsense-controller (kpc): whether it runs, and what it has made."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection
from typing import Any

from ...module_utils._model.request import KEEPING_CAUSES
from ...module_utils._schema.errors import Aborted, EdgeError
from ...module_utils._schema.fields import Values
from ...module_utils._schema.tree import dig, rows, text
from .._features.skips import Skips
from .._kube.documents import parse
from .._kube.kinds import CONFIG_MAP, DEPLOYMENT
from .._kube.reader import Reader

_IMAGE = "kubernetes-pfsense-controller"
# By feature: the keys of kpc's store, each with the path to a map of names.
_STORE_PATHS = {
    "dns": [(f"pfsense-dns-{plugin}", "managed_hosts") for plugin in ("services", "ingresses")],
    "services": [("haproxy-declarative", "managed_backends"), ("haproxy-declarative", "managed_frontends")],
    "ingress": [("haproxy-ingress-proxy", "managed_frontends")],
    "bgp": [("metallb", "frr/managed_neighbors"), ("metallb", "openbgp/managed_neighbors")],
}


class Kpc:
    def __init__(self, cluster: Reader, shared: Values, warn: Callable[[str], None]) -> None:
        _require_stopped(cluster, warn)
        namespace, name = shared["kpc_controller"].split("/")
        maps = {text(raw, "metadata/name"): raw.get("data") for raw in cluster.objects(CONFIG_MAP, namespace)}
        self.store = maps.get(f"{name}-store")
        if not self.store:
            warn(
                f"kpc's store {namespace}/{name}-store is not there, so only what this cluster wants now is adopted. "
                "If kpc has another name, set pfsense_kpc_controller."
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
            aliases = self._map("pfsense-dns-haproxy-ingress-proxy", "managed_hosts").values()
            listed = [str(name).lower() for name in (*listed, *(alias for found in aliases for alias in found or []))]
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

    def _unread_declarations(self, part: Values, skips: Skips, trusted: Collection[str]) -> set[str]:
        """The store's names whose ConfigMap this run does not read. Once adopted, they would be pruned."""
        faulty = {skip["source"] for skip in skips if skip["cause"] in KEEPING_CAUSES and not skip.get("name")}
        unread = set()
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


def _require_stopped(cluster: Reader, warn: Callable[[str], None]) -> None:
    try:
        deployments = cluster.objects(DEPLOYMENT)
    except EdgeError:
        warn("Deployments cannot be listed, so make sure yourself that kpc is stopped.")
        return
    for raw in deployments:
        images = (text(container, "image") for container in rows(raw, "spec/template/spec/containers"))
        if any(_IMAGE in image for image in images) and (dig(raw, "spec/replicas") != 0 or dig(raw, "status/replicas")):
            namespace, name = text(raw, "metadata/namespace") or "default", text(raw, "metadata/name")
            raise Aborted(
                f"kpc still runs as the Deployment {namespace}/{name}, and would write its entries again. Stop it: "
                f"kubectl -n {namespace} scale deployment {name} --replicas=0."
            )
