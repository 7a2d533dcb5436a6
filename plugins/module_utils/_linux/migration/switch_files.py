# SPDX-License-Identifier: GPL-3.0-or-later
"""Points this host's files at the endpoint, or back. A journal, written first, keeps each file's previous URL."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any

from .. import urls
from ..system import NodeError, read, run, wait, write
from . import x509
from .api import Api
from .job import Job
from .kubeadm_config import ClusterConfiguration
from .kubeconfig import Kubeconfig, with_server

_STATIC_PODS = ("controller-manager.conf", "scheduler.conf")
_ADMINISTRATORS = ("admin.conf", "super-admin.conf")


class Journal:
    """For one file: the `from` and `to` of its last move, and whether the kubelet's restart is still `pending`."""

    def __init__(self, job: Job, file: Path) -> None:
        self._path, self._file = job.state_dir / "journal.json", str(file)
        try:
            self._moves: dict[str, Any] = json.loads(read(self._path)) if self._path.exists() else {}
        except ValueError:
            raise NodeError(f"{self._path} is damaged. Restore it, or remove it and do without a rollback.") from None
        self.move: dict[str, Any] = self._moves.get(self._file, {})

    def save(self, move: dict[str, Any]) -> None:
        self.move = self._moves[self._file] = move
        self._path.parent.mkdir(mode=0o700, exist_ok=True)
        write(self._path, json.dumps({file: move for file, move in self._moves.items() if move}, indent=2))


def _is_own_server(job: Job, url: str) -> bool:
    if not job.own_url:
        return False
    host, port = urls.split(job.own_url)
    manifest = Path(job.config_dir, "manifests", "kube-apiserver.yaml")
    advertised = re.findall(r"--advertise-address=([\w.:]+)", read(manifest)) if manifest.exists() else []
    return urls.is_loopback(url) or urls.split(url) in [(urls.normal(own), port) for own in (host, *advertised)]


def switch_kubelet(job: Job) -> None:
    config = job.kubelet
    journal = Journal(job, config.path)
    stays = _is_own_server(job, config.server) or (urls.is_loopback(config.server) and not job.switch_loopback)
    url = job.destination(config.path, config.server, journal.move, stays)
    if url is None and not journal.move.get("pending"):
        return
    url = url or config.server
    job.require_path(config.path, url)
    if not job.report.check_mode:
        earlier = journal.move
        move = earlier if job.rollback or url == config.server else {"from": config.server, "to": url}
        journal.save({**move, "pending": True})
        try:
            _restart_kubelet(job, url)
        except NodeError as error:
            if job.rollback:
                raise NodeError(f"{error} {config.path} names {url}. Mend the kubelet, then run again.") from None
            _undo_kubelet(job, move["from"], error)
            journal.save({} if earlier.get("pending") else earlier)
            raise NodeError(f"{error} The kubelet is back on {move['from']}. See its log, then run again.") from None
        journal.save({} if job.rollback else {**move, "pending": False})
    if url != config.server:
        job.report.change(config.path, config.server, url)
    job.report.change("kubelet", "running", f"restarted with {url}")


def _undo_kubelet(job: Job, url: str, cause: NodeError) -> None:
    try:
        _restart_kubelet(job, url)
    except NodeError as error:
        raise NodeError(
            f"{cause} {job.kubelet.path} names {url} again, but that did not help: {error} "
            "Mend the kubelet, then run again."
        ) from None


def _restart_kubelet(job: Job, url: str) -> None:
    node = x509.node_name(job.kubelet.pem("client-certificate"))
    server = Api(job.as_kubelet, url)

    def renewed_at() -> object:
        lease = server.get(f"/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/{node}")
        return lease and lease["spec"].get("renewTime")

    def check_renewed() -> None:
        if renewed_at() in (last, None):
            raise NodeError(f"The kubelet of {node} did not renew its lease through {url} within {job.timeout} s.")

    write(job.kubelet.path, with_server(job.kubelet.text, url))
    run(["sh", "-c", job.kubelet_restart_command])
    # Read after the restart, so that a last renewal by the old process does not count. No clocks are compared.
    last = wait(renewed_at, job.timeout)
    wait(check_renewed, job.timeout)


def switch_kubeconfigs(job: Job) -> None:
    for path in [Path(job.config_dir, name) for name in (*_STATIC_PODS, *_ADMINISTRATORS)]:
        if path.exists():
            _switch_kubeconfig(job, Kubeconfig(path))
    for path in filter(Path.exists, map(Path, job.kubeconfigs)):
        config = _if_this_cluster(job, path)
        if config:
            _switch_kubeconfig(job, config)
    if Path(job.kubeadm_config).is_file():
        _switch_kubeadm_config(job, Path(job.kubeadm_config))


def _if_this_cluster(job: Job, path: Path) -> Kubeconfig | None:
    """A person's kubeconfig may be for any cluster, or for several."""
    try:
        config = Kubeconfig(path)
        theirs, ours = (x509.certificates_in(each.pem("certificate-authority")) for each in (config, job.kubelet))
    except NodeError as error:
        job.report.warnings.append(f"Left as it is: {error}")
        return None
    if set(theirs).isdisjoint(ours):
        job.report.notes.append(f"{path} is for another cluster")
        return None
    return config


def _switch_kubeconfig(job: Job, config: Kubeconfig) -> None:
    journal, is_pod = Journal(job, config.path), config.path.name in _STATIC_PODS
    stays = _is_own_server(job, config.server) if is_pod else urls.is_loopback(config.server)
    url = job.destination(config.path, config.server, journal.move, stays)
    if url:
        job.require_path(config.path, url)
        _save(job, journal, config.path, with_server(config.text, url), config.server, url)
        if is_pod:
            job.report.warnings.append(
                f"kube-{config.path.stem} reads {config.path} only when it starts. "
                f"Restart it before you retire {config.server}."
            )


def _switch_kubeadm_config(job: Job, path: Path) -> None:
    journal, config = Journal(job, path), ClusterConfiguration(read(path), str(path))
    current = config.endpoint()
    url = job.destination(path, current, journal.move, stays=False)
    if url is not None:
        config.set_endpoint(url)
        _save(job, journal, path, config.text(), current, url)


def _save(job: Job, journal: Journal, path: Path, text: str, before: str, after: str) -> None:
    if not job.report.check_mode:
        if not job.rollback:
            journal.save({"from": before, "to": after})
        write(path, text)
        if job.rollback:
            journal.save({})
    job.report.change(path, before, after)
