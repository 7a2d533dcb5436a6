# SPDX-License-Identifier: GPL-3.0-or-later
"""A firewall's state as findings with remedies. They hold no address, host name, account or secret."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import urlsplit

from .._model.kind import Service
from .._model.target import Target
from .._pfsense.catalog import KINDS, SERVICES
from .._pfsense.network import ha
from .._pfsense.network.system import PACKAGES
from .._schema.draft import Draft, Status
from .._schema.errors import EdgeError
from .._schema.tree import text

Finding = dict[str, str]
_OLDEST_SUPPORTED = (2, 6)
_PRIVATE = re.compile(
    r"\w+://[^\s,]*[^\s,.]|(?<![\w.~])~?/[\w.-]+/[^\s,:]*[^\s,.:]|'[^'\s]*\.[^'\s]*'|\b\d+(?:\.\d+){3}\b|\b[0-9a-f]*:[0-9a-f]*:[0-9a-f:]+"
)


def finding(level: str, subject: str, found: str, remedy: str = "") -> Finding:
    return {"level": level, "subject": subject, "finding": found, "remedy": remedy}


def from_error(subject: str, error: EdgeError, *private: str | None) -> Finding:
    """An error's first sentence is the finding, and the rest the remedy."""
    message = _PRIVATE.sub("<hidden>", str(error))
    for word in filter(None, private):
        message = re.sub(rf"(?<![\w-]){re.escape(word)}(?![\w-])", "<hidden>", message)
    found, _stop, remedy = message.partition(". ")
    return finding("error", subject, found, remedy)


def examine(target: Target, owner: str, params: Mapping[str, Any]) -> dict[str, Any]:
    try:
        snapshot = target.read(list(SERVICES.values()), owner)
    except EdgeError as error:
        host = urlsplit(f"//{str(params.get('url')).rpartition('//')[2]}").hostname
        return {
            "findings": [from_error("access", error, params.get("username"), host)],
            "owners": [],
            "running": [],
            "error": error,
        }
    draft = Draft(snapshot)
    owners = _owners(draft)
    findings = (
        list(_system(draft)) if target.live else [finding("ok", "target", "a config.xml file; no daemon is asked")]
    )
    findings.append(_ha(draft))
    used = {KINDS[row["kind"]].service.name for row in owners if not owner or row["owner"] == owner}
    for service in SERVICES.values():
        findings += _service(service, draft, service.name in used)
    findings += [
        finding("ok", f"owner {row['owner']}", f"{row['count']} {row['kind']} in scope {row['scope']}, {_binding(row)}")
        for row in owners
    ]
    running = [name for name in SERVICES if draft.status(name).state == "running"]
    return {"findings": findings, "owners": owners, "running": running}


def lines(findings: list[Finding]) -> list[str]:
    return [
        f"{one['level']}: {one['subject']}: {one['finding']}." + (f" {one['remedy']}" if one["remedy"] else "")
        for one in findings
    ]


def _binding(row: Mapping[str, Any]) -> str:
    return f"bound to cluster @{row['cluster']}" if row["cluster"] else "bound to no cluster"


def _owners(draft: Draft) -> list[dict[str, Any]]:
    counts = Counter(
        (entry.marker.owner, entry.marker.scope, kind.name, entry.marker.cluster)
        for kind in KINDS.values()
        for entry in kind.storage.load(draft)
        if entry.marker
    )
    columns = ("owner", "scope", "kind", "cluster", "count")
    return [dict(zip(columns, (*key, count), strict=True)) for key, count in sorted(counts.items())]


def _system(draft: Draft) -> Iterator[Finding]:
    facts = draft.snapshot.facts
    yield finding("ok", "access", "the login works and has the XML-RPC privilege")
    found = f"pfSense {facts['version']}, PHP {facts['php']} with a memory limit of {facts['memory_limit']}"
    if tuple(map(int, re.findall(r"\d+", facts["version"])[:2])) >= _OLDEST_SUPPORTED:
        yield finding("ok", "version", found)
    else:
        yield finding("warning", "version", found, "Upgrade to pfSense CE 2.6 or later.")


def _ha(draft: Draft) -> Finding:
    role = ha.role(draft)
    if role == "secondary":
        return finding(
            "warning",
            "HA",
            "this is a secondary",
            "Give the primary as pfsense_url, and this as pfsense_secondary_url.",
        )
    if role == "primary":
        copied = ", ".join(sorted(ha.copied_services(draft))) or "nothing of ours"
        return finding(
            "ok", "HA", f"this is a primary, and pfSense copies {copied}", "pfsense_secondary_url serves the rest."
        )
    return finding("ok", "HA", "this is not part of a pair")


def _service(service: Service, draft: Draft, used: bool) -> Iterator[Finding]:
    status: Status = draft.status(service.name)
    title = service.title
    if not status.installed:
        remedy = f"To use it, install {service.package} under System > Package Manager."
        yield finding("error" if used else "ok", title, "the package is not installed", remedy)
        return
    versions = [
        f"package {text(package, 'version')}"
        for package in draft.rows(PACKAGES)
        if service.package and text(package, "name").lower().startswith(service.package.lower())
    ]
    state = ", ".join(
        [*versions, status.state.replace("standby", "stopped on this CARP backup, as is normal") or "present"]
    )
    if status.state == "stopped" or (used and status.state == "disabled"):
        remedy = "Enable it under Services, and start it under Status > Services."
        yield finding("error" if used else "warning", title, state, remedy)
    else:
        yield finding("ok", title, state)
    if status.missing_functions:
        missing = f"pfSense lacks the functions {', '.join(status.missing_functions)}"
        yield finding("error", title, missing, "Update pfSense and its packages, or report this.")
    if status.unapplied_edits:
        yield finding("warning", title, "it has saved changes that are not applied", "Apply them in the GUI.")
    if status.drift:
        yield finding(
            "warning", title, f"{len(status.drift)} saved entries differ from what runs", "A sync puts that right."
        )
