# SPDX-License-Identifier: GPL-3.0-or-later
"""The reasons to stop a whole run before it writes."""

from __future__ import annotations

from dataclasses import replace

from .._model.kind import Service
from .._model.marker import UNKNOWN_CLUSTER, cluster_tag
from .._model.request import STRICT_CAUSES, Binding, Plan, Request
from .._pfsense.catalog import KINDS, SERVICES
from .._pfsense.network import ha
from .._schema.draft import Status
from .._schema.errors import EdgeError


def bound_cluster(plan: Plan, request: Request) -> Binding:
    """Stops if the owner's entries came from another cluster."""
    saved = plan.draft.original()
    markers = (entry.marker for kind in KINDS.values() for entry in kind.storage.load(saved))
    tags = {marker.cluster for marker in markers if marker and marker.cluster and marker.is_of(request.owner)}
    if not request.cluster_id:
        return Binding(min(tags, default=""))
    if request.cluster_id == UNKNOWN_CLUSTER:
        remedy = "Allow these credentials to get the namespace kube-system."
        if tags:
            raise EdgeError(
                f"Owner {request.owner} is bound to one cluster, and this cluster's identity cannot be read. "
                f"{remedy} Nothing was changed."
            )
        plan.warnings.append(f"The cluster's identity cannot be read, so owner {request.owner} is not bound. {remedy}")
        return Binding()
    tag = cluster_tag(request.cluster_id)
    others = tags - {tag}
    if others and not request.rebind:
        raise EdgeError(
            f"Owner {request.owner} is bound to another cluster: its entries carry @{min(others)}, and this "
            f"cluster is @{tag}. Check the kubeconfig and context, or choose another owner. If the cluster was "
            "rebuilt, run once with pfsense_rebind=true (module option rebind). Nothing was changed."
        )
    if others:
        _rebind(plan, request.owner, tag)
    return Binding(tag, is_new=not tags)


def _rebind(plan: Plan, owner: str, tag: str) -> None:
    """Moves every entry of the owner, as one that is pending or in another scope would otherwise stop the next run."""
    for kind in KINDS.values():
        markers = (entry.marker for entry in kind.storage.load(plan.draft))
        for scope in sorted({marker.scope for marker in markers if marker and marker.is_of(owner)}):
            entries = [
                kind.storage.build(entry.values, replace(entry.marker, cluster=tag), entry, plan.draft)
                if entry.marker and entry.marker.is_of(owner, scope)
                else entry
                for entry in kind.storage.load(plan.draft)
            ]
            kind.storage.save(plan.draft, entries, owner, scope)
    plan.settings.append(f"bound owner {owner} to cluster @{tag}")


def guard_services(plan: Plan, request: Request) -> None:
    for service in (SERVICES[name] for name in sorted(plan.services)):
        status = plan.draft.status(service.name)
        if not status.installed:
            raise EdgeError(
                f"The {service.title} package is not installed on this firewall. "
                f"Install {service.package} under System > Package Manager. Nothing was changed."
            )
        if status.missing_functions:
            raise EdgeError(
                f"This version of pfSense or of its {service.title} lacks {', '.join(status.missing_functions)}. "
                "Update both; the playbook pfkube.edge.doctor shows the versions. Nothing was changed."
            )
        if (
            service.name in ha.SYNC_SWITCHES
            and not request.allow_secondary
            and ha.role(plan.draft.original()) == "secondary"
        ):
            raise EdgeError(
                "This firewall looks like the secondary of an HA pair, as all its CARP addresses have a skew of 100 or "
                f"more, and the primary would overwrite its {service.title} settings. Give the primary as pfsense_url "
                "and this one as pfsense_secondary_url. If nothing is copied to it, set pfsense_allow_secondary=true. "
                "Nothing was changed."
            )


def guard_strict(plan: Plan, request: Request) -> None:
    faults = list(dict.fromkeys(str(skip) for skip in plan.skipped if skip.cause in STRICT_CAUSES))
    if request.strict and faults:
        listed = "".join(f"\n- {skip}" for skip in faults[:20])
        raise EdgeError(
            f"Strict mode (pfsense_strict, module option strict) allows no conflict or faulty object, and there "
            f"are {len(faults)}. Nothing was changed.{listed}"
        )


def guard_unapplied_edits(service: Service, status: Status, request: Request) -> None:
    if status.unapplied_edits and not request.allow_unapplied_edits:
        raise EdgeError(
            f"{service.title} has changes that were saved in the GUI and not applied, and they would go live with "
            "this run. Apply them in the GUI, or set pfsense_allow_unapplied_edits=true (module option "
            "allow_unapplied_edits). Nothing was changed."
        )


def guard_running(plan: Plan, request: Request) -> None:
    """In strict mode, stops if a service would still be down after the run."""
    for service in (SERVICES[name] for name in sorted(plan.services) if request.strict):
        state = plan.draft.status(service.name).state
        if service.name in plan.applies and service.is_started_by_apply:
            continue
        if state == "stopped":
            remedy = "Start it under Status > Services."
        elif state == "disabled" and _has_entries(plan, service, request.owner):
            remedy = "Enable it under Services."
        else:
            continue
        raise EdgeError(
            f"{service.title} is {state}, so it serves nothing, and strict mode (pfsense_strict, module option strict) "
            f"does not allow that. {remedy} Nothing was changed."
        )


def _has_entries(plan: Plan, service: Service, owner: str) -> bool:
    kinds = (kind for kind in KINDS.values() if kind.service is service)
    return any(entry.marker and entry.marker.is_of(owner) for kind in kinds for entry in kind.storage.load(plan.draft))
