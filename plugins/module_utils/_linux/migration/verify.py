# SPDX-License-Identifier: GPL-3.0-or-later
"""Tries the endpoint from this host, with its kubelet's CA and client certificate."""

from __future__ import annotations

import socket
from functools import partial

from .. import urls
from ..system import NodeError, wait
from .api import ANY_SERVER, Api
from .job import Job


def verify(job: Job, with_names: bool) -> None:
    """Without names, it is enough that the path ends at this cluster's API servers."""
    host, port = urls.split(job.url)
    names = list(dict.fromkeys([host, job.address])) if with_names else [ANY_SERVER]
    context = job.as_kubelet
    for backend, url in job.backends.items():
        try:
            wait(partial(_ask, [Api(context, url, name) for name in names]), job.timeout)
        except NodeError as error:
            raise NodeError(
                f"The API server of {backend} is not fit for {job.url}: {error} "
                "Start it if it is down. The playbook pfkube.edge.apiserver_migrate adds missing names."
            ) from None
    for address in wait(partial(_resolve, host, job.address), job.timeout):
        # One answer through a balancer proves one backend, and a hairpin fails only on some.
        rounds = 2 * len(job.backends)
        turns = [Api(context, urls.join(address, port), name) for _round in range(rounds) for name in names]
        try:
            wait(partial(_ask, turns), job.timeout)
        except NodeError as error:
            raise NodeError(
                f"The endpoint {job.url} does not work from this host: {error} Check the VIP, the firewall rules, "
                "and that the balancer passes TCP through without keeping the client's address."
            ) from None
    job.report.notes.append(f"{job.url} and {len(job.backends)} API servers answer as {', '.join(names)}")


def _ask(servers: list[Api]) -> None:
    for server in servers:
        server.check_ready()


def _resolve(host: str, address: str) -> list[str]:
    try:
        found = {urls.normal(str(entry[4][0])) for entry in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)}
    except OSError as error:
        raise NodeError(
            f"{host} does not resolve on this host ({error}). Publish it as {address} in DNS outside the cluster."
        ) from None
    if address not in found:
        raise NodeError(
            f"{host} resolves to {', '.join(sorted(found))} on this host, not to {address}. "
            "Correct DNS, or remove the line that older kubespray releases left in /etc/hosts."
        )
    return sorted(found)
