# SPDX-License-Identifier: GPL-3.0-or-later
"""kubernetes-pfsense-controller's annotation that gives an object a shared frontend of its own."""

from __future__ import annotations

import json

from ...module_utils._model.marker import digest
from ...module_utils._schema.errors import Refusal
from ...module_utils._schema.fields import Values
from .._kube.sources.record import Record
from .definitions import frontend_from

_ANNOTATION = "haproxy-ingress-proxy.pfsense.org/frontendDefinitionTemplate"
_NOT_THE_TEMPLATES = ("desc", "status", "secondary", "primary_frontend")


def templated_frontends(record: Record, parents: list[str], owner: str, trusted: list[str]) -> list[Values]:
    """A shared frontend for each parent, with the template's certificates and rules. The routes stay packed."""
    written = record["annotations"].get(_ANNOTATION, "").strip()
    if not written or not parents:
        return []
    # The template may be what restricts access, so the object is not routed without it.
    if record["namespace"] not in trusted:
        raise Refusal(
            f"{_ANNOTATION} holds HAProxy directives; add its namespace to pfsense_ingress_trusted_namespaces"
        )
    try:
        template = json.loads(written)
    except (ValueError, RecursionError) as error:
        raise Refusal(f"{_ANNOTATION} is not JSON ({error}); correct it") from None
    if not isinstance(template, dict):
        raise Refusal(f"{_ANNOTATION} is not a JSON object; correct it")
    shared = {key: value for key, value in template.items() if key not in _NOT_THE_TEMPLATES}
    frontends = []
    for parent in parents:
        name = f"pfkube-{record['name'][:40]}-{digest(owner, record['source'], parent)}"
        frontends.append({**frontend_from({**shared, "name": name}), "parent": parent, "source": record["source"]})
    return frontends
