# SPDX-License-Identifier: GPL-3.0-or-later
"""The objects of a cluster that name the endpoint, and how each spells it."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .. import urls
from ..system import NodeError
from . import kubeconfig
from .kubeadm_config import ClusterConfiguration

# On each holder that a run has changed: its `from` and `to`, saved in the same write.
MOVE = "pfkube.edge/endpoint-move"
_HOST, _PORT = "KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT"


def _path(name: str) -> str:
    kind, rest = name.split()
    namespace, item = rest.split("/")
    return f"{'/api' if kind == 'ConfigMap' else '/apis/apps'}/v1/namespaces/{namespace}/{kind.lower()}s/{item}"


@dataclass(frozen=True)
class Workload:
    name: str

    @property
    def path(self) -> str:
        return _path(self.name)


@dataclass(frozen=True)
class UrlHolder:
    """`read` gives the URL, or None if the object names none. `readers` take a new one only when they restart."""

    name: str
    read: Callable[[dict[str, Any]], str | None]
    write: Callable[[dict[str, Any], str], None]
    readers: tuple[Workload, ...] = ()

    @property
    def path(self) -> str:
        return _path(self.name)


def last_move(place: UrlHolder, found: dict[str, Any]) -> dict[str, Any]:
    try:
        move: dict[str, Any] = json.loads(found["metadata"].get("annotations", {}).get(MOVE, "{}"))
        return move and {**move, "from": move["from"], "to": move["to"]}
    except (ValueError, KeyError, TypeError):
        raise NodeError(f"{place.name} has a damaged annotation {MOVE}. Remove it.") from None


def cluster_configuration(found: dict[str, Any] | None) -> ClusterConfiguration:
    name = "ConfigMap kube-system/kubeadm-config"
    text = (found or {}).get("data", {}).get("ClusterConfiguration")
    if not text:
        raise NodeError(
            f"{name} holds no ClusterConfiguration. Only kubeadm and kubespray clusters can be migrated; "
            "on those, restore it with `kubeadm init phase upload-config kubeadm`."
        )
    return ClusterConfiguration(text, name)


def _write_endpoint(found: dict[str, Any], url: str) -> None:
    config = cluster_configuration(found)
    config.set_endpoint(url)
    found["data"]["ClusterConfiguration"] = config.text()


def _with_kubeconfig(name: str, key: str, *readers: str, optional: bool = False) -> UrlHolder:
    def read(found: dict[str, Any]) -> str | None:
        if optional and key not in found.get("data", {}):
            return None
        servers = kubeconfig.servers(found.get("data", {}).get(key, ""))
        if len(servers) != 1:
            raise NodeError(f"{name} has {len(servers)} `server:` lines under {key}. Give it one, as kubeadm does.")
        return servers[0]

    def write(found: dict[str, Any], url: str) -> None:
        found["data"][key] = kubeconfig.with_server(found["data"][key], url)

    return UrlHolder(name, read, write, tuple(map(Workload, readers)))


def _read_variables(values: dict[str, str]) -> str | None:
    return urls.join(values[_HOST].strip("[]"), values.get(_PORT) or 443) if values.get(_HOST) else None


def _variables(url: str) -> dict[str, str]:
    host, port = urls.split(url)
    return {_HOST: host, _PORT: str(port)}


def _containers(found: dict[str, Any]) -> list[dict[str, Any]]:
    pod = found["spec"]["template"]["spec"]
    return [*pod["containers"], *pod.get("initContainers", [])]


def _environment(found: dict[str, Any]) -> list[dict[str, str]]:
    entries = [entry for part in _containers(found) for entry in part.get("env", [])]
    return [entry for entry in entries if entry["name"] in (_HOST, _PORT) and "value" in entry]


def url_in_environment(found: dict[str, Any]) -> str | None:
    return _read_variables({entry["name"]: entry["value"] for entry in _environment(found)})


def url_in_data(found: dict[str, Any]) -> str | None:
    return _read_variables(found.get("data", {}))


def configmaps_of(found: dict[str, Any]) -> list[str]:
    """The names of those that a workload's pods mount, or take their environment from."""
    volumes = found["spec"]["template"]["spec"].get("volumes", [])
    mounted = [*volumes, *(each for volume in volumes for each in volume.get("projected", {}).get("sources") or [])]
    references = [each.get("configMap", {}) for each in mounted]
    for part in _containers(found):
        references += [each.get("configMapRef", {}) for each in part.get("envFrom", [])]
    return [each["name"] for each in references if "name" in each]


def _with_environment(name: str) -> UrlHolder:
    def write(found: dict[str, Any], url: str) -> None:
        for part in _containers(found):
            # Without a port of its own, a pod gets the 443 of the Service `kubernetes`.
            if {entry["name"] for entry in part.get("env", [])} & {_HOST, _PORT} == {_HOST}:
                part["env"].append({"name": _PORT, "value": ""})
        for entry in _environment(found):
            entry["value"] = _variables(url)[entry["name"]]

    return UrlHolder(name, url_in_environment, write, (Workload(name),))


KUBEADM = UrlHolder(
    "ConfigMap kube-system/kubeadm-config", lambda found: cluster_configuration(found).endpoint(), _write_endpoint
)
KUBEADM_CONFIG = KUBEADM.path
FOR_JOINING = (KUBEADM, _with_kubeconfig("ConfigMap kube-public/cluster-info", "kubeconfig"))
ROUTER = Workload("DaemonSet kube-system/kube-router")
FOR_PODS = (
    _with_kubeconfig("ConfigMap kube-system/kube-proxy", "kubeconfig.conf", "DaemonSet kube-system/kube-proxy"),
    UrlHolder(
        "ConfigMap kube-system/kubernetes-services-endpoint",
        url_in_data,
        lambda found, url: found["data"].update(_variables(url)),
        (
            Workload("Deployment kube-system/calico-typha"),
            Workload("DaemonSet kube-system/calico-node"),
            Workload("Deployment kube-system/calico-kube-controllers"),
        ),
    ),
    _with_environment("Deployment kube-system/cilium-operator"),
    _with_environment("DaemonSet kube-system/cilium"),
    # kube-router copies this to a host that has no kubeconfig for it yet. Its pods read the host's file.
    _with_kubeconfig("ConfigMap kube-system/kube-router-cfg", "kubeconfig", optional=True),
)
HOLDERS = (*FOR_JOINING, *FOR_PODS)
