# SPDX-License-Identifier: GPL-3.0-or-later
"""What one step of a migration works with on one host."""

from __future__ import annotations

import ssl
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from .. import urls
from ..system import NodeError, Report, wait
from .api import ANY_SERVER, Api, tls_context
from .kubeconfig import Kubeconfig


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

    def destination(self, name: object, current: str, record: Mapping[str, object], stays: bool) -> str | None:
        """The URL that a place should get, or None. `record` holds the `from` and `to` of its last move."""
        if not self.rollback:
            if current and urls.split(current) == urls.split(self.url):
                return None
            if stays:
                self.report.notes.append(f"{name} keeps its local URL {current}")
                return None
            return self.url
        if record and current not in (record["from"], record["to"]):
            self.report.warnings.append(f"{name} was set to {current} after the migration, so it is left as it is.")
        return str(record["from"]) if record and current == record["to"] else None

    def require_path(self, name: object, url: str) -> None:
        """Nothing is pointed at a URL that does not work from here. In check mode the new names are still to come."""
        previewing = self.report.check_mode and not self.rollback
        try:
            wait(Api(self.as_kubelet, url, ANY_SERVER if previewing else "").check_ready, self.timeout)
        except NodeError as error:
            raise NodeError(f"{name} is left as it is: {error} Repair that path, then run again.") from None
