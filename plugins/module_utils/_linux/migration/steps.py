# SPDX-License-Identifier: GPL-3.0-or-later
"""The steps of a migration. Each compares before it acts, so any of them can be run again."""

from __future__ import annotations

import json
import ssl
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from .. import urls
from ..system import Report, program, read
from . import certificates, survey, switch_files, switch_objects, x509
from .api import ANY_SERVER, Api
from .job import Job
from .kubeadm_config import ClusterConfiguration
from .objects import KUBEADM_CONFIG, cluster_configuration
from .verify import verify


def _preflight(job: Job) -> None:
    program("openssl")
    if job.own_url:
        certificates.missing_names(job)
        # Edits that are not saved: a form that would be refused later is refused now.
        cluster_configuration(job.cluster.get(KUBEADM_CONFIG)).add_names(job.names)
        if Path(job.kubeadm_config).is_file():
            ClusterConfiguration(read(Path(job.kubeadm_config)), job.kubeadm_config).add_names(job.names)
    if job.mode == "migrate":
        verify(job, with_names=False)


def _verify(job: Job) -> None:
    # A preview of a migration has not added the names.
    verify(job, with_names=not (job.report.check_mode and job.mode == "migrate"))
    if job.plan and job.plan["begins"]:
        survey.record_clients(job)


def _names_to_keep(job: Job) -> list[str]:
    """kubeadm's ConfigMap lacks those that kubespray added after the install."""
    config = cluster_configuration(job.cluster.get(KUBEADM_CONFIG))
    config.add_names(job.names)
    served = [Api(job.as_kubelet, url, ANY_SERVER).certificate() for url in job.backends.values()]
    issued = [name for each in served for name in x509.names_in(ssl.DER_cert_to_PEM_cert(each))]
    return list(dict.fromkeys(map(urls.normal, [*config.names(), *job.inventory_names, *issued])))


def _advise(job: Job) -> None:
    """kubespray issues certificates from the inventory alone, so its next run would drop the old endpoint's name."""
    lines = [
        "With kubespray, put this into group_vars:",
        f"supplementary_addresses_in_ssl_keys: {json.dumps(_names_to_keep(job))}",
    ]
    if job.mode == "migrate":
        host, port = urls.split(job.url)
        lines += [
            f"loadbalancer_apiserver: {json.dumps({'address': job.address, 'port': port})}",
            f"apiserver_loadbalancer_domain_name: {json.dumps(host)}",
            "loadbalancer_apiserver_localhost: false",
        ]
        if ":" in host:
            job.report.warnings.append("kubespray cannot use an IPv6 endpoint without a name. Give the endpoint one.")
    job.report.notes += lines


STEPS: Mapping[str, Callable[[Job], None]] = {
    "survey": survey.before,
    "record": survey.record_clients,
    "preflight": _preflight,
    "certificates": certificates.add_names,
    "verify": _verify,
    "configmaps": switch_objects.switch_configmaps,
    "kubelets": switch_files.switch_node,
    "paths": survey.try_paths,
    "workloads": switch_objects.switch_workloads,
    "kubeconfigs": switch_files.switch_kubeconfigs,
    "advice": _advise,
    "clients": survey.after,
}


def execute(step: str, settings: Mapping[str, Any], check_mode: bool) -> dict[str, Any]:
    job = Job(Report(check_mode), **settings)
    return job.report.result_of(lambda: STEPS[step](job))
