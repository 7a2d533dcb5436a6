# SPDX-License-Identifier: GPL-3.0-or-later
"""Points this host's files at the endpoint, or back."""

from __future__ import annotations

from ..system import NodeError, run, wait, write
from .api import Api
from .files import ProgramFile, UrlFile, control_plane_files, kubelet_file, network_files
from .job import Job
from .kubeconfig import with_server
from .records import Records


def switch_node(job: Job) -> None:
    records = Records(job)
    _switch_kubelet(job, records)
    for file in network_files():
        _switch_file(job, records, file)


def switch_kubeconfigs(job: Job) -> None:
    records = Records(job)
    for file in control_plane_files(job):
        if _switch_file(job, records, file) and isinstance(file, ProgramFile):
            job.report.warnings.append(f"{file.program} reads {file.path} only when it starts. Restart it.")


def _switch_file(job: Job, records: Records, file: UrlFile) -> bool:
    name, current = str(file.path), file.url()
    url = records.destination(name, current, file.stays(job, current))
    if url is None:
        return False
    # The kubeadm file of a cluster that had no endpoint goes back to none.
    if url:
        job.require_path(name, url)
    text = file.text_with(url)
    if not job.report.check_mode:
        records.remember({name: current}, {})
        if isinstance(file, ProgramFile):
            earlier = job.journal.readers.get(name, {})
            job.journal.readers[name] = {process: earlier.get(process, current) for process in file.processes()}
            job.journal.save()
        write(file.path, text)
    job.report.change(name, current, url)
    return True


def _switch_kubelet(job: Job, records: Records) -> None:
    name, current, journal = str(job.kubelet.path), job.kubelet.server, job.journal
    moves_to = records.destination(name, current, kubelet_file(job).stays(job, current))
    if moves_to is None and journal.kubelet_had is None:
        return
    url = moves_to or current
    job.require_path(name, url)
    if not job.report.check_mode:
        if moves_to:
            records.remember({name: current}, {})
            journal.kubelet_had = current
            journal.save()
        try:
            _restart_kubelet(job, url)
        except NodeError as error:
            raise NodeError(f"{error} {_after_failure(job, url)}") from None
    if moves_to:
        job.report.change(name, current, url)
    job.report.change("kubelet", "running", f"restarted with {url}")


def _after_failure(job: Job, url: str) -> str:
    """Takes the kubelet back if it can, and says where it is."""
    path, previous, remedy = job.kubelet.path, job.journal.kubelet_had, "Mend the kubelet, then run again."
    if job.rollback or not previous or previous == url:
        return f"{path} names {url}. {remedy}"
    obstacle = job.try_path(previous, patient=False)
    if obstacle:
        return f"{path} names {url}, as there is no way back: {obstacle} {remedy}"
    try:
        _restart_kubelet(job, previous)
    except NodeError as error:
        return f"{path} names {previous} again, but that did not help: {error} {remedy}"
    return f"The kubelet is back on {previous}. See its log, then run again."


def _restart_kubelet(job: Job, url: str) -> None:
    server = Api(job.as_kubelet, url)

    def renewed_at() -> object:
        lease = server.get(f"/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/{node}")
        return lease and lease["spec"].get("renewTime")

    def check_renewed() -> None:
        if renewed_at() in (last, None):
            raise NodeError(f"The kubelet of {node} did not renew its lease through {url} within {job.timeout} s.")

    node = job.node_name
    write(job.kubelet.path, with_server(job.kubelet.text, url))
    run(["sh", "-c", job.kubelet_restart_command])
    # Read after the restart, so that a last renewal by the old process does not count. No clocks are compared.
    last = wait(renewed_at, job.timeout)
    wait(check_renewed, job.timeout)
    job.journal.kubelet_had = None
    job.journal.save()
