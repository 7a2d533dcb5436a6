# SPDX-License-Identifier: GPL-3.0-or-later
"""Keeps HAProxy and keepalived on this host in step with the endpoint: check, write, reload, verify, restore."""

from __future__ import annotations

import re
import sys
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..system import NodeError, Report, attempt, program, read, run, wait, write
from .address import place_of, refuse_if_taken
from .files import CHECK_SCRIPT, layout_of, place_for_copy, put_back, sealed
from .settings import Balancer

_START_SECONDS = 20


@dataclass
class Daemon:
    """`in_use` finds a line that only a configuration with a job of its own has."""

    name: str
    path: Path
    block: str
    check_options: tuple[str, ...]
    in_use: str
    verify: Callable[[], None]

    def __post_init__(self) -> None:
        self.before = layout_of(_content(self.path))
        self.text = self.before.head + self.block + self.before.tail
        self.differs = self.text != self.before.text
        # Exists from the write until the daemon has the file, so that the next run finishes one that was cut.
        self.pending = self.path.with_name(f".{self.path.name}.pending")


def execute(settings: Mapping[str, Any], check_mode: bool) -> dict[str, Any]:
    """Without texts, it changes nothing and returns as `host` what the templates need to know."""
    balancer, report = Balancer(**settings), Report(check_mode)
    texts = balancer.texts
    if texts:
        return report.result_of(lambda: _converge(balancer, texts, report))
    host: dict[str, Any] = {}
    result = report.result_of(lambda: host.update(place_of(balancer), python=_python()))
    return {**result, "host": host} if host else result


def _python() -> str:
    """For the checks. The system's own outlives an upgrade, and belongs to root, as keepalived demands."""
    return "/usr/bin/python3" if Path("/usr/bin/python3").exists() else sys.executable


def _content(path: Path) -> str:
    return read(path) if path.exists() else ""


def _converge(balancer: Balancer, texts: Mapping[str, str], report: Report) -> None:
    program(balancer.systemctl)
    script = Path(balancer.keepalived_config).with_name(CHECK_SCRIPT)
    haproxy = Daemon(
        "haproxy",
        Path(balancer.haproxy_config),
        sealed(texts["haproxy"]),
        ("-c", "-f"),
        "frontend|listen",
        lambda: _check_haproxy(balancer, texts["check"]),
    )
    keepalived = Daemon(
        "keepalived",
        Path(balancer.keepalived_config),
        sealed(texts["keepalived"]),
        ("-t", "-f"),
        r"(@\S+\s+)?(vrrp_instance|virtual_server|bfd_instance|static_(ipaddress|routes|rules)|include[rmwba]?)",
        lambda: _check_active(balancer, "keepalived"),
    )
    for daemon in (haproxy, keepalived):
        _check_ownership(balancer, daemon)
        if daemon.differs:
            _check_syntax(daemon, report)
    if balancer.probe_address:
        is_member = balancer.address in re.split(r"[\s/{}]+", keepalived.before.block)
        refuse_if_taken(balancer, is_member, report)
    touched, script_before = [], _content(script)
    try:
        # HAProxy comes first, so that the VIP never arrives before its listener.
        for daemon in (haproxy, keepalived):
            touched.append((daemon, _is(balancer, "active", daemon.name)))
            if daemon is keepalived and script_before != texts["check"]:
                _write_script(script, script_before, texts["check"], report)
            _apply(balancer, daemon, touched[-1][1], report)
    except (NodeError, OSError) as error:
        if _content(script) != script_before:
            put_back(script, script_before)
        for daemon, was_active in reversed(touched):
            _restore(balancer, daemon, was_active)
        raise NodeError(f"{error} The previous configuration is back. See the daemon's log, then run again.") from None


def _check_ownership(balancer: Balancer, daemon: Daemon) -> None:
    before = daemon.before
    if before.served not in ("", balancer.listener) and not balancer.allow_change:
        raise NodeError(
            f"{daemon.path} serves {before.served}, and the inventory now says {balancer.listener}. Clients of the "
            "first would be cut off. Once none is left, set apiserver_keepalived_allow_change."
        )
    if balancer.take_over:
        return
    replace = f"set apiserver_keepalived_take_over; a copy stays as {place_for_copy(daemon.path, before.text).name}."
    if before.is_edited:
        raise NodeError(
            f"{daemon.path} was edited among the role's own lines, and that edit would be lost. Undo it; lines at the "
            f"end of the file are kept. To discard it, {replace}"
        )
    if not before.served and re.search(rf"^\s*({daemon.in_use})\b", before.text, re.MULTILINE):
        raise NodeError(f"{daemon.path} is in use for something else. To replace it, {replace}")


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


def _check_haproxy(balancer: Balancer, script: str) -> None:
    _check_active(balancer, "haproxy")
    if not run(["ss", "-Hltn", "src", balancer.listener]).strip():
        raise NodeError(f"HAProxy does not listen on {balancer.listener}; another program may hold the port.")
    asked = attempt([_python(), "-IS", "-", "answers"], script)
    if asked.returncode:
        raise NodeError(
            f"HAProxy runs and does not answer ({asked.stderr.strip() or 'no reply'}), so this host cannot take the "
            "VIP. Restart it."
        )


def _write_script(path: Path, before: str, text: str, report: Report) -> None:
    """keepalived reads it anew for each check, so it needs no reload."""
    if not report.check_mode:
        path.parent.mkdir(parents=True, exist_ok=True)
        write(path, text, 0o644)
    report.change(path, before, text)


def _keep_copy(daemon: Daemon, report: Report) -> None:
    before, copy = daemon.before, place_for_copy(daemon.path, daemon.before.text)
    if not report.check_mode:
        write(copy, before.text)
    report.notes.append(f"A copy of the earlier {daemon.path} stays as {copy.name}.")
    if before.is_edited:
        report.warnings.append(f"The edits among the role's lines in {daemon.path} go. They stay in {copy.name}.")
    if lines := before.doubtful_lines(daemon.block):
        report.warnings.append(
            f"These lines go from {daemon.path}, as the inventory does not have them: {'; '.join(lines)}. If you "
            f"added them by hand, they are in {copy.name}."
        )


def _apply(balancer: Balancer, daemon: Daemon, active: bool, report: Report) -> None:
    before, verbs = daemon.before, []
    if not active:
        verbs.append("start")
    elif daemon.differs or daemon.pending.exists():
        verbs.append("reload")
    if not _is(balancer, "enabled", daemon.name):
        verbs.append("enable")
    if daemon.differs and before.block and not before.is_sealed:
        _keep_copy(daemon, report)
    if not report.check_mode:
        if daemon.differs:
            daemon.path.parent.mkdir(parents=True, exist_ok=True)
            daemon.pending.touch()
            write(daemon.path, daemon.text, 0o644)
        for verb in verbs:
            run([balancer.systemctl, verb, daemon.name])
            wait(daemon.verify, _START_SECONDS)
        daemon.verify()
        daemon.pending.unlink(missing_ok=True)
    if daemon.differs:
        # Somebody else's lines may hold passwords.
        report.change(daemon.path, before.block if before.served and not before.is_edited else "", daemon.block)
    if verbs:
        report.change(daemon.name, "running" if active else "stopped", ", ".join(verbs))


def _restore(balancer: Balancer, daemon: Daemon, was_active: bool) -> None:
    if daemon.differs:
        put_back(daemon.path, daemon.before.text)
        if attempt([balancer.systemctl, "reload-or-restart" if was_active else "stop", daemon.name]).returncode == 0:
            daemon.pending.unlink(missing_ok=True)
