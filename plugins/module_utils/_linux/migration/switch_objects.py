# SPDX-License-Identifier: GPL-3.0-or-later
"""Points the cluster's objects at the endpoint, or back. Each carries its previous URL, saved in the same write."""

from __future__ import annotations

import json
from dataclasses import replace
from typing import Any

from .. import urls
from ..system import NodeError, wait
from .job import Job
from .objects import FOR_JOINING, FOR_PODS, UrlHolder, Workload

_MOVE = "pfkube.edge/endpoint-move"
# On a pod template: the URL that its pods started with. Changing it rolls them, and only once.
_STARTED_WITH = "pfkube.edge/endpoint"


class _StalledError(NodeError):
    pass


def switch_configmaps(job: Job) -> None:
    for place in FOR_JOINING:
        _switch(job, place)


def switch_workloads(job: Job) -> None:
    for place in FOR_PODS:
        earlier_changes = len(job.report.changes)
        url, moved = _switch(job, place)
        try:
            for workload in place.readers:
                if url and _restart(job, workload, url, moved) and not job.report.check_mode:
                    _await_rollout(job, workload)
        except NodeError as error:
            # Only what this run did is taken back: the path from before an earlier run may be gone by now.
            if job.rollback or job.report.check_mode or not moved or len(job.report.changes) == earlier_changes:
                raise
            undoing = replace(job, mode="rollback")
            previous = _switch(undoing, place)[0]
            for workload in place.readers:
                _restart(undoing, workload, previous, moved=False)
            raise NodeError(f"{error} {place.name} names {previous} again.") from None


def _last_move(place: UrlHolder, found: dict[str, Any]) -> dict[str, str]:
    try:
        move = json.loads(found["metadata"].get("annotations", {}).get(_MOVE, "{}"))
        return move and {"from": move["from"], "to": move["to"]}
    except (ValueError, KeyError, TypeError):
        raise NodeError(f"{place.name} has a damaged annotation {_MOVE}. Remove it.") from None


def _switch(job: Job, place: UrlHolder) -> tuple[str, bool]:
    """Returns the URL that the place names afterwards, and whether a migration or this rollback put it there."""
    before = after = ""
    moved = False

    def change(found: dict[str, Any]) -> bool:
        nonlocal before, after, moved
        current, move = place.read(found), _last_move(place, found)
        if current is None:
            return False
        local = bool(place.readers) and urls.is_loopback(current)
        url = job.destination(place.name, current, move, stays=local and not job.switch_loopback)
        before, after = current, current if url is None else url
        moved = url is not None or move.get("to") == current
        if url is None:
            return False
        # A loopback URL means something else on each host.
        if url and not urls.is_loopback(url):
            job.require_path(place.name, url)
        place.write(found, url)
        annotations = found["metadata"].setdefault("annotations", {})
        if job.rollback:
            del annotations[_MOVE]
        else:
            annotations[_MOVE] = json.dumps({"from": current, "to": url})
        if Workload(place.name) in place.readers:
            _template_annotations(found)[_STARTED_WITH] = url
        return True

    if job.cluster.edit(place.path, change, job.report.check_mode):
        job.report.change(place.name, before, after)
    return after, moved


def _template_annotations(found: dict[str, Any]) -> dict[str, str]:
    annotations: dict[str, str] = found["spec"]["template"].setdefault("metadata", {}).setdefault("annotations", {})
    return annotations


def _restart(job: Job, workload: Workload, url: str, moved: bool) -> bool:
    """Returns whether there is a rollout of ours to wait for, perhaps from a run that was cut."""
    ours = False

    def stamp(found: dict[str, Any]) -> bool:
        nonlocal ours
        annotations = _template_annotations(found)
        ours = moved or _STARTED_WITH in annotations
        if not ours or annotations.get(_STARTED_WITH) == url:
            return False
        annotations[_STARTED_WITH] = url
        return True

    if job.cluster.edit(workload.path, stamp, job.report.check_mode):
        job.report.change(workload.name, "running", f"restarted with {url}")
    return ours


def _progress(found: dict[str, Any]) -> tuple[int, bool]:
    """How many pods are new, and whether all are new and available."""
    status = found.get("status", {})
    if status.get("observedGeneration", 0) < found["metadata"]["generation"]:
        return 0, False
    if found["kind"] == "DaemonSet":
        wanted, fields = status["desiredNumberScheduled"], ["updatedNumberScheduled", "numberAvailable"]
    else:
        wanted, fields = found["spec"]["replicas"], ["updatedReplicas", "availableReplicas", "replicas"]
    return status.get(fields[0], 0), all(status.get(field, 0) == wanted for field in fields)


def _await_rollout(job: Job, workload: Workload) -> None:
    """The timeout starts again with each new pod, so it need not grow with the cluster."""
    updated = 0

    def advance() -> bool:
        nonlocal updated
        found = job.cluster.get(workload.path)
        if found is None:
            return True
        if found["spec"].get("updateStrategy", {}).get("type") == "OnDelete":
            job.report.warnings.append(f"{workload.name} updates only on delete. Delete its pods one at a time.")
            return True
        count, done = _progress(found)
        if not done and count <= updated:
            raise _StalledError(f"The rollout of {workload.name} stands still after {count} new pods.")
        updated = count
        return done

    try:
        while not wait(advance, job.timeout):
            pass
    except _StalledError as error:
        if not job.rollback:
            raise NodeError(f"{error} See why its pods are not ready, then run again.") from None
        # A node that is down must not keep the rest on the path that is being left.
        job.report.warnings.append(f"{error} The rollback goes on; see why its pods are not ready.")
