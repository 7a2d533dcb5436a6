# SPDX-License-Identifier: GPL-3.0-or-later
"""What the API calls a kind of object, and Kubernetes' own kinds. A source may define more."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

# An object as the API server or a file gives it. Nothing about its shape can be assumed.
Raw = dict[str, Any]

GATEWAY_GROUP = "gateway.networking.k8s.io"


@dataclass(frozen=True)
class ApiKind:
    name: str
    plural: str
    group: str = ""
    # None for a custom resource: the cluster says which version it serves, if any.
    version: str | None = "v1"
    namespaced: bool = True
    # What a field selector may name besides metadata, each with the value of an object that omits it.
    fields: tuple[tuple[str, str], ...] = ()

    def path(self, namespace: str = "", version: str = "") -> str:
        """That of its list. A custom resource needs the version that the cluster serves."""
        root = f"/apis/{self.group}" if self.group else "/api"
        return f"{root}/{version or self.version}{f'/namespaces/{namespace}' if namespace else ''}/{self.plural}"


INGRESS = ApiKind("Ingress", "ingresses", "networking.k8s.io")
SERVICE = ApiKind("Service", "services", fields=(("spec.clusterIP", ""), ("spec.type", "ClusterIP")))
NODE = ApiKind("Node", "nodes", namespaced=False, fields=(("spec.unschedulable", "false"),))
CONFIG_MAP = ApiKind("ConfigMap", "configmaps")
SECRET = ApiKind("Secret", "secrets")
# Under this name, the server leaves out all but the metadata.
SECRET_METADATA = ApiKind("PartialObjectMetadata", "secrets")
EVENT = ApiKind("Event", "events")
LEASE = ApiKind("Lease", "leases", "coordination.k8s.io")
NAMESPACE = ApiKind("Namespace", "namespaces", namespaced=False)
# Read only to see whether kubernetes-pfsense-controller still runs.
DEPLOYMENT = ApiKind("Deployment", "deployments", "apps")
GATEWAY = ApiKind("Gateway", "gateways", GATEWAY_GROUP, None)
LISTENER_SET = ApiKind("ListenerSet", "listenersets", GATEWAY_GROUP, None)
REFERENCE_GRANT = ApiKind("ReferenceGrant", "referencegrants", GATEWAY_GROUP, None)
ROUTES = (
    ApiKind("GRPCRoute", "grpcroutes", GATEWAY_GROUP, None),
    ApiKind("HTTPRoute", "httproutes", GATEWAY_GROUP, None),
    ApiKind("TLSRoute", "tlsroutes", GATEWAY_GROUP, None),
)
