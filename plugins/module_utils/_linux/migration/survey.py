# SPDX-License-Identifier: GPL-3.0-or-later
"""Finds which clients use which URL. What cannot be read is named as unknown, and stops nothing."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from .. import urls
from ..system import NodeError, Report, read
from . import kubeconfig, x509
from .files import ProgramFile, UrlFile, control_plane_files, is_own_server, kubelet_file, network_files
from .job import Job
from .objects import FOR_PODS, HOLDERS, ROUTER, UrlHolder, Workload, last_move, url_in_data, url_in_environment
from .records import Records
from .rollout import STARTED_WITH, progress, readers_of, template_annotations
from .switch_objects import stays


@dataclass(frozen=True)
class Client:
    name: str
    # None if it is not known, and empty if the client names no endpoint.
    url: str | None
    remark: str = ""
    # Whether it is a file or an object that the steps edit, whether a migration would, and whether pods read it.
    edited: bool = False
    moves: bool = False
    for_pods: bool = False
    # Whether it dials its own host's API server, and so no endpoint.
    direct: bool = False


def _or_unknown(name: object, find: Callable[[], Iterator[Client]]) -> list[Client]:
    try:
        return list(find())
    except (NodeError, OSError) as error:
        return [Client(str(name), None, str(error))]


def _is_direct(job: Job, url: str) -> bool:
    """On another port, localhost is a proxy."""
    return is_own_server(job, url) and urls.split(url)[1] == urls.split(job.own_url)[1]


def _in_file(job: Job, file: UrlFile) -> Iterator[Client]:
    url = file.url()
    yield Client(str(file.path), url, edited=True, moves=not file.stays(job, url), direct=_is_direct(job, url))
    if isinstance(file, ProgramFile):
        for earlier in set(file.urls_in_use(job)) - {url}:
            yield Client(file.program, earlier, "until it is restarted", direct=_is_direct(job, earlier))


def _quiet(job: Job) -> Job:
    """What the steps say of a file that they leave is not repeated."""
    return replace(job, report=Report(job.report.check_mode))


def _on_host(job: Job) -> list[Client]:
    files = [kubelet_file(job), *network_files(), *(control_plane_files(_quiet(job)) if job.own_url else [])]
    clients = [client for file in files for client in _or_unknown(file.path, partial(_in_file, job, file))]
    had = job.journal.kubelet_had
    if had is not None:
        clients.append(
            Client("kubelet", None if had in ("", job.kubelet.server) else had, "its restart is unconfirmed")
        )
    return clients


def _in_object(job: Job, place: UrlHolder, found: dict[str, Any]) -> Iterator[Client]:
    url = place.read(found)
    if url is not None:
        yield Client(place.name, url, edited=True, moves=not stays(job, place, url), for_pods=place in FOR_PODS)


def _in_objects(job: Job, records: Records) -> list[Client]:
    found = [_or_unknown(each[0].name, partial(_in_object, job, *each)) for each in records.holders.items()]
    return [client for clients in found for client in clients]


def _running_nodes(job: Job) -> list[str]:
    """The cluster marks a node whose kubelet is silent as Ready=Unknown."""

    def is_down(node: dict[str, Any]) -> bool:
        conditions = node.get("status", {}).get("conditions", [])
        return any((each["type"], each["status"]) == ("Ready", "Unknown") for each in conditions)

    return [node["metadata"]["name"] for node in job.cluster.items("/api/v1/nodes") if not is_down(node)]


def _answer(job: Job, more_objects: Callable[[Records], list[Client]], more_files: list[Client]) -> None:
    records = Records(job)
    job.report.answer.update(
        node=job.node_name,
        files=list(map(asdict, [*_on_host(job), *more_files])),
        migrations=list(map(asdict, records.known)),
    )
    if job.own_url:
        # Another control-plane host may answer for the cluster.
        with suppress(NodeError):
            nodes = _running_nodes(job)
            if records.holders:
                objects = [*_in_objects(job, records), *more_objects(records)]
                job.report.answer.update(running_nodes=nodes, objects=list(map(asdict, objects)))


def before(job: Job) -> None:
    """The clients that the steps edit, and this host's knowledge of earlier migrations."""
    _answer(job, lambda _records: [], [])


def after(job: Job) -> None:
    """Also the pods that have yet to follow, and the clients that are left to the operator."""
    names = _endpoint_names(job) if job.own_url else []

    def more_objects(records: Records) -> list[Client]:
        pods = _or_unknown("Pods", partial(_in_pods, job, records))
        return pods + _or_unknown("Other workloads", partial(_in_other_workloads, job, names))

    _answer(job, more_objects, _or_unknown("Other kubeconfigs", partial(_in_other_kubeconfigs, job, names)))


def record_clients(job: Job) -> None:
    """Notes where every client is, also one that the migration will not reach or need not move."""
    records = Records(job)
    found = _on_host(job), _in_objects(job, records) if job.own_url else []
    files, objects = ({each.name: each.url or "" for each in clients if each.edited} for clients in found)
    records.remember(files, objects)


def try_paths(job: Job) -> None:
    """Tries from this node each URL that pods may get. Whether a failure matters is up to the step that moves them."""
    wanted: dict[str, bool] = job.plan["paths"] if job.plan else {}
    obstacles = {url: job.try_path(url, patient) for url, patient in wanted.items()}
    job.report.answer.update(node=job.node_name, obstacles=obstacles, router_url="", router_switched=False)
    for file in network_files():
        # A preview has not changed the file.
        planned = Records(_quiet(job)).destination(str(file.path), file.url(), file.stays(job, file.url()))
        switched = bool(planned) or str(file.path) in job.journal.readers
        job.report.answer.update(router_url=planned or file.url(), router_switched=switched)
    if job.own_url:
        with suppress(NodeError):
            job.report.answer["running_nodes"] = _running_nodes(job)


def _in_pods(job: Job, records: Records) -> Iterator[Client]:
    seen = set()
    for place, found in records.holders.items():
        for workload in readers_of(job, place):
            seen.add(workload)
            yield from _lagging(job, workload, place.read(found), last_move(place, found))
    if ROUTER not in seen:
        yield from _lagging(job, ROUTER, None, {})


def _lagging(job: Job, workload: Workload, url: str | None, move: dict[str, Any]) -> Iterator[Client]:
    found = job.cluster.get(workload.path)
    if found is None:
        return
    stamp, previous = template_annotations(found).get(STARTED_WITH), move.get("from") if move.get("to") == url else None
    started_with = stamp or previous
    if url and started_with and started_with != url:
        yield Client(f"pods of {workload.name}", started_with, "until they are restarted")
    elif stamp and not progress(found)[1]:
        yield Client(f"pods of {workload.name}", previous, "their rollout is unfinished")


def _endpoint_names(job: Job) -> list[str]:
    """A client can use only a name in the certificate. Those of the Service `kubernetes` are no endpoint's."""
    with suppress(NodeError, OSError):
        names = x509.names_in(read(Path(job.cert_dir, "apiserver.crt")))
        return [name for name in names if name != "kubernetes" and not name.startswith("kubernetes.default")]
    return []


def _is_among(url: str, names: list[str]) -> bool:
    with suppress(NodeError):
        return not x509.uncovered([urls.split(url)[0]], names)
    return False


def _in_other_kubeconfigs(job: Job, names: list[str]) -> Iterator[Client]:
    for path in filter(Path.is_file, map(Path, job.kubeconfigs if names else [])):
        servers = kubeconfig.servers(read(path))
        for url in servers if len(servers) > 1 else ():
            if _is_among(url, names):
                yield Client(str(path), url, "edit it yourself", direct=_is_direct(job, url))


def _in_other_workloads(job: Job, names: list[str]) -> Iterator[Client]:
    service = job.cluster.get("/api/v1/namespaces/default/services/kubernetes")
    names = [name for name in names if not service or name not in service["spec"].get("clusterIPs", [])]
    calico = {"fieldSelector": "metadata.name=kubernetes-services-endpoint"}
    lists = [("ConfigMap", job.cluster.items("/api/v1/configmaps", **calico), url_in_data)] + [
        (kind, job.cluster.items(f"/apis/apps/v1/{kind.lower()}s"), url_in_environment)
        for kind in ("DaemonSet", "Deployment", "StatefulSet")
    ]
    for kind, items, url_in in lists:
        for found in items:
            name, url = f"{kind} {found['metadata']['namespace']}/{found['metadata']['name']}", url_in(found)
            if url and _is_among(url, names) and all(name != place.name for place in HOLDERS):
                yield Client(name, url, "edit it yourself")
