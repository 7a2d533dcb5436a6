# SPDX-License-Identifier: GPL-3.0-or-later
"""Restarts the pods of a workload, and waits for them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..system import NodeError, wait
from .job import Job
from .objects import UrlHolder, Workload, configmaps_of

# On a pod template: the URL that its pods started with. Changing it rolls them, and only once.
STARTED_WITH = "pfkube.edge/endpoint"


class _StalledError(NodeError):
    pass


def template_annotations(found: dict[str, Any]) -> dict[str, str]:
    annotations: dict[str, str] = found["spec"]["template"].setdefault("metadata", {}).setdefault("annotations", {})
    return annotations


def readers_of(job: Job, place: UrlHolder) -> list[Workload]:
    """The usual ones, and those that share their ConfigMap, as kube-router does where it replaces kube-proxy."""
    found = list(place.readers)
    if found and place.name.startswith("ConfigMap "):
        for kind in ("Deployment", "DaemonSet"):
            for each in job.cluster.items(f"/apis/apps/v1/namespaces/kube-system/{kind.lower()}s"):
                if place.name.rpartition("/")[2] in configmaps_of(each):
                    found.append(Workload(f"{kind} kube-system/{each['metadata']['name']}"))
    return list(dict.fromkeys(found))


def restart(job: Job, workload: Workload, url: str, moved: bool, check_first: Callable[[], None] | None = None) -> bool:
    """Returns whether there is a rollout of ours to wait for, perhaps from a run that was cut."""
    ours = False

    def stamp(found: dict[str, Any]) -> bool:
        nonlocal ours
        annotations = template_annotations(found)
        ours = moved or STARTED_WITH in annotations
        if not ours or annotations.get(STARTED_WITH) == url:
            return False
        if check_first:
            check_first()
        annotations[STARTED_WITH] = url
        return True

    if job.cluster.edit(workload.path, stamp, job.report.check_mode):
        job.report.change(workload.name, "running", f"restarted with {url}")
    return ours


def progress(found: dict[str, Any]) -> tuple[int, bool]:
    """How many pods are new, and whether all are new and available."""
    status = found.get("status", {})
    if status.get("observedGeneration", 0) < found["metadata"]["generation"]:
        return 0, False
    if found["kind"] == "DaemonSet":
        wanted, fields = status["desiredNumberScheduled"], ["updatedNumberScheduled", "numberAvailable"]
    else:
        wanted, fields = found["spec"]["replicas"], ["updatedReplicas", "availableReplicas", "replicas"]
    return status.get(fields[0], 0), all(status.get(field, 0) == wanted for field in fields)


def await_rollout(job: Job, workload: Workload) -> None:
    """The timeout starts again with each new pod, so it need not grow with the cluster."""
    if job.report.check_mode:
        return
    updated = 0

    def advance() -> bool:
        nonlocal updated
        found = job.cluster.get(workload.path)
        if found is None:
            return True
        if found["spec"].get("updateStrategy", {}).get("type") == "OnDelete":
            job.report.warnings.append(f"{workload.name} updates only on delete. Delete its pods one at a time.")
            return True
        count, done = progress(found)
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
