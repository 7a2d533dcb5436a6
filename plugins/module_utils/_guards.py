# SPDX-License-Identifier: GPL-3.0-or-later
"""The reasons to stop a whole run before it writes."""

from __future__ import annotations

from dataclasses import replace

from ._draft import Status
from ._errors import EdgeError
from ._kind import Entry, Service
from ._marker import UNKNOWN_CLUSTER, cluster_tag
from ._reconcile import Reconciler
from ._request import STRICT_CAUSES, Plan, Request
from ._resources.catalog import KINDS

FREE_DELETIONS = 3


def bound_cluster(plan: Plan, request: Request) -> str:
    """The cluster tag for this run's markers. Stops if the owner's entries came from another cluster."""
    saved = plan.draft.original()
    held = [
        (kind, entry.marker)
        for kind in KINDS.values()
        for entry in kind.storage.load(saved)
        if entry.marker and entry.marker.cluster and entry.marker.is_of(request.owner)
    ]
    tags = sorted({marker.cluster for _kind, marker in held})
    if not request.cluster_id:
        return tags[0] if tags else ""
    if request.cluster_id == UNKNOWN_CLUSTER:
        remedy = "Allow these credentials to get the namespace kube-system."
        if tags:
            raise EdgeError(
                f"Owner {request.owner} is bound to one cluster, and this cluster's identity cannot be read. "
                f"{remedy} Nothing was changed."
            )
        plan.warnings.append(f"The cluster's identity cannot be read, so owner {request.owner} is not bound. {remedy}")
        return ""
    tag = cluster_tag(request.cluster_id)
    if set(tags) - {tag} and not request.rebind:
        raise EdgeError(
            f"Owner {request.owner} is bound to another cluster: its entries carry @{min(set(tags) - {tag})}, and this "
            f"cluster is @{tag}. Check the kubeconfig and context, or choose another owner. If the cluster was "
            "rebuilt, run once with pfsense_rebind=true (module option rebind). Nothing was changed."
        )
    if set(tags) - {tag}:
        _rebind(plan, request.owner, tag)
    return tag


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


def guard_deletions(reconciler: Reconciler, removals: list[Entry], request: Request) -> None:
    doomed = [entry for entry in removals if reconciler.is_own(entry)]
    if request.allow_mass_delete or len(doomed) <= max(FREE_DELETIONS, len(reconciler.own) / 2):
        return
    examples = ", ".join(reconciler.kind.label_of(entry.values) for entry in doomed[:3])
    raise EdgeError(
        f"This run would remove {len(doomed)} of the {len(reconciler.own)} {reconciler.kind.noun}s of owner "
        f"{request.owner} in scope {reconciler.part.scope} ({examples}, ...). Check the cluster, namespaces and "
        "selectors. If it is intended, run once with pfsense_allow_mass_delete=true (module option "
        "allow_mass_delete). Nothing was changed."
    )


def guard_strict(plan: Plan, request: Request) -> None:
    faults = [skip for skip in plan.skipped if skip.cause in STRICT_CAUSES]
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
