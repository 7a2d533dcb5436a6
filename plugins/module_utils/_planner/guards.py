# SPDX-License-Identifier: GPL-3.0-or-later
"""The reasons to stop a whole run before it writes."""

from __future__ import annotations

from dataclasses import replace

from .._model.hazard import Hazard
from .._model.kind import Service
from .._model.marker import UNKNOWN_CLUSTER, cluster_tag
from .._model.request import STRICT_CAUSES, Binding, Plan, Request
from .._schema.draft import Draft
from .._schema.errors import Aborted


def bound_cluster(plan: Plan, request: Request) -> Binding:
    """Stops if the owner's entries came from another cluster."""
    markers = request.catalog.markers(plan.draft.original())
    tags = {marker.cluster for _kind, marker in markers if marker.cluster and marker.is_of(request.owner)}
    if not request.cluster_id:
        return Binding(min(tags, default=""))
    if request.cluster_id == UNKNOWN_CLUSTER:
        remedy = "Allow these credentials to get the namespace kube-system."
        if tags:
            raise Aborted(
                f"Owner {request.owner} is bound to one cluster, and this cluster's identity cannot be read. {remedy}"
            )
        plan.warnings.append(f"The cluster's identity cannot be read, so owner {request.owner} is not bound. {remedy}")
        return Binding()
    tag = cluster_tag(request.cluster_id)
    others = tags - {tag}
    if others and not request.rebind:
        raise Aborted(
            f"Owner {request.owner} is bound to another cluster: its entries carry @{min(others)}, and this "
            f"cluster is @{tag}. Check the kubeconfig and context, or choose another owner. If the cluster was "
            "rebuilt, run once with pfsense_rebind=true (module option rebind)."
        )
    if others:
        _rebind(plan, request, tag)
    return Binding(tag, is_new=not tags)


def _rebind(plan: Plan, request: Request, tag: str) -> None:
    """Moves every entry of the owner, as one that is pending or in another scope would otherwise stop the next run."""
    owner, catalog = request.owner, request.catalog
    lists = {(kind.name, marker.scope) for kind, marker in catalog.markers(plan.draft) if marker.is_of(owner)}
    for kind in catalog.kinds.values():
        for scope in sorted(scope for name, scope in lists if name == kind.name):
            entries = kind.storage.load(plan.draft)
            for index, old in enumerate(entries):
                if old.marker and old.marker.is_of(owner, scope):
                    entries[index] = kind.storage.build(old.values, replace(old.marker, cluster=tag), old, plan.draft)
            kind.storage.save(plan.draft, entries, owner, scope)
    plan.settings.append(f"bound owner {owner} to cluster @{tag}")


def guard_services(plan: Plan, request: Request) -> None:
    for service in (request.catalog.services[name] for name in sorted(plan.services)):
        status = plan.draft.status(service.name)
        if not status.installed:
            raise Aborted(
                f"The {service.title} package is not installed on this firewall. "
                f"Install {service.package} under System > Package Manager."
            )
        if status.missing_functions:
            raise Aborted(
                f"This version of pfSense or of its {service.title} lacks {', '.join(status.missing_functions)}. "
                "Update both; the playbook pfkube.edge.doctor shows the versions."
            )
        if (
            service.sync_switch
            and not request.allow_secondary
            and request.catalog.ha_role(plan.draft.original()) == "secondary"
        ):
            raise Aborted(
                "This firewall looks like the secondary of an HA pair, as all its CARP addresses have a skew of 100 or "
                f"more, and the primary would overwrite its {service.title} settings. Give the primary as pfsense_url "
                "and this one as pfsense_secondary_url. If nothing is copied to it, set pfsense_allow_secondary=true."
            )


def guard_strict(plan: Plan, request: Request) -> None:
    faults = list(dict.fromkeys(str(skip) for skip in plan.skipped if skip.cause in STRICT_CAUSES))
    if request.strict and faults:
        raise Aborted(
            f"Strict mode (pfsense_strict, module option strict) allows no conflict or faulty object, and there "
            f"are {len(faults)}.",
            listed=faults[:20],
        )


def guard_unapplied_edits(service: Service, draft: Draft, request: Request) -> None:
    if request.allow_unapplied_edits:
        return
    if draft.status(service.name).unapplied_edits:
        raise Aborted(
            f"{service.title} has changes that were saved in the GUI and not applied, and they would go live with "
            "this run. Apply them in the GUI, or set pfsense_allow_unapplied_edits=true (module option "
            "allow_unapplied_edits)."
        )
    service.guard_other_edits(draft)


def guard_running(plan: Plan, request: Request) -> None:
    """In strict mode, stops if a service would still be down after the run, or would run with a hazard."""
    if not request.strict:
        return
    if hazards := [warning for warning in plan.warnings if isinstance(warning, Hazard)]:
        raise Aborted("Strict mode (pfsense_strict, module option strict) does not allow this.", listed=hazards[:20])
    for service in (request.catalog.services[name] for name in sorted(plan.services)):
        state = plan.draft.status(service.name).state
        if service.name in plan.applies and service.is_started_by_apply:
            continue
        if state == "stopped":
            remedy = "Start it under Status > Services."
        elif state == "disabled" and _has_entries(plan, service, request):
            remedy = "Enable it under Services."
        else:
            continue
        raise Aborted(
            f"{service.title} is {state}, so it serves nothing, and strict mode (pfsense_strict, module option strict) "
            f"does not allow that. {remedy}"
        )


def _has_entries(plan: Plan, service: Service, request: Request) -> bool:
    kinds = (kind for kind in request.catalog.kinds.values() if kind.service is service)
    entries = (entry for kind in kinds for entry in kind.storage.load(plan.draft))
    return any(entry.marker and entry.marker.is_of(request.owner) for entry in entries)
