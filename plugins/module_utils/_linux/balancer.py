# SPDX-License-Identifier: GPL-3.0-or-later
"""Keeps HAProxy and keepalived on this host in step with the endpoint: check, write, reload, verify, restore."""

from __future__ import annotations

import ipaddress
import json
import re
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .system import NodeError, Report, attempt, program, read, run, wait, write

MARKER = "# Written by pfkube.edge.apiserver_keepalived for"
_START_SECONDS = 20


@dataclass
class Balancer:
    """Every value has been validated on the controller. `texts` has each daemon's file, once it is rendered."""

    address: str
    listener: str
    interface: str
    allow_change: bool
    take_over: bool
    haproxy_config: str
    keepalived_config: str
    systemctl: str
    texts: dict[str, str] | None = None


@dataclass
class Daemon:
    """`in_use` finds a line that only a configuration with a job of its own has."""

    name: str
    path: Path
    text: str
    check_options: tuple[str, ...]
    in_use: str
    verify: Callable[[], None]

    def __post_init__(self) -> None:
        self.before = read(self.path) if self.path.exists() else ""
        # Exists from the write until the daemon has the file, so that the next run finishes one that was cut.
        self.pending = self.path.with_name(f".{self.path.name}.pending")


def execute(settings: Mapping[str, Any], check_mode: bool) -> dict[str, Any]:
    """Without texts, it changes nothing and returns as `host` what the templates need to know."""
    balancer, report = Balancer(**settings), Report(check_mode)
    texts = balancer.texts
    if texts:
        return report.result_of(lambda: _converge(balancer, texts, report))
    host: dict[str, Any] = {}
    result = report.result_of(lambda: host.update(_network(balancer), systemctl=program(balancer.systemctl)))
    return {**result, "host": host} if host else result


def _converge(balancer: Balancer, texts: Mapping[str, str], report: Report) -> None:
    # HAProxy comes first, so that the VIP never arrives before its listener.
    daemons = [
        Daemon(
            "haproxy",
            Path(balancer.haproxy_config),
            texts["haproxy"],
            ("-c", "-f"),
            "frontend|listen",
            lambda: _check_listener(balancer),
        ),
        Daemon(
            "keepalived",
            Path(balancer.keepalived_config),
            texts["keepalived"],
            ("-t", "-f"),
            "vrrp_instance|virtual_server|include",
            lambda: _check_active(balancer, "keepalived"),
        ),
    ]
    for daemon in daemons:
        _check_ownership(balancer, daemon)
        if daemon.text != daemon.before:
            _check_syntax(daemon, report)
    touched = []
    try:
        for daemon in daemons:
            touched.append((daemon, _is(balancer, "active", daemon.name)))
            _apply(balancer, daemon, touched[-1][1], report)
    except (NodeError, OSError) as error:
        for daemon, was_active in reversed(touched):
            _restore(balancer, daemon, was_active)
        raise NodeError(f"{error} The previous configuration is back. See the daemon's log, then run again.") from None


def _network(balancer: Balancer) -> dict[str, Any]:
    """The interface for the VIP, and this host's other addresses."""
    vip = ipaddress.ip_address(balancer.address)
    links = json.loads(run(["ip", "-json", "address", "show"]))
    held = [
        (link["ifname"], ipaddress.ip_interface(f"{entry['local']}/{entry['prefixlen']}"))
        for link in links
        for entry in link.get("addr_info", [])
    ]
    if any(own.ip == vip and own.network.num_addresses > 1 for _name, own in held):
        raise NodeError(f"The VIP {vip} is a fixed address of this host. Choose an address that no host has.")
    beside = sorted({name for name, own in held if vip in own.network and own.ip != vip})
    if balancer.interface:
        if balancer.interface not in [link["ifname"] for link in links]:
            raise NodeError(f"This host has no interface {balancer.interface}. Correct apiserver_keepalived_interface.")
    elif len(beside) != 1:
        raise NodeError(
            f"{len(beside)} interfaces of this host are in the network of the VIP {vip}. "
            "Correct the address, or set apiserver_keepalived_interface."
        )
    addresses = [str(own.ip) for _name, own in held if own.ip != vip]
    return {"interface": balancer.interface or beside[0], "addresses": addresses}


def _check_ownership(balancer: Balancer, daemon: Daemon) -> None:
    if daemon.before.startswith(MARKER):
        served = daemon.before[len(MARKER) :].partition("\n")[0].strip()
        if served != balancer.listener and not balancer.allow_change:
            raise NodeError(
                f"{daemon.path} serves {served}, and the inventory now says {balancer.listener}. Clients of the first "
                "would be cut off. Once none is left, set apiserver_keepalived_allow_change."
            )
    elif re.search(rf"^\s*({daemon.in_use})\b", daemon.before, re.MULTILINE) and not balancer.take_over:
        raise NodeError(
            f"{daemon.path} is in use for something else. To replace it, set apiserver_keepalived_take_over; "
            f"a copy stays as {daemon.path.name}.orig."
        )


def _check_syntax(daemon: Daemon, report: Report) -> None:
    try:
        program(daemon.name)
    except NodeError:
        if not report.check_mode:
            raise
        report.warnings.append(f"{daemon.name} is not installed yet, so it has not checked its configuration.")
        return
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder, daemon.path.name), daemon.text)
        try:
            run([daemon.name, *daemon.check_options, Path(folder, daemon.path.name)])
        except NodeError as error:
            raise NodeError(f"{daemon.name} refuses the new {daemon.path}, so nothing was changed: {error}") from None


def _is(balancer: Balancer, state: str, service: str) -> bool:
    return attempt([balancer.systemctl, f"is-{state}", service]).returncode == 0


def _check_active(balancer: Balancer, service: str) -> None:
    if not _is(balancer, "active", service):
        raise NodeError(f"{service} does not run.")


def _check_listener(balancer: Balancer) -> None:
    _check_active(balancer, "haproxy")
    if not run(["ss", "-Hltn", "src", balancer.listener]).strip():
        raise NodeError(f"HAProxy does not listen on {balancer.listener}; another program may hold the port.")


def _apply(balancer: Balancer, daemon: Daemon, active: bool, report: Report) -> None:
    differs = daemon.text != daemon.before
    verbs = []
    if not active:
        verbs.append("start")
    elif differs or daemon.pending.exists():
        verbs.append("reload")
    if not _is(balancer, "enabled", daemon.name):
        verbs.append("enable")
    if not report.check_mode:
        if differs:
            daemon.path.parent.mkdir(parents=True, exist_ok=True)
            if daemon.before and not daemon.before.startswith(MARKER):
                write(daemon.path.with_name(f"{daemon.path.name}.orig"), daemon.before)
            daemon.pending.touch()
            write(daemon.path, daemon.text, 0o644)
        for verb in verbs:
            run([balancer.systemctl, verb, daemon.name])
            wait(daemon.verify, _START_SECONDS)
        daemon.verify()
        daemon.pending.unlink(missing_ok=True)
    if differs:
        # Somebody else's file may hold passwords.
        report.change(daemon.path, daemon.before if daemon.before.startswith(MARKER) else "", daemon.text)
    if verbs:
        report.change(daemon.name, "running" if active else "stopped", ", ".join(verbs))


def _restore(balancer: Balancer, daemon: Daemon, was_active: bool) -> None:
    if daemon.text != daemon.before:
        if daemon.before:
            write(daemon.path, daemon.before)
        else:
            daemon.path.unlink(missing_ok=True)
        if attempt([balancer.systemctl, "reload-or-restart" if was_active else "stop", daemon.name]).returncode == 0:
            daemon.pending.unlink(missing_ok=True)
