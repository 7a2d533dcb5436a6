# SPDX-License-Identifier: GPL-3.0-or-later
"""What one step of a migration works with on one host."""

from __future__ import annotations

import ssl
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from ..system import NodeError, Report, wait
from . import x509
from .api import ANY_SERVER, Api, tls_context
from .journal import Journal
from .kubeconfig import Kubeconfig

_BRIEFLY = 3


@dataclass
class Job:
    report: Report
    mode: str
    # The new endpoint, its address, and all that certificates must have. A rollback needs none of them.
    url: str
    address: str
    names: list[str]
    # The URL of each control-plane host's own API server, and this host's among them, if it has one.
    backends: dict[str, str]
    own_url: str
    config_dir: str
    cert_dir: str
    kubeadm_config: str
    kubeconfigs: list[str]
    kubeadm: str
    kubelet_restart_command: str
    apiserver_restart_command: str
    switch_loopback: bool
    timeout: int
    # The number of the migration to undo, if not the last.
    migration: int | None
    # What kubespray's inventory adds to certificates.
    inventory_names: list[str]
    # What the playbook has made of all hosts' answers, for this step. None where the role runs a step by itself.
    plan: dict[str, Any] | None

    @property
    def rollback(self) -> bool:
        return self.mode == "rollback"

    @property
    def state_dir(self) -> Path:
        return Path(self.config_dir, "endpoint-migration")

    @cached_property
    def kubelet(self) -> Kubeconfig:
        return Kubeconfig(Path(self.config_dir, "kubelet.conf"))

    @cached_property
    def as_kubelet(self) -> ssl.SSLContext:
        return tls_context(self.kubelet)

    @cached_property
    def cluster(self) -> Api:
        """This host's own API server as the administrator: a way in that depends on neither endpoint."""
        return Api(tls_context(Kubeconfig(Path(self.config_dir, "admin.conf"))), self.own_url, ANY_SERVER)

    @cached_property
    def node_name(self) -> str:
        return x509.node_name(self.kubelet.pem("client-certificate"))

    @cached_property
    def journal(self) -> Journal:
        return Journal(self.state_dir)

    def try_path(self, url: str, patient: bool = True) -> str:
        """Why the URL does not work from here, or nothing. In check mode the new names are still to come."""
        previewing = self.report.check_mode and url == self.url
        server = Api(self.as_kubelet, url, ANY_SERVER if previewing else "")
        try:
            wait(server.check_ready, self.timeout if patient else min(self.timeout, _BRIEFLY))
        except NodeError as error:
            return str(error)
        return ""

    def require_path(self, name: object, url: str) -> None:
        """Nothing is pointed at a URL that does not work from here."""
        obstacle = self.try_path(url)
        if obstacle:
            raise NodeError(f"{name} is left as it is: {obstacle} Repair that path, then run again.")
