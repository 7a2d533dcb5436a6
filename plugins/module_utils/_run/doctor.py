# SPDX-License-Identifier: GPL-3.0-or-later
"""A firewall's state as findings with remedies. They hold no address, host name, account or secret."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import urlsplit

from .._model.catalog import Catalog
from .._model.kind import PACKAGES, Service
from .._model.target import Target
from .._schema.draft import Draft
from .._schema.errors import EdgeError, LoginRefused
from .._schema.tree import text

Finding = dict[str, str]
_HA = "HA"
_OLDEST_SUPPORTED = (2, 6)
_PRIVATE = re.compile(
    r"\w+://[^\s,]*[^\s,.]|(?<![\w.~])~?/[\w.-]+/[^\s,:]*[^\s,.:]|'[^'\s]*\.[^'\s]*'|\b\d+(?:\.\d+){3}\b|\b[0-9a-f]*:[0-9a-f]*:[0-9a-f:]+"
)


def finding(level: str, subject: str, found: str, remedy: str = "") -> Finding:
    return {"level": level, "subject": subject, "finding": found, "remedy": remedy}


def from_error(subject: str, error: EdgeError, *private: str | None) -> Finding:
    def hidden(said: str) -> str:
        said = _PRIVATE.sub("<hidden>", said)
        for word in filter(None, private):
            said = re.sub(rf"(?<![\w-]){re.escape(word)}(?![\w-])", "<hidden>", said)
        return said

    return finding("error", subject, hidden(error.problem).rstrip().removesuffix("."), hidden(error.remedy))


def examine(primary: Target, secondary: Target | None, catalog: Catalog, params: Mapping[str, Any]) -> dict[str, Any]:
    result = _examine_node(primary, catalog, params)
    if secondary and not result["login_refused"]:
        other = _examine_node(secondary, catalog, {**params, "url": params["secondary_url"]})
        result["login_refused"] = other["login_refused"]
        result["findings"] += [
            {**found, "subject": f"secondary: {found['subject']}"}
            for found in other["findings"]
            if found["subject"] != _HA
        ]
    return {**result, "changed": False, "summary": lines(result["findings"])}


def _examine_node(target: Target, catalog: Catalog, params: Mapping[str, Any]) -> dict[str, Any]:
    owner = params["owner"] or ""
    try:
        draft = Draft(target.read(list(catalog.services.values()), owner))
    except EdgeError as error:
        host = urlsplit(f"//{str(params.get('url')).rpartition('//')[2]}").hostname
        findings = [from_error("access", error, params.get("username"), host)]
        return {"findings": findings, "owners": [], "running": [], "login_refused": isinstance(error, LoginRefused)}
    owners = _owners(draft, catalog)
    findings = (
        list(_system(draft)) if target.live else [finding("ok", "target", "a config.xml file; no daemon is asked")]
    )
    findings.append(_ha(draft, catalog))
    used = {catalog.kinds[row["kind"]].service.name for row in owners if not owner or row["owner"] == owner}
    for service in catalog.services.values():
        findings += _service(service, draft, service.name in used)
        remarks = service.remarks(draft, owner) if service.name in used else []
        findings += [finding("warning", service.title, remark.finding, remark.remedy) for remark in remarks]
    findings += [
        finding("ok", f"owner {row['owner']}", f"{row['count']} {row['kind']} in scope {row['scope']}, {_binding(row)}")
        for row in owners
    ]
    running = [name for name in catalog.services if draft.status(name).state == "running"]
    return {"findings": findings, "owners": owners, "running": running, "login_refused": False}


def lines(findings: list[Finding]) -> list[str]:
    return [
        f"{one['level']}: {one['subject']}: {one['finding']}." + (f" {one['remedy']}" if one["remedy"] else "")
        for one in findings
    ]


def _binding(row: Mapping[str, Any]) -> str:
    return f"bound to cluster @{row['cluster']}" if row["cluster"] else "bound to no cluster"


def _owners(draft: Draft, catalog: Catalog) -> list[dict[str, Any]]:
    counts = Counter((marker.owner, marker.scope, kind.name, marker.cluster) for kind, marker in catalog.markers(draft))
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


def _ha(draft: Draft, catalog: Catalog) -> Finding:
    role = catalog.ha_role(draft)
    if role == "secondary":
        return finding(
            "warning",
            _HA,
            "this is a secondary",
            "Give the primary as pfsense_url, and this as pfsense_secondary_url.",
        )
    if role == "primary":
        copied = ", ".join(sorted(catalog.copied_services(draft))) or "nothing of ours"
        return finding(
            "ok", _HA, f"this is a primary, and pfSense copies {copied}", "pfsense_secondary_url serves the rest."
        )
    return finding("ok", _HA, "this is not part of a pair")


def _service(service: Service, draft: Draft, used: bool) -> Iterator[Finding]:
    status = draft.status(service.name)
    title = service.title
    if not status.installed:
        remedy = f"To use it, install {service.package} under System > Package Manager."
        yield finding("error" if used else "ok", title, "the package is not installed", remedy)
        return
    listed = (text(package, "version") for package in service.listings(draft.get(PACKAGES)))
    versions = [f"package {version}" for version in listed if version]
    said = {"standby": "stopped on this CARP backup, as is normal", "": "present"}.get(status.state, status.state)
    state = ", ".join([*versions, said])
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
