# SPDX-License-Identifier: GPL-3.0-or-later
"""Kubernetes objects as sorted plain records. A malformed object gives a record with `problems`, never an error."""

from __future__ import annotations

from .declaration import Declaration, Resource, declarations
from .gateway import Attachment, GatewayRoute, gateway_routes, intersect
from .ingress import Ingress, IngressPath, IngressRule, ingresses
from .node import Node, nodes
from .record import Record
from .service import KubeService, ServicePort, services

__all__ = [
    "Attachment",
    "Declaration",
    "GatewayRoute",
    "Ingress",
    "IngressPath",
    "IngressRule",
    "KubeService",
    "Node",
    "Record",
    "Resource",
    "ServicePort",
    "declarations",
    "gateway_routes",
    "ingresses",
    "intersect",
    "nodes",
    "services",
]
