# SPDX-License-Identifier: GPL-3.0-or-later
"""The files of a host that name the endpoint, and the programs that read them."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from .. import urls
from ..system import NodeError, read
from . import x509
from .job import Job
from .kubeadm_config import ClusterConfiguration
from .kubeconfig import Kubeconfig, with_server

ROUTER_KUBECONFIG = Path("/var/lib/kube-router/kubeconfig")


def is_own_server(job: Job, url: str) -> bool:
    if not job.own_url or not url:
        return False
    host, port = urls.split(job.own_url)
    manifest = Path(job.config_dir, "manifests", "kube-apiserver.yaml")
    advertised = re.findall(r"--advertise-address=([\w.:]+)", read(manifest)) if manifest.exists() else []
    return urls.is_loopback(url) or urls.split(url) in [(urls.normal(own), port) for own in (host, *advertised)]


@dataclass(frozen=True)
class UrlFile:
    """A kubeconfig for people."""

    path: Path

    def url(self) -> str:
        return Kubeconfig(self.path).server

    def text_with(self, url: str) -> str:
        return with_server(read(self.path), url)

    def stays(self, job: Job, url: str) -> bool:
        return urls.is_loopback(url)


@dataclass(frozen=True)
class ProgramFile(UrlFile):
    """The kubeconfig of a program that reads it only when it starts."""

    program: str

    def stays(self, job: Job, url: str) -> bool:
        return is_own_server(job, url) or (urls.is_loopback(url) and not job.switch_loopback)

    def processes(self) -> list[str]:
        """Each as a text that no later process has: the boot, its id and when it started."""
        boot, found = read(Path("/proc/sys/kernel/random/boot_id")).strip(), []
        for folder in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if read(folder / "cmdline").partition("\0")[0].rpartition("/")[2] == self.program:
                    started = read(folder / "stat").rpartition(")")[2].split()[19]
                    found.append(f"{boot}/{folder.name}/{started}")
        return found

    def urls_in_use(self, job: Job) -> list[str]:
        """What its running processes read before the file changed."""
        readers = job.journal.readers.get(str(self.path))
        return [readers[process] for process in self.processes() if process in readers] if readers else []


class KubeadmFile(UrlFile):
    def _config(self) -> ClusterConfiguration:
        return ClusterConfiguration(read(self.path), str(self.path))

    def url(self) -> str:
        return self._config().endpoint()

    def text_with(self, url: str) -> str:
        config = self._config()
        config.set_endpoint(url)
        return config.text()

    def stays(self, job: Job, url: str) -> bool:
        return False


def kubelet_file(job: Job) -> ProgramFile:
    return ProgramFile(job.kubelet.path, "kubelet")


def network_files() -> list[ProgramFile]:
    return [ProgramFile(ROUTER_KUBECONFIG, "kube-router")] if ROUTER_KUBECONFIG.is_file() else []


def control_plane_files(job: Job) -> list[UrlFile]:
    folder = Path(job.config_dir)
    files = [
        *(ProgramFile(folder / f"{name}.conf", f"kube-{name}") for name in ("controller-manager", "scheduler")),
        *(UrlFile(folder / f"{name}.conf") for name in ("admin", "super-admin")),
        *(UrlFile(path) for path in map(Path, job.kubeconfigs) if path.is_file() and _is_for_this_cluster(job, path)),
        KubeadmFile(Path(job.kubeadm_config)),
    ]
    return [file for file in files if file.path.is_file()]


def _is_for_this_cluster(job: Job, path: Path) -> bool:
    """A person's kubeconfig may be for any cluster, or for several."""
    try:
        configs = Kubeconfig(path), job.kubelet
        theirs, ours = (x509.certificates_in(each.pem("certificate-authority")) for each in configs)
    except NodeError as error:
        job.report.warnings.append(f"Left as it is: {error}")
        return False
    if set(theirs).isdisjoint(ours):
        job.report.notes.append(f"{path} is for another cluster")
        return False
    return True
