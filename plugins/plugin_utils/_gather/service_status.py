# SPDX-License-Identifier: GPL-3.0-or-later
"""Writes the addresses that the firewall has confirmed into the status of their Services, and clears dead ones."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from ...module_utils._schema.errors import EdgeError
from ...module_utils._schema.fields import Values
from ...module_utils._schema.tree import text
from ...module_utils._schema.values import first_few
from .._features.services import SERVICES
from .._kube.client.cluster import ClusterReader
from .._kube.client.transport import StatusError
from .._kube.kinds import SERVICE
from .._kube.reader import Forbidden
from .._kube.selection import Selection
from .._kube.sources.service import services
from .play import Play
from .settings import pooled_classes

_WRITERS = 8
_NAMED = 10
# What the server says when the Service has gone, or is no longer the one that was read.
_OVERTAKEN = (404, 422)


def with_status_written(result: Mapping[str, Any], play: Play, check_mode: bool) -> dict[str, Any]:
    """The result of a transaction, with what became of the statuses."""
    outcome, is_live = result.get("load_balancers") or [], result.get("checked_by_daemons")
    due = {one["source"]: one["addresses"] for one in outcome if one["addresses"] and not one["is_shown"]}
    released = {one["source"]: one["released"] for one in outcome if not one["addresses"] and is_live}
    cluster, dead = _cluster_and_dead(play, released) if due or released else (None, {})
    wanted: dict[str, list[str]] = {**due, **{source: [] for source in dead}}
    if not cluster or check_mode or not is_live:
        return _reporting(result, wanted, "would get", changed=bool(cluster and is_live and wanted))
    ours = pooled_classes(play) if due else []

    classes = {source: [dead[source]] if source in dead else ours for source in wanted}

    def write(source: str) -> EdgeError | None:
        return _write(cluster, source, wanted[source], classes[source])

    with ThreadPoolExecutor(_WRITERS) as writers:
        errors = {source: error for source, error in zip(wanted, writers.map(write, wanted), strict=True) if error}
    written = {source: addresses for source, addresses in wanted.items() if source not in errors}
    done = _reporting(result, written, "gets", changed=bool(written))
    overtaken = _overtaken(cluster, {source: classes[source] for source in errors if _may_be_overtaken(errors[source])})
    failed = [source for source in errors if source not in overtaken]
    if stale := {source: released[source] for source in failed if source in dead}:
        play.warnings.append(f"{_still_shown(stale)} {_cause(errors[min(stale)])}")
    if missing := [source for source in failed if source in due]:
        problem = f"The firewall serves {_listed(missing)}, but the status was not written."
        message = f"{problem} {_cause(errors[missing[0]])} The next run writes it."
        done |= {"failed": True, "msg": "\n".join(filter(None, [result.get("msg"), message]))}
    return done


def _cluster_and_dead(play: Play, released: Mapping[str, list[str]]) -> tuple[ClusterReader | None, dict[str, str]]:
    """The live cluster, if there is one. And by Service that still shows an address which it has lost, its class."""
    try:
        cluster = play.cluster
        settings = play.variables_of(SERVICES)
        listed = services(cluster, Selection(namespaces=tuple(settings["namespaces"]))) if released else []
    except EdgeError as error:
        if not released:
            raise
        play.warnings.append(f"{_still_shown(released)} The cluster cannot be read: {error}")
        return None, {}
    # One with no class that shows an address of ours was served by us, whatever the settings are now.
    ours = (service for service in listed if service["load_balancer_class"] in (settings["class"], ""))
    dead = {
        service["source"]: service["load_balancer_class"]
        for service in ours
        if set(service["addresses"]).intersection(released.get(service["source"], ()))
    }
    return cluster if isinstance(cluster, ClusterReader) else None, dead


def _write(cluster: ClusterReader, source: str, addresses: list[str], classes: Sequence[str]) -> EdgeError | None:
    _kind, namespace, name = source.split("/")
    # With ipMode VIP, nodes would take the traffic for the address themselves, and under IPVS even answer for it.
    status: Values = {"ingress": [{"ip": address, "ipMode": "Proxy"} for address in addresses]} if addresses else {}
    error = None
    for wanted in classes:
        steps: list[Values] = [
            {"op": "test", "path": "/spec/type", "value": "LoadBalancer"},
            {"op": "test", "path": "/spec/loadBalancerClass", "value": wanted or None},
            {"op": "add", "path": "/status/loadBalancer", "value": status},
        ]
        try:
            cluster.patch(f"/api/v1/namespaces/{namespace}/services/{name}/status", steps, "patch services/status")
        except EdgeError as refusal:
            error = refusal
            if not _may_be_overtaken(refusal):
                break
        else:
            return None
    return error


def _may_be_overtaken(error: EdgeError) -> bool:
    return isinstance(error, StatusError) and error.status in _OVERTAKEN


def _overtaken(cluster: ClusterReader, classes: Mapping[str, Sequence[str]]) -> set[str]:
    """Those that are no longer ours to write. An admission policy refuses with the same status as a failed test."""
    overtaken = set(classes)
    for namespace in {source.split("/")[1] for source in classes}:
        try:
            listing = cluster.listing(SERVICE, namespace, "")
        except EdgeError:
            return set()
        for raw in listing.objects if listing else ():
            source = f"Service/{namespace}/{text(raw, 'metadata/name')}"
            has_class = text(raw, "spec/loadBalancerClass") in classes.get(source, ())
            if has_class and text(raw, "spec/type") == "LoadBalancer":
                overtaken.discard(source)
    return overtaken


def _cause(error: EdgeError) -> str:
    if isinstance(error, Forbidden):
        return "This account lacks the right to patch services/status. Apply deploy/rbac-load-balancer.yml."
    if _may_be_overtaken(error):
        return f"{error.problem} Let this account through any admission policy for services/status."
    return str(error)


def _listed(names: Sequence[str]) -> str:
    return first_few(names, _NAMED)


def _still_shown(released: Mapping[str, list[str]]) -> str:
    listed = _listed([f"{source} ({', '.join(addresses)})" for source, addresses in released.items()])
    return (
        f"If they exist, these still show an address that is dead: {listed}. Clear each with kubectl patch service "
        """NAME --subresource=status --type=merge -p '{"status":{"loadBalancer":{"ingress":null}}}'."""
    )


def _reporting(
    result: Mapping[str, Any], statuses: Mapping[str, list[str]], verb: str, changed: bool
) -> dict[str, Any]:
    if not statuses:
        return dict(result)
    lines = [f"* {source} {verb} the status {', '.join(given) or '<pending>'}" for source, given in statuses.items()]
    more = [f"... and {len(lines) - _NAMED} more statuses"] if lines[_NAMED:] else []
    *first, last = result["summary"]
    summary = [*first, *lines[:_NAMED], *more, last]
    return {**result, "changed": result["changed"] or changed, "summary": summary, "statuses": dict(statuses)}
