# SPDX-License-Identifier: GPL-3.0-or-later
"""Points the cluster's objects at the endpoint, or back."""

from __future__ import annotations

import json
from functools import partial
from typing import Any

from .. import urls
from ..system import NodeError
from .job import Job
from .objects import FOR_JOINING, FOR_PODS, MOVE, ROUTER, UrlHolder, Workload, last_move
from .records import Records
from .rollout import STARTED_WITH, await_rollout, readers_of, restart, template_annotations


def switch_configmaps(job: Job) -> None:
    records = Records(job)
    for place in FOR_JOINING:
        _switch(job, records, place)


def switch_workloads(job: Job) -> None:
    records, router_follows_an_object = Records(job), False
    for place in FOR_PODS:
        earlier_changes = len(job.report.changes)
        move = _switch(job, records, place)
        url, moved = move.get("to", ""), "from" in move
        readers = readers_of(job, place) if url else []
        router_follows_an_object |= ROUTER in readers
        try:
            for workload in readers:
                if restart(job, workload, url, moved, partial(_require_path, job, place, url)):
                    await_rollout(job, workload)
        except NodeError as error:
            # Only what this run did is taken back: the path from before an earlier run may be gone by now.
            if job.rollback or job.report.check_mode or not moved or len(job.report.changes) == earlier_changes:
                raise
            raise NodeError(f"{error} {_take_back(job, records, place, move['from'])}") from None
    if not router_follows_an_object:
        _restart_router(job)


def stays(job: Job, place: UrlHolder, url: str) -> bool:
    return place in FOR_PODS and urls.is_loopback(url) and not job.switch_loopback


def _obstacle(job: Job, place: UrlHolder, url: str, patient: bool) -> str:
    """Why the object's readers must not get this URL, or nothing. Pods run on any node."""
    if place in FOR_PODS and job.plan is not None:
        obstacle: str = job.plan["obstacles"].get(url, f"The nodes have not tried {url}.")
        return obstacle or job.try_path(url, patient)
    if place in FOR_PODS and urls.is_loopback(url):
        return f"{url} is another path on each node, and only the playbook pfkube.edge.apiserver_migrate tries them."
    return job.try_path(url, patient)


def _require_path(job: Job, place: UrlHolder, url: str) -> None:
    obstacle = _obstacle(job, place, url, patient=True)
    if obstacle:
        raise NodeError(f"{place.name} is left as it is: {obstacle} Mend that, then run again.")


def _switch(job: Job, records: Records, place: UrlHolder) -> dict[str, Any]:
    """Returns the URL that the place names afterwards as `to`, with `from` if this run or another put it there."""
    found = job.cluster.get(place.path)
    current = place.read(found) if found else None
    if found is None or current is None:
        return {}
    move = last_move(place, found)
    url = records.destination(place.name, current, stays(job, place, current))
    if url is None:
        return move if move.get("to") == current else {"to": current}
    # kubeadm-config goes back to no endpoint if it had none.
    if url:
        _require_path(job, place, url)
    if job.rollback:
        records.publish()
    else:
        records.remember({}, {place.name: current})
    _write(job, records, place, url)
    return {"from": current, "to": url}


def _write(job: Job, records: Records, place: UrlHolder, url: str) -> None:
    before = ""

    def change(found: dict[str, Any]) -> bool:
        nonlocal before
        before = place.read(found) or ""
        place.write(found, url)
        move = {"from": before, "to": url, "migration": records.chosen[0].number}
        found["metadata"].setdefault("annotations", {})[MOVE] = json.dumps(move)
        if Workload(place.name) in place.readers:
            template_annotations(found)[STARTED_WITH] = url
        return True

    if job.cluster.edit(place.path, change, job.report.check_mode):
        job.report.change(place.name, before, url)


def _take_back(job: Job, records: Records, place: UrlHolder, previous: str) -> str:
    """Says where the place is afterwards."""
    obstacle = _obstacle(job, place, previous, patient=False)
    if obstacle:
        return f"{place.name} names {job.url}, as there is no way back: {obstacle}"
    _write(job, records, place, previous)
    for workload in readers_of(job, place):
        restart(job, workload, previous, moved=False)
    return f"{place.name} names {previous} again."


def _restart_router(job: Job) -> None:
    """Its kubeconfig is a file on each node, which the node has switched and tried."""
    if job.plan is None:
        if job.cluster.get(ROUTER.path):
            job.report.warnings.append(f"{ROUTER.name} reads its kubeconfig only when it starts. Restart it.")
        return
    started_with = " ".join(job.plan["router_urls"])
    if started_with and restart(job, ROUTER, started_with, moved=True):
        await_rollout(job, ROUTER)
