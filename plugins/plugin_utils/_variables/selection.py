# SPDX-License-Identifier: GPL-3.0-or-later
"""The variables that the roles pfsense_dns and pfsense_ingress both have."""

from __future__ import annotations

from ...module_utils._schema.values import BOOL, WORDS, choice, list_of
from .table import Variable
from .value_types import NAMES, NAMESPACED, PATTERN, TEXTS


def selection_fields(*sources: str, switch: str, off_until_listed: tuple[str, ...]) -> list[Variable]:
    """The variables by which a feature chooses its objects. `switch` is the annotation that enables one."""
    further = ", ".join(f"V({source})" for source in off_until_listed)
    return [
        Variable(
            "sources",
            list_of(choice(*sources, *off_until_listed)),
            default=list(sources),
            description=f"Which kinds of object to read. Off until listed: {further}.",
        ),
        Variable(
            "default_enabled",
            BOOL,
            default=True,
            description=f"Whether an Ingress or route without the annotation C({switch}) is published.",
        ),
        Variable("namespaces", NAMES, default=[], description="The namespaces to read. If empty, all."),
        Variable(
            "classes",
            TEXTS,
            default=[],
            description="The ingress classes and Gateway classes to publish. If empty, all.",
        ),
        Variable(
            "gateways",
            list_of(NAMESPACED),
            default=[],
            description="The Gateways whose routes to publish, each as C(namespace/name). If empty, all.",
        ),
        Variable("label_selector", WORDS, default="", description="A label selector for Ingresses and routes."),
        Variable("field_selector", WORDS, default="", description="A field selector for Ingresses and routes."),
        Variable(
            "allowed_hosts",
            PATTERN,
            default="",
            description="A regular expression that must be found in a host. Anchor it to match the whole host.",
        ),
    ]
