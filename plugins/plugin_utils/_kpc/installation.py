# SPDX-License-Identifier: GPL-3.0-or-later
"""Where kpc is installed in a cluster, and whether it runs."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress

from ...module_utils._schema.errors import Aborted
from ...module_utils._schema.tree import Tree, dig, rows, text
from .._kube.kinds import CONFIG_MAP, DEPLOYMENT, Raw
from .._kube.reader import Forbidden, Reader

NAME, NAMESPACE = "kubernetes-pfsense-controller", "kube-system"
HELM_ADVICE = f"With Helm, that is the namespace and name of kpc's Deployment, such as kpc/RELEASE-{NAME}."
_STORE_KEYS = ("metallb", "haproxy-declarative", "haproxy-ingress-proxy", "pfsense-dns-")


def kpc_deployments(cluster: Reader, warn: Callable[[str], None]) -> list[Raw]:
    try:
        return [raw for raw in cluster.objects(DEPLOYMENT) if _containers(raw)]
    except Forbidden:
        warn(
            "This account may not list Deployments, so make sure yourself that kpc is stopped: if it runs, it writes "
            "its entries again. To have that checked, adopt with an administrator's kubeconfig."
        )
        return []


def require_stopped(deployments: list[Raw]) -> None:
    for raw in deployments:
        if dig(raw, "spec/replicas") != 0 or dig(raw, "status/replicas"):
            namespace, name = text(raw, "metadata/namespace") or "default", text(raw, "metadata/name")
            raise Aborted(
                f"kpc still runs as the Deployment {namespace}/{name}, and would write its entries again. Stop it: "
                f"kubectl -n {namespace} scale deployment {name} --replicas=0."
            )


def where_else(cluster: Reader, deployments: list[Raw], tried: str) -> str:
    """What to set. A store is never used unasked, since a tenant could make one that lists entries of others."""
    found = {_controller(raw, container) for raw in deployments for container in _containers(raw)} - {tried}
    with suppress(Forbidden):
        found = found or set(_stores(cluster))
    if not found:
        return f"If kpc has another namespace or name, set pfsense_kpc_controller. {HELM_ADVICE}"
    choices = " or ".join(f"pfsense_kpc_controller={controller}" for controller in sorted(found))
    return f"The cluster has a kpc elsewhere. If that is this firewall's, set {choices}."


def _containers(deployment: Raw) -> list[Tree]:
    """Those of kpc. The chart's label gives away an image that a mirror has renamed."""
    labels = dig(deployment, "metadata/labels")
    is_charts = isinstance(labels, dict) and labels.get("app.kubernetes.io/name") == NAME
    containers = rows(deployment, "spec/template/spec/containers")
    return [container for container in containers if NAME in text(container, "image")] or containers[: int(is_charts)]


def _controller(deployment: Raw, container: Tree) -> str:
    """As kpc reads its environment. A value that it takes from elsewhere is most likely its own namespace."""
    environment = {text(variable, "name"): variable for variable in rows(container, "env")}
    namespace = text(environment, "CONTROLLER_NAMESPACE/value") or NAMESPACE
    if dig(environment, "CONTROLLER_NAMESPACE/valueFrom"):
        namespace = text(deployment, "metadata/namespace")
    return f"{namespace}/{text(environment, 'CONTROLLER_NAME/value') or NAME}"


def _stores(cluster: Reader) -> Iterator[str]:
    """kpc makes its store itself, so that outlasts `helm uninstall`."""
    for raw in cluster.objects(CONFIG_MAP):
        name, data = text(raw, "metadata/name"), raw.get("data")
        if name.endswith("-store") and isinstance(data, dict) and any(str(key).startswith(_STORE_KEYS) for key in data):
            yield f"{text(raw, 'metadata/namespace')}/{name.removesuffix('-store')}"
