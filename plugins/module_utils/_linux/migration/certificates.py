# SPDX-License-Identifier: GPL-3.0-or-later
"""Adds names to the API server's certificate. kubeadm signs in a staging folder, and the server reloads by itself."""

from __future__ import annotations

import hashlib
import json
import tempfile
from pathlib import Path
from typing import Any

from .. import urls
from ..system import NodeError, program, read, run, wait, write
from . import x509
from .api import Api
from .job import Job
from .kubeadm_config import ClusterConfiguration
from .objects import KUBEADM_CONFIG, cluster_configuration

_CERTIFICATE, _KEY = "apiserver.crt", "apiserver.key"
_UNTOUCHED = ("ca.crt", "ca.key", "sa.key")


def missing_names(job: Job) -> list[str]:
    """Also refuses a host on which they cannot be added."""
    folder = Path(job.cert_dir)
    if not (folder / _CERTIFICATE).exists():
        raise NodeError(f"{folder / _CERTIFICATE} does not exist. Set apiserver_endpoint_cert_dir to its folder.")
    missing = x509.uncovered(job.names, x509.names_in(read(folder / _CERTIFICATE)))
    if missing:
        if not (folder / "ca.key").exists():
            raise NodeError(
                f"{folder / 'ca.key'} does not exist, so the CA is external. Have it issue {_CERTIFICATE} with the "
                f"present names and {', '.join(missing)}, then run again. Do not make a new CA."
            )
        program(job.kubeadm)
    return missing


def add_names(job: Job) -> None:
    folder = Path(job.cert_dir)
    missing = missing_names(job)
    # A run that was cut between its two renames has left the new key beside the old certificate.
    if missing or not x509.is_pair(folder / _CERTIFICATE, folder / _KEY):
        _replace(job, folder, missing)
    elif not job.report.check_mode:
        _await_reload(job, folder)
    _record(job)


def _fingerprints(folder: Path) -> list[bytes]:
    return [hashlib.sha256((folder / name).read_bytes()).digest() for name in _UNTOUCHED if (folder / name).exists()]


def _check_served(job: Job, folder: Path) -> None:
    if job.cluster.certificate() not in x509.certificates_in(read(folder / _CERTIFICATE)):
        raise NodeError(f"{job.own_url} does not serve {folder / _CERTIFICATE}.")


def _copy_pair(source: Path, target: Path) -> None:
    for name, mode in ((_KEY, 0o600), (_CERTIFICATE, 0o644)):
        write(target / name, read(source / name), mode)


def _replace(job: Job, folder: Path, missing: list[str]) -> None:
    try:
        wait(lambda: _check_served(job, folder), job.timeout)
    except NodeError as error:
        raise NodeError(f"{error} Check that the API server runs, and apiserver_endpoint_cert_dir.") from None
    fingerprints, present = _fingerprints(folder), x509.names_in(read(folder / _CERTIFICATE))
    with tempfile.TemporaryDirectory() as staging:
        try:
            issued = _issue(job, folder, Path(staging), present + missing)
        except NodeError as error:
            raise NodeError(f"{folder / _CERTIFICATE} is left as it is: {error} Mend that, then run again.") from None
        if not job.report.check_mode:
            _install(job, folder, Path(staging), fingerprints)
    job.report.change(folder / _CERTIFICATE, "\n".join(sorted(present)), "\n".join(sorted(issued)))


def _issue(job: Job, folder: Path, staging: Path, names: list[str]) -> list[str]:
    """From the cluster's own configuration, which knows the key type, the lifetime and the service address."""
    for name in ("ca.crt", "ca.key"):
        (staging / name).symlink_to((folder / name).resolve())
    config = cluster_configuration(job.cluster.get(KUBEADM_CONFIG))
    config.put("certificatesDir", str(staging))
    config.add_names(names)
    host = {
        "apiVersion": config.get("apiVersion"),
        "kind": "InitConfiguration",
        "localAPIEndpoint": {"advertiseAddress": urls.split(job.own_url)[0]},
        # No runtime is contacted. Naming one keeps kubeadm from searching, which fails where there are two.
        "nodeRegistration": {"name": job.node_name, "criSocket": f"unix://{staging}/unused.sock"},
    }
    lines = "".join(f"{key}: {json.dumps(value)}\n" for key, value in host.items())
    write(staging / "kubeadm.yaml", f"{lines}---\n{config.text()}")
    run([job.kubeadm, "init", "phase", "certs", "apiserver", "--config", staging / "kubeadm.yaml"])
    if not x509.is_pair(staging / _CERTIFICATE, staging / _KEY):
        raise NodeError("kubeadm made no matching certificate and key.")
    run(["openssl", "verify", "-partial_chain", "-CAfile", folder / "ca.crt", staging / _CERTIFICATE])
    issued = x509.names_in(read(staging / _CERTIFICATE))
    lost = x509.uncovered(names, issued)
    if lost:
        raise NodeError(f"kubeadm made a certificate without {', '.join(lost)}.")
    return issued


def _install(job: Job, folder: Path, staging: Path, fingerprints: list[bytes]) -> None:
    job.state_dir.mkdir(mode=0o700, exist_ok=True)
    if x509.is_pair(folder / _CERTIFICATE, folder / _KEY):
        _copy_pair(folder, job.state_dir)
    try:
        _copy_pair(staging, folder)
        _await_reload(job, folder)
        if _fingerprints(folder) != fingerprints:
            raise NodeError(f"One of {', '.join(_UNTOUCHED)} in {folder} changed during the step.")
    except (NodeError, OSError) as error:
        _copy_pair(job.state_dir, folder)
        raise NodeError(f"{error} The previous certificate and key are back. Mend that, then run again.") from None


def _await_reload(job: Job, folder: Path) -> None:
    def check() -> None:
        _check_served(job, folder)
        for name in job.names:
            Api(job.as_kubelet, job.own_url, name.replace("*", "any")).certificate()

    try:
        wait(check, job.timeout)
    except NodeError:
        if not job.apiserver_restart_command:
            raise
        run(["sh", "-c", job.apiserver_restart_command])
        job.report.change("kube-apiserver", "serving the previous certificate", "restarted")
        wait(check, job.timeout)
    # The next host's turn comes only when this one serves again.
    wait(job.cluster.check_ready, job.timeout)


def _record(job: Job) -> None:
    """Whatever kubeadm issues later takes its names from these two places."""
    added: list[str] = []

    def extend(found: dict[str, Any]) -> bool:
        config = cluster_configuration(found)
        added[:] = config.add_names(job.names)
        found["data"]["ClusterConfiguration"] = config.text()
        return bool(added)

    if job.cluster.edit(KUBEADM_CONFIG, extend, job.report.check_mode):
        job.report.change("ConfigMap kube-system/kubeadm-config, certSANs", "", "\n".join(added))
    path = Path(job.kubeadm_config)
    if path.is_file():
        config = ClusterConfiguration(read(path), str(path))
        added = config.add_names(job.names)
        if added:
            if not job.report.check_mode:
                write(path, config.text())
            job.report.change(f"{path}, certSANs", "", "\n".join(added))
